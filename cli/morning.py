"""`harnessgen report`: the night, for whoever slept through it."""

from collections import Counter
from datetime import datetime, timedelta, tzinfo

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.moments import rfc3339, spoken
from ..controller.base.paths import Paths
from ..controller.base.text import one_line
from ..controller.config.durations import parse_duration
from ..controller.store.zone import local_zone
from ..controller.views import timeline
from ..controller.views.morning import Morning, Night, look_back
from ..controller.views.timeline import Line, Span
from .arguments import YEARS, parse_time
from .asks import as_json
from .listing import COLOURS
from .output import json_option, paint, print_json, say, wants_json, warn

MOST_ROWS = 40  # of one timeline; a crash loop makes thousands, and the JSON has them all
NOTE_LINES = 20

# Why a state began, for the events whose reason does not say it alone.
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


@click.command(epilog="Example: harnessgen report --since 22:00")
@click.option("--since", default="24h", show_default=True, metavar="T", help="A time, or how long ago.")
@json_option
def report(since: str) -> None:
    """Tell what needs you, and what happened while you were away."""
    paths = Paths.from_environment()
    now, zone = machine.now(), local_zone(paths)
    morning = look_back(paths, parse_since(since, zone, now), now)
    for gap in morning.gaps:
        warn(gap)
    if wants_json():
        print_json(_morning_json(morning, zone))
    else:
        print_morning(morning, zone)


def parse_since(text: str, zone: tzinfo, now: datetime) -> datetime:
    if text[-1:] in ("s", "m", "h", "d"):
        try:
            return now - min(parse_duration(text), timedelta(days=365 * (now.year - YEARS[0])))
        except Refusal as refusal:
            raise click.BadParameter(str(refusal), param_hint="--since") from None
    moment = parse_time(text, zone, now, option="--since", lean=-1)
    if moment > now:
        raise click.BadParameter(f"{spoken(moment, zone)} is in the future", param_hint="--since")
    return moment


def print_morning(morning: Morning, zone: tzinfo) -> None:
    say("Needs you now" if morning.needs else "Nothing needs you now.")
    for need in morning.needs:
        say(f"  {need.harness or 'harnessgen'}: {need.detail}")
        say(f"    {need.hint}")
    if morning.advice:
        say(f"  (`harnessgen doctor` has {morning.advice} other warning{'s' if morning.advice > 1 else ''}.)")
    say()
    say(f"Since {spoken(morning.since.replace(second=0), zone)}")
    dated = morning.until - morning.since > timedelta(days=6)

    def clock(moment: datetime) -> str:
        return moment.astimezone(zone).strftime("%Y-%m-%d %H:%M" if dated else "%a %H:%M")

    for line in morning.general[-MOST_ROWS:]:
        say(f"  {clock(line.time)}  {line.message}")
    for night in morning.nights:
        say()
        click.echo(f"{one_line(night.name)} is {paint(night.state, COLOURS.get(night.state))}{_summary(night)}")
        rows = _rows(night)
        if len(rows) > MOST_ROWS:
            say(f"  ({len(rows) - MOST_ROWS:,} earlier lines are in `harnessgen report --json`)")
        for time, state, text in rows[-MOST_ROWS:]:
            click.echo(f"  {clock(time)}  {paint(f'{state:11}', COLOURS.get(state))} {one_line(text)}")
        for ask in night.rulings:
            say(f"  Ask {ask.id}, {clock(ask.asked_at)}: {ask.question}")
            say(f"    {ask.ruling and ask.ruling.text}")
        for note in night.notes:
            say(f"  Hand-off note, {clock(note.modified)}: {note.path}")
            lines = note.text.expandtabs(4).split("\n")
            for text in lines[:NOTE_LINES]:
                say(f"    | {text}")
            if note.cut or len(lines) > NOTE_LINES:
                say("    (the file has more)")


def _summary(night: Night) -> str:
    parts = [f"{state} {_length(total)}" for state, total in timeline.totals(night.spans).items()]
    outcomes = Counter(line.get("OUTCOME").replace("_", " ") for line in night.runs)
    parts += ["runs: " + ", ".join((f"{count} {outcome}" for outcome, count in outcomes.items()))] if outcomes else []
    parts += [] if night.tokens is None else [f"{night.tokens:,} tokens"]
    return f" ({'; '.join(parts)})" if parts else ""


def _rows(night: Night) -> list[tuple[datetime, str, str]]:
    """Each change of state, and between them whatever else is worth knowing."""
    rows = [(span.start, span.state, f"{_length(span.end - span.start):7} {_why(span)}") for span in night.spans]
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


def _length(length: timedelta) -> str:
    seconds = round(length.total_seconds())
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{seconds}s" if seconds < 60 else (f"{hours}h" if hours else "") + (f"{minutes}m" if minutes else "")


def _morning_json(morning: Morning, zone: tzinfo) -> dict[str, object]:
    return {
        "needs_you": [need._asdict() for need in morning.needs],
        "since": rfc3339(morning.since, zone),
        "until": rfc3339(morning.until, zone),
        "events": [_line_json(line, zone) for line in morning.general],
        "harnesses": [_night_json(night, zone) for night in morning.nights],
    }


def _night_json(night: Night, zone: tzinfo) -> dict[str, object]:
    return {
        "name": night.name,
        "state": night.state,
        "timeline": [
            {
                "state": span.state,
                "from": rfc3339(span.start, zone),
                "until": rfc3339(span.end, zone),
                "reason": span.cause.get("REASON") or None,
            }
            for span in night.spans
        ],
        "closes": [_line_json(line, zone) | {"close": line.get("CLOSE")} for line in night.closes],
        "pauses": [_line_json(line, zone) for line in night.pauses],
        "runs": [_line_json(line, zone) | {"outcome": line.get("OUTCOME")} for line in night.runs],
        "troubles": [_line_json(line, zone) for line in night.troubles],
        "tokens": night.tokens,
        "handoff": [
            {"path": str(note.path), "modified": rfc3339(note.modified, zone), "text": note.text, "cut": note.cut}
            for note in night.notes
        ],
        "rulings": [as_json(ask, zone) for ask in night.rulings],
    }


def _line_json(line: Line, zone: tzinfo) -> dict[str, object]:
    reason = line.get("REASON") or None
    return {"time": rfc3339(line.time, zone), "event": line.kind, "reason": reason, "message": line.message}
