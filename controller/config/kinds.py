"""The kinds of value that a key can take: how each is checked, written back and described in JSON Schema."""

import re
from collections.abc import Callable, Mapping
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

from ..base.errors import Refusal
from ..base.names import check_name
from ..base.values import frozen
from ..model.config import Trigger
from ..model.days import DayStart
from ..model.hours import DaysOff, Hours, spell_days_off
from . import days_off
from .durations import LONGEST, format_duration, parse_duration
from .env_file import EXEC_STRING_LIMIT
from .hours_grammar import parse_hours, plainly, split_zone
from .quoting import quoted
from .schedule_grammar import parse_schedule


@frozen()
class Kind:
    # Takes the value as written and the folder at which relative paths start. Raises Refusal.
    parse: Callable[[object, Path], object]
    schema: Mapping[str, object]
    # Gives JSON that parse turns back into an equal value.
    dump: Callable[[Any], object] = lambda value: value
    # Takes the place of parse for what dump gives, where that says more than the config does.
    restore: Callable[[object, Path], object] | None = None


_TYPE_NAMES = {
    str: "a string",
    bool: "a boolean",
    int: "a whole number",
    float: "a decimal number",
    list: "a list",
    dict: "a table",
}


def wrong_type(value: object, wanted: str, *, hint: str = "") -> Refusal:
    """The refusal of a value of the wrong type. It names only the type, as a misplaced value may be a secret."""
    return Refusal(f"must be {wanted}, not {_TYPE_NAMES.get(type(value), 'a date or time')}", hint=hint)


def _string(value: object, example: str = "") -> str:
    if not isinstance(value, str):
        raise wrong_type(value, "a string", hint=f'write it like "{example}"' if example else "write one quoted string")
    if len(value.encode(errors="replace")) >= EXEC_STRING_LIMIT:
        raise Refusal("is too long to pass to a program", hint="keep it under 128 KiB")
    return value


def _text(value: object) -> str:
    text = _string(value)
    if not text.strip():
        raise Refusal("is blank", hint="give it a value or leave it out")
    return text


def _name(value: object, _folder: Path) -> str:
    check_name(name := _text(value))
    return name


def _shell_command(value: object, _folder: Path) -> str:
    return _text(_string(value, "make deps && make"))


def _list(value: object) -> list[str]:
    if not isinstance(value, list):
        raise wrong_type(value, "a list of strings", hint='write it like ["one", "two"]')
    for position, item in enumerate(value, start=1):
        if not isinstance(item, str):
            raise Refusal(f"item {position} {wrong_type(item, 'a string').problem}", hint="put it in quotes")
    return [_string(item) for item in value]


def _lists_by_name(value: object, _folder: Path) -> dict[str, tuple[str, ...]]:
    if not isinstance(value, dict):
        raise wrong_type(value, "a table with a list for each agent", hint='write it like { codex = ["--search"] }')
    return {name: tuple(_list(each)) for name, each in value.items()}


def _boolean(value: object, _folder: Path) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(value, "true or false", hint="write it without quotes")
    return value


def _whole_number(value: object, least: int, most: int, wanted: str) -> int:
    if type(value) is not int:
        raise wrong_type(value, wanted, hint="write it like 30, without quotes")
    if not least <= value <= most:
        raise Refusal(f"must be from {least} to {most}")
    return value


def _expand_home(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except (RuntimeError, ValueError):
        raise Refusal(f"no home folder is known for {quoted(text)}", hint="start it with ~/ for your own") from None


def _path(value: object, folder: Path) -> Path:
    return folder / _expand_home(_text(value))


def _paths(value: object, folder: Path) -> tuple[Path, ...]:
    return tuple(_path(item, folder) for item in ([value] if isinstance(value, str) else _list(value)))


def _program(value: object, _folder: Path) -> str:
    program = _text(value)
    return str(_expand_home(program)) if program.startswith("~") else program


def _command(value: object, folder: Path) -> tuple[str, ...]:
    argv = _list(value)
    if not argv:
        return ()
    if not argv[0].strip():
        raise Refusal("names no program", hint='write it like ["notify-me", "--urgent"]')
    program = _program(argv[0], folder)
    return (str(folder / program) if "/" in program else program, *argv[1:])


def _switch(value: object, _folder: Path) -> bool:
    if isinstance(value, bool):
        return value
    word = _string(value, "on")
    if word not in ("on", "off"):
        raise Refusal(f"unknown value {quoted(word)}", hint='use "on" or "off"')
    return word == "on"


def _hours(value: object, _folder: Path) -> Hours | None:
    return None if value is False else parse_hours(_string(value, "Mon-Fri 09:00-13:00"))


def _days_off(value: object, _folder: Path) -> DaysOff:
    if not isinstance(value, list):
        raise wrong_type(value, "a list of dates", hint=days_off.EXAMPLE)
    for position, item in enumerate(value, start=1):
        if type(item) not in (str, date):
            raise Refusal(f"item {position} must be a date, with no time of day", hint=days_off.EXAMPLE)
    return days_off.parse_days_off(map(str, value))


def _duration_or(zero: timedelta, example: str) -> Kind:
    def parse(value: object, _folder: Path) -> timedelta:
        text = _string(value, example)
        return zero if re.fullmatch(r"0[smh]?", text.strip()) else parse_duration(text)

    return Kind(parse, _TEXT_SCHEMA, format_duration)


def _time_of_day(value: object, _folder: Path) -> time:
    if not re.fullmatch(_TIME_PATTERN, text := _string(value, "07:30")):
        raise Refusal(f"{quoted(text)} is not a time of day", hint='write it like "07:30", from 00:00 to 23:59')
    return time.fromisoformat(text.zfill(5))


def _day_start(value: object, folder: Path) -> DayStart:
    zone, rest = split_zone(plainly(_string(value, "06:00")))
    return DayStart(_time_of_day(rest.strip(), folder), zone)


def _stored_triggers(value: object, folder: Path) -> tuple[Trigger, ...]:
    if not isinstance(value, dict):
        raise wrong_type(value, "a table")
    return tuple(
        Trigger(name.removeprefix("webhook.")) if watch is None else Trigger(name, _path(watch, folder))
        for name, watch in value.items()
    )


def count(least: int, most: int = 1_000_000) -> Kind:
    return Kind(
        lambda value, _: _whole_number(value, least, most, "a whole number"),
        {"type": "integer", "minimum": least, "maximum": most},
    )


def number(least: int, most: int) -> Kind:
    def parse(value: object, _folder: Path) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise wrong_type(value, "a number", hint="write it without quotes or a unit")
        if not least <= value <= most:  # True of nan too.
            raise Refusal(f"must be from {least} to {most}")
        return float(value)

    return Kind(parse, {"type": "number", "minimum": least, "maximum": most})


def some_of(*options: str) -> Kind:
    one = choice(*options)

    def parse(value: object, folder: Path) -> tuple[object, ...]:
        if not (words := _list(value)):
            raise Refusal("is empty", hint="name some, or leave the key out")
        return tuple(dict.fromkeys(one.parse(word, folder) for word in words))

    return Kind(parse, {"type": "array", "items": one.schema, "minItems": 1}, list)


def or_off(kind: Kind) -> Kind:
    """The kind, or "off", so that a harness can undo what it inherits."""
    return Kind(
        lambda value, folder: None if value is False or value == "off" else kind.parse(value, folder),
        {"anyOf": [kind.schema, {"enum": [False, "off"]}]},
        kind.dump,
    )


def choice(*options: str, aliases: Mapping[str, str] | None = None) -> Kind:
    meanings = {option: option for option in options} | dict(aliases or {})

    def parse(value: object, _folder: Path) -> str:
        word = _string(value, options[0])
        if word not in meanings:
            raise Refusal(f"unknown value {quoted(word)}", hint=f"use one of {', '.join(meanings)}")
        return meanings[word]

    return Kind(parse, {"enum": list(meanings)})


_MOST_SECONDS = int(LONGEST.total_seconds())
_TIME_PATTERN = "^([01]?[0-9]|2[0-3]):[0-5][0-9]$"
_TEXT_SCHEMA = {"type": "string", "pattern": r"\S"}
_TEXTS_SCHEMA = {"type": "array", "items": _TEXT_SCHEMA}

BOOLEAN = Kind(_boolean, {"type": "boolean"})
SWITCH = Kind(_switch, {"enum": ["off", "on", False, True]})
STRING = Kind(lambda value, _: _string(value), {"type": "string"})
STRINGS = Kind(lambda value, _: tuple(_list(value)), {"type": "array", "items": {"type": "string"}}, list)
STRINGS_BY_NAME = Kind(_lists_by_name, {"type": "object", "additionalProperties": STRINGS.schema})
TEXT = Kind(lambda value, _: _text(value), _TEXT_SCHEMA)
NAME = Kind(_name, _TEXT_SCHEMA)
TEXTS = Kind(lambda value, _: tuple(dict.fromkeys(map(_text, _list(value)))), _TEXTS_SCHEMA, list)
COMMAND = Kind(_command, STRINGS.schema, list)
SHELL_COMMAND = Kind(_shell_command, _TEXT_SCHEMA)
PROGRAM = Kind(_program, _TEXT_SCHEMA)
PATH = Kind(_path, _TEXT_SCHEMA, str)
PATHS = Kind(_paths, {"anyOf": [_TEXT_SCHEMA, _TEXTS_SCHEMA]}, lambda paths: [str(path) for path in paths])
DURATION = Kind(lambda value, _: parse_duration(_string(value, "15m")), _TEXT_SCHEMA, format_duration)
DURATION_OR_ZERO = _duration_or(timedelta(0), "30m")
DURATION_OR_OFF = or_off(DURATION)
TIMEOUT = _duration_or(LONGEST, "45m")  # zero is the Harness project's way to say that there is no limit
TIME_OF_DAY = Kind(_time_of_day, {"type": "string", "pattern": _TIME_PATTERN}, lambda at: f"{at:%H:%M}")
DAY_START = Kind(_day_start, _TEXT_SCHEMA, lambda start: f"{f'TZ={start.zone} ' if start.zone else ''}{start.at:%H:%M}")
DOLLARS = number(0, 10**9)
TOKENS = count(0, 10**12)
COUNT_OR_NO_LIMIT = Kind(lambda value, folder: count(0).parse(value, folder) or None, count(0).schema)
HOURS = Kind(_hours, {"anyOf": [_TEXT_SCHEMA, {"const": False}]}, lambda hours: hours.expression)
DAYS_OFF = Kind(
    _days_off,
    {"type": "array", "items": {"type": "string", "pattern": days_off.DAYS_PATTERN}},
    spell_days_off,
)
SCHEDULE = Kind(
    lambda value, _: parse_schedule(_string(value, "30 2 * * *")),
    _TEXT_SCHEMA,
    lambda schedule: schedule.expression,
)
# Read as the sources' names, which the loader then looks up.
TRIGGERS = Kind(
    TEXTS.parse,
    {"type": "array", "items": {"type": "string", "pattern": r"^(path|webhook)\."}},
    lambda triggers: dict((each.name, str(each.watch)) if each.watch else (each.source, None) for each in triggers),
    _stored_triggers,
)
SECONDS = Kind(
    lambda value, _: timedelta(seconds=_whole_number(value, 0, _MOST_SECONDS, "a whole number of seconds")),
    {"type": "integer", "minimum": 0, "maximum": _MOST_SECONDS},
    lambda duration: int(duration.total_seconds()),
)
