"""Commands that show how things stand."""

import click

from harnessgen.cli import listing
from harnessgen.cli.arguments import known
from harnessgen.cli.listing import COLOURS as COLOURS
from harnessgen.cli.output import json_option, paint, print_json, print_table, say, wants_json, warn
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules import accounts, pauses
from harnessgen.controller.rules.status import status_of
from harnessgen.controller.state_file import StateFile
from harnessgen.controller.surveying import Row, Survey, survey
from harnessgen.controller.systemd.units import unit_of
from harnessgen.controller.text import one_line


def notes(row: Row) -> str:
    return listing.notes(row.line())


def colour_of(row: Row) -> str | None:
    return listing.colour_of(row.line())


def upcoming(row: Row) -> str:
    return row.line().upcoming


def sentence(row: Row) -> str:
    status, doing = status_of(row.decision), listing.activity(row.as_json())
    doing = {"": "", "unknown": " (activity unknown)"}.get(doing, f" ({doing})")
    why = status.why.removeprefix(f"it is {status.state} because ")
    return f"{row.decision.case.name} is {status.state}{doing}: {why}."


def warned_survey() -> Survey:
    paths = Paths.from_environment()
    seen = survey(paths)
    if seen.gathered.unreadable:
        raise seen.gathered.unreadable
    for trouble in troubles(paths, seen):
        warn(f"{trouble}; run `harnessgen doctor`")
    return seen


def troubles(paths: Paths, seen: Survey) -> list[str]:
    reading = seen.gathered.reading
    possible = {
        "the controller is not ticking, so hours and leases are not being kept": not seen.health.ticking,
        "the timer is not running, so nothing restarts the controller": seen.health.ticking
        and not seen.health.timer_running,
        "the config was refused or could not be applied, and the last good one is in force": seen.config_refused,
        "the state file was damaged": reading.damage or StateFile(paths).damaged_copies(),
        "the state cannot be saved, so nothing starts": reading.unsaved,
    }
    return [trouble for trouble, present in possible.items() if present]


def row_named(name: str) -> Row:
    rows = warned_survey().rows
    return rows[known(name, rows)]


@click.command(epilog="Example: harnessgen describe claude-src --json")
@click.argument("name")
@json_option
def describe(name: str) -> None:
    """Show all that is known of one harness."""
    row = row_named(name)
    if wants_json():
        print_json(row.as_json())
        return
    case = row.decision.case
    details = row.as_json() | {
        "holds": ", ".join(hold.reason for hold in row.decision.holds),
        "activity": listing.activity(row.as_json()),
        "triggers": ", ".join(f"path.{trigger.name}" for trigger in case.harness.triggers),
        "usage": ", ".join(map(accounts.brief, accounts.highest(pauses.account_of(case)))),
        "pause": pauses.outlook(case, case.record.pause) if case.record.pause else "",
        "next": upcoming(row),
        "why": status_of(row.decision).why,
        "unit": unit_of(name),
    }
    words = {key: ("yes" if value else "no") if isinstance(value, bool) else value for key, value in details.items()}
    print_table([[key, str(value)] for key, value in words.items() if value not in (None, "")])


@click.command(epilog="Example: harnessgen why claude-src")
@click.argument("name")
@json_option
def why(name: str) -> None:
    """Say in one sentence why a harness is as it is."""
    row = row_named(name)
    if wants_json():
        print_json(row.as_json() | {"why": sentence(row)})
    else:
        say(sentence(row))


@click.command(epilog="Example: harnessgen profiles")
@json_option
def profiles() -> None:
    """List the profiles; * marks the one last used."""
    facts = warned_survey().gathered.facts
    found, active = facts.applied.config.profiles.values(), facts.state.profile
    if wants_json():
        print_json([vars(profile) | {"active": profile.name == active} for profile in found])
    elif not found:
        say("There are no profiles. Add a [profile.NAME] table to the config.")
    else:
        rows = [
            [
                one.name + " *" * (one.name == active),
                "yes" if one.autostart else "no",
                ", ".join(one.harnesses),
                one.description,
            ]
            for one in found
        ]
        print_table([["NAME", "AUTOSTART", "HARNESSES", "DESCRIPTION"], *rows])


@click.command(epilog="Example: harnessgen doctor")
@json_option
def doctor() -> None:
    """Look for trouble, and say how to fix it."""
    from harnessgen.controller.doctor.examining import examine

    findings = examine(Paths.from_environment())
    if wants_json():
        print_json({"findings": [finding._asdict() for finding in findings]})
    elif not findings:
        say("Nothing is wrong.")
    else:
        for id, severity, harness, detail, hint in findings:
            about = f"{harness}: " if harness and not id.startswith("config-") else ""
            click.echo(f"{paint(severity, COLOURS.get(severity))} [{id}] {one_line(about + detail)}")
            say(f"  fix: {hint}")
    if any(finding.severity == "error" for finding in findings):
        raise click.exceptions.Exit(1)
