"""`status` and `report`: what needs you, how things stand, and what was done while you were away."""

from datetime import datetime, timedelta, tzinfo

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.moments import spoken
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.base.text import one_line
from ..controller.config.durations import parse_duration
from ..controller.facts.gathering import Gatherer
from ..controller.store.zone import local_zone
from ..controller.views import digest, needs, tasks, timeline, usage
from ..controller.views.morning import Morning, Night, look_back
from ..controller.views.morning_json import morning_json
from ..controller.views.surveying import survey
from ..controller.views.timeline import Line, Span
from .arguments import YEARS, parse_time
from .listing import COLOURS, print_lines
from .output import json_option, paint, print_json, say, wants_json, warn

MOST_ROWS = 40  # of one timeline; a crash loop makes thousands, and the JSON has them all
DAYS_AGO = {"today": 0, "yesterday": 1}

# Why a state began, for the notices whose reason does not say it alone.
CAUSES = {
    "start": "armed ({reason})",
    "lease-start": "armed under a lease",
    "stop": "stopped ({reason})",
    "close-cancelled": "the close was cancelled: {reason}",
    "run-start": "run {run} ({reason})",
    "run-end": "run {run}: {outcome}",
    timeline.BOOT_ENDED: "the machine was shut down, or lost power later",
}
ENDINGS = {
    "turn-end": "its turn had ended",
    "quiet": "it had gone quiet",
    "cap": "forced at the cap",
    "unavailable": "at once, as its turn could not be seen",
    "immediate": "at once",
    "exited": "it exited by itself",
}


@click.command(epilog="Example: harnessgen status")
@click.argument("name", required=False)
@json_option
def status(name: str | None) -> None:
    """Show what needs you and how things stand, or all of one harness."""
    if name is not None:
        from . import one_status

        one_status.show(name)
        return
    paths, now = Paths.from_environment(), machine.now()
    seen = survey(paths)
    cases, zone = seen.cases, seen.facts.zone
    waiting = tasks.all_masked(tasks.all_open(paths, seen.facts), seen.facts)
    found, accounts, shared = needs.find(paths, seen, waiting), usage.of_accounts(cases), needs.shared_queues(waiting)
    if wants_json():
        print_json(
            {
                "needs_you": [need._asdict() for need in found.now],
                "awaiting_review": found.awaiting,
                "harnesses": [row.as_json() for row in seen.rows.values()],
                "shared_queues": [{"profile": name, "tasks_queued": len(own)} for name, own in shared.items()],
                "accounts": [usage.account_json(use, now, zone) for use in accounts],
            }
        )
        return
    for text in (*digest.needs(found), ""):
        say(text)
    print_lines([row.line() for row in seen.rows.values()])
    for profile, own in shared.items():
        say(digest.shared_queue(profile, own))
    spent = [f"{case.name} today: {words}." for case in cases if (words := usage.today_words(case))]
    if lines := [*(usage.account_line(use, now, zone) for use in accounts), *spent]:
        for text in ("", *lines):
            say(text)


@click.command(epilog="Example: harnessgen report --since 22:00")
@click.argument("name", required=False)
@click.option("--since", default="24h", show_default=True, metavar="T", help="A time, how long ago, or yesterday.")
@click.option("--verbose", "-v", is_flag=True, help="List each change of state too.")
@json_option
def report(name: str | None, since: str, verbose: bool) -> None:
    """Tell what needs you, and what was done while you were away."""
    paths = Paths.from_environment()
    now, zone = machine.now(), local_zone(paths)
    morning = look_back(paths, parse_since(since, zone, now), now, only=name)
    if name is not None and not morning.nights:
        known(name, Gatherer(paths).read_files().facts.applied.config.harnesses)
    for gap in morning.gaps:
        warn(gap)
    if wants_json():
        print_json(morning_json(morning, zone))
    else:
        print_morning(morning, zone, verbose=verbose, in_full=verbose or name is not None)


def parse_since(text: str, zone: tzinfo, now: datetime) -> datetime:
    day, _, hour = text.strip().lower().partition(" ")
    if day in DAYS_AGO:
        date = now.astimezone(zone).date() - timedelta(days=DAYS_AGO[day])
        text = f"{date} {hour.strip().zfill(5) if hour else '00:00'}"
    elif text[-1:] in ("s", "m", "h", "d"):
        try:
            return now - min(parse_duration(text), timedelta(days=365 * (now.year - YEARS[0])))
        except Refusal as refusal:
            raise click.BadParameter(str(refusal), param_hint="--since") from None
    moment = parse_time(text, zone, now, option="--since", lean=-1)
    if moment > now:
        raise click.BadParameter(f"{spoken(moment, zone)} is in the future", param_hint="--since")
    return moment


def print_morning(morning: Morning, zone: tzinfo, *, verbose: bool, in_full: bool) -> None:
    quiet = [] if in_full else list(filter(digest.is_quiet, morning.nights))
    busy = [night for night in morning.nights if in_full or not digest.is_quiet(night)]
    for text in digest.needs(morning.needs):
        say(text)
    say()
    say(digest.since(morning, zone) + (f"    {digest.LEGEND}" if busy else ""))
    for line in morning.general[-MOST_ROWS:]:
        say(f"  {digest.clock(line.time, morning, zone)}  {line.message}")
    for night in busy:
        say()
        say(digest.headline(night, morning, digest.name_width(busy)))
        warnings = () if verbose else digest.warnings(night, morning, zone)
        for text in (*digest.body(night, morning, zone), *warnings, *digest.notes(night, morning, zone)):
            say(f"  {text}")
        if verbose:
            _print_states(night, morning, zone)
    if rest := [*digest.shared_queues(morning), *([digest.quiet_line(quiet)] if quiet else [])]:
        for text in ("", *rest):
            say(text)
    if accounts := list(digest.accounts(morning, zone)):
        say()
        for text in accounts:
            say(text)


def _print_states(night: Night, morning: Morning, zone: tzinfo) -> None:
    click.echo(f"  {one_line(night.name)} is {paint(night.state, COLOURS.get(night.state))}{_summary(night)}")
    rows = _rows(night)
    if len(rows) > MOST_ROWS:
        say(f"    ({digest.counted(len(rows) - MOST_ROWS, 'earlier line')}: `harnessgen report --json`)")
    for time, state, text in rows[-MOST_ROWS:]:
        clock = digest.clock(time, morning, zone)
        click.echo(f"    {clock}  {paint(f'{state:11}', COLOURS.get(state))} {one_line(text)}")


def _summary(night: Night) -> str:
    parts = [f"{state} {digest.length(total)}" for state, total in timeline.totals(night.spans).items()]
    parts += [] if night.work.tokens is None else [f"{night.work.tokens:,} tokens"]
    return f" ({'; '.join(parts)})" if parts else ""


def _rows(night: Night) -> list[tuple[datetime, str, str]]:
    """Each change of state, and between them whatever else is worth knowing."""
    rows = [(span.start, span.state, f"{digest.length(span.end - span.start):7} {_why(span)}") for span in night.spans]
    causes = {id(span.cause) for span in night.spans}
    others = (*night.closes, *night.pauses, *night.runs, *night.troubles)
    rows += [(line.time, "", f"{'':7} {line.message}") for line in others if id(line) not in causes]
    return sorted(((time, state, text.rstrip()) for time, state, text in rows), key=lambda row: row[0])


def _why(span: Span) -> str:
    cause = span.cause
    if cause.kind == "launch" or cause.time < span.start:
        return cause.get("REASON") if cause.kind in ("hold", "failed") else ""
    if how := cause.get("CLOSE"):
        return f"{cause.get('REASON')}; stopped ({how}): {ENDINGS.get(how, how)}"
    return CAUSES.get(cause.kind, "{reason}").format(
        reason=cause.get("REASON"), run=cause.get("RUN"), outcome=_outcome(cause)
    )


def _outcome(line: Line) -> str:
    outcome, reason = line.get("OUTCOME"), line.get("REASON")
    return outcome.replace("_", " ") + ("" if reason == outcome else f" ({reason})")
