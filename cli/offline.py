"""Commands that need no systemd."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harnessgen.cli.arguments import known, parse_time
from harnessgen.cli.output import complain, json_option, print_json, say, wants_json, warn
from harnessgen.controller import machine, programs
from harnessgen.controller.config.hours_grammar import parse_hours
from harnessgen.controller.config.model import Config
from harnessgen.controller.errors import Refusal
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.hours import Hours
from harnessgen.controller.rules.moments import rfc3339, spoken

if TYPE_CHECKING:
    from harnessgen.controller.config.load import Loaded

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MINUTES_PER_CELL = 30

config_option = click.option(
    "--config", "config_file", type=click.Path(path_type=Path, readable=False), help="Read this file instead."
)


def accept(loaded: "Loaded") -> Config:
    """Print what is wrong with a config, and end the command if it is refused."""
    for warning in loaded.warnings:
        warn(str(warning))
    for error in loaded.errors:
        complain(str(error))
    if loaded.config is None:
        raise click.exceptions.Exit(1)
    return loaded.config


def verdict(loaded: "Loaded", verb: str) -> None:
    if wants_json():
        problems = {
            kind: [vars(problem) | {"file": str(problem.file)} for problem in found]
            for kind, found in (("errors", loaded.errors), ("warnings", loaded.warnings))
        }
        names = list(loaded.config.harnesses) if loaded.config else []
        print_json({"ok": loaded.config is not None, "harnesses": names, **problems})
        raise click.exceptions.Exit(0 if loaded.config else 1)
    count = len(accept(loaded).harnesses)
    say(f"{loaded.sources[0]} {verb}: {count} harness{'es' * (count != 1)}.")


def _load(config_file: Path | None) -> "Loaded":
    from harnessgen.controller.config.load import load_config

    return load_config(config_file.absolute() if config_file else Paths.from_environment().config)


@click.command(epilog="Example: harnessgen check --config draft.toml")
@config_option
@json_option
def check(config_file: Path | None) -> None:
    """List every error in the config."""
    verdict(_load(config_file), "is valid")


@click.command(epilog="Example: harnessgen render --out units && systemd-analyze --user verify units/harness@*")
@config_option
@click.option("--out", required=True, type=click.Path(path_type=Path, file_okay=False), help="The folder to write to.")
@json_option
def render(config_file: Path | None, out: Path) -> None:
    """Write the units that would be installed."""
    from dataclasses import replace

    from harnessgen.controller.systemd.render import render_units, static_units

    loaded = _load(config_file)
    paths = replace(Paths.from_environment(), config=loaded.sources[0])
    units = static_units() | render_units(
        accept(loaded).harnesses.values(), paths, programs.executable_for_units(paths)
    )
    for name, text in units.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text(text, encoding="utf-8")
    if wants_json():
        print_json({"files": sorted(units)})
    else:
        say(f"Wrote {len(units)} files to {out}.")


@click.command(epilog="Example: harnessgen hours 'Mon-Fri 09:00-13:00' --at '2027-01-04 12:30'")
@click.argument("name_or_expression")
@click.option("--at", metavar="TIME", help="Judge this time instead of now.")
@config_option
@json_option
def hours(name_or_expression: str, at: str | None, config_file: Path | None) -> None:
    """Draw a week of operating hours."""
    week = _hours_of(name_or_expression, config_file)
    local, now = machine.local_zone(Paths.from_environment()), machine.now()
    zone = week.zone or local
    if at is not None:
        now = parse_time(at, zone, now, option="--at")
    in_hours, change = week.contains(now, local), week.next_change(now, local)
    if wants_json():
        upcoming = {"hours_next": rfc3339(change, zone)} if change else {}
        print_json({"operating_hours": week.expression, "in_hours": in_hours, **upcoming})
        return
    say(week.expression)
    for line in draw_week(week, now.astimezone(zone)):
        say(line)
    outlook = f"; {'closes' if in_hours else 'opens'} {spoken(change, zone)}" if change else ", as always"
    say(f"{spoken(now, zone)}: {'in hours' if in_hours else 'out of hours'}{outlook}.")


def draw_week(week: Hours, now: datetime) -> list[str]:
    lines = ["    " + "".join(f"{hour:02}    " for hour in range(0, 24, 3)) + "24"]
    for weekday, day in enumerate(DAYS):
        cells = ""
        for start in range(0, 24 * 60, MINUTES_PER_CELL):
            covered = [week.covers(weekday, minute) for minute in range(start, start + MINUTES_PER_CELL)]
            cells += "█" if all(covered) else "▒" if any(covered) else "·"
        lines.append(f"{day} {cells}" + f"  ← {now:%H:%M}" * (weekday == now.weekday()))
    return lines


def _hours_of(text: str, config_file: Path | None) -> Hours:
    loaded = _load(config_file)
    harnesses = loaded.config.harnesses if loaded.config else {}
    # A name may hold anything, so it is looked up first; an expression always has digits and a dash.
    looks_like_hours = any(mark in text for mark in ": =") or text[:1].isdigit()
    if text not in harnesses and looks_like_hours:
        return parse_hours(text)
    harnesses = harnesses or accept(loaded).harnesses
    week = harnesses[known(text, harnesses)].operating_hours
    if week is None:
        raise Refusal(f"{text} has no operating hours", hint="it runs whenever it is enabled")
    return week
