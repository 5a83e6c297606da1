"""`harnessgen hours`, which needs no systemd."""

from datetime import datetime, timedelta, tzinfo
from pathlib import Path

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.moments import rfc3339, spoken
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.config.hours_grammar import parse_hours, window_without_days
from ..controller.model.config import Harness, zone_of
from ..controller.model.facts import Facts
from ..controller.model.records import Record
from ..controller.rules.case import Case
from ..controller.rules.projects import project_of
from ..controller.store import last_good
from ..controller.store.state_file import StateFile
from ..controller.store.zone import local_zone
from ..controller.views.status import hours_with_hold
from .arguments import parse_time
from .configs import accept, config_option, load
from .output import json_option, print_json, say, wants_json, warn

MINUTES_PER_CELL = 30


@click.command(epilog="Example: harnessgen hours 'Mon-Fri 09:00-13:00' --at '2027-01-04 12:30'")
@click.argument("name_or_expression")
@click.option("--at", metavar="TIME", help="Judge this time instead of now.")
@config_option
@json_option
def hours(name_or_expression: str, at: str | None, config_file: Path | None) -> None:
    """Draw a week of operating hours."""
    paths = Paths.from_environment()
    harness, local, now = _harness(name_or_expression, config_file), local_zone(paths), machine.now()
    zone, week = zone_of(harness, local), harness.operating_hours
    if at is not None:
        now = parse_time(at, zone, now, option="--at")
    saved = StateFile(paths).read().state.harnesses if harness.name and config_file is None else {}
    case = Case(harness, Record(manual_hold=saved.get(harness.name, Record()).manual_hold), Facts(zone=local), now)
    if week is None and (case.record.manual_hold is None or case.record.manual_hold.over):
        raise Refusal(f"{harness.name} has no operating hours", hint="it runs whenever it is enabled")
    in_hours, change = hours_with_hold(case)
    if week and (warning := window_without_days(week.expression)):
        warn("; ".join(warning))
    if wants_json():
        expression = {"operating_hours": week.expression} if week else {}
        print_json({**expression, "in_hours": in_hours, **({"hours_next": rfc3339(change, zone)} if change else {})})
        return
    for line in (week.identity if week else "always", *draw_week(case)):
        say(line)
    outlook = f"; {'closes' if in_hours else 'opens'} {spoken(change, zone)}" if change else ", as always"
    say(f"{spoken(now, zone)}: {'in hours' if in_hours else 'out of hours'}{outlook}.")


def draw_week(case: Case) -> list[str]:
    """Draws this week, with its days off and any manual hold."""
    zone = zone_of(case.harness, case.facts.zone)
    now = case.now.astimezone(zone)
    monday = now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=now.weekday())
    lines = ["    " + "".join(f"{hour:02}    " for hour in range(0, 24, 3)) + "24"]
    for day in (monday + timedelta(days=weekday) for weekday in range(7)):
        cells = "".join(_cell(case, day, start, zone) for start in range(0, 24 * 60, MINUTES_PER_CELL))
        lines.append(f"{day:%a} {cells}" + (f"  ← {now:%H:%M}" if day.date() == now.date() else ""))
    return lines


def _cell(case: Case, day: datetime, start: int, zone: tzinfo) -> str:
    week, manual_hold = case.harness.operating_hours, case.record.manual_hold
    covered = [week is None or week.covers(day.weekday(), minute) for minute in range(start, start + MINUTES_PER_CELL)]
    middle = day + timedelta(minutes=start + MINUTES_PER_CELL / 2)
    if any(covered) and (
        (week and week.is_day_off(middle, zone)) or (manual_hold and manual_hold.begins <= middle < manual_hold.ends)
    ):
        return "x"
    return "█" if all(covered) else "▒" if any(covered) else "·"


def _harness(text: str, config_file: Path | None) -> Harness:
    loaded = load(config_file)
    harnesses = loaded.config.harnesses if loaded.config else {}
    if config_file is None and (applied := last_good.read(Paths.from_environment())) and project_of(text):
        harnesses = applied.config.harnesses | harnesses
    # A name may hold anything, so it is looked up first; an expression always has digits and a dash.
    looks_like_hours = any(char in text for char in ": =") or text[:1].isdigit()
    if text not in harnesses and looks_like_hours:
        return Harness(name="", operating_hours=parse_hours(text))
    harnesses = harnesses or accept(loaded).harnesses
    return harnesses[known(text, harnesses)]
