"""Commands that explain how things stand."""

import click

from ..controller.base.moments import rfc3339
from ..controller.base.paths import Paths
from ..controller.base.text import one_line
from ..controller.rules import permissions
from ..controller.rules.life import turns
from ..controller.rules.usage import accounts, pauses
from ..controller.rules.usage.pause_commands import describe_waivers
from ..controller.systemd.units import unit_of
from ..controller.views.status import attention_of, pause_outlook, status_of
from . import listing
from .listing import COLOURS
from .output import json_option, paint, print_json, print_table, say, wants_json
from .showing import row_named, sentence, warned_survey


@click.command(epilog="Example: harnessgen describe claude-src --json")
@click.argument("name")
@json_option
def describe(name: str) -> None:
    """Show all that is known of one harness."""
    row = row_named(name)
    if wants_json():
        print_json(row.as_json())
        return
    case = row.case
    details = row.as_json() | {
        "holds": ", ".join(hold.reason for hold in row.decision.holds),
        "activity": listing.activity(row.as_json()),
        "tool": "",  # its activity names it
        "attached": listing.clients(row.as_json()),
        "triggers": ", ".join(trigger.source for trigger in case.harness.triggers),
        "usage": ", ".join(accounts.with_age(each, case.now) for each in accounts.highest(pauses.account_of(case))),
        "pause": pause_outlook(case),
        "cut_turn": f"by {turns.TABLE[last.ending].words}" if (last := case.record.last_turn) and last.cut else "",
        "attention": attention_of(case),
        "permission": f"{prompt.text} (id {prompt.id})" if (prompt := permissions.shown(case)) else "",
        "worktree": f"{row.worktree.folder}, on {row.worktree.branch}" if row.worktree else "",
        "waivers": describe_waivers(case),
        "next": row.line().upcoming,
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
    facts = warned_survey().facts
    found, active = facts.applied.config.profiles.values(), facts.state.profile
    if wants_json():
        print_json([vars(profile) | {"active": profile.name == active} for profile in found])
    elif not found:
        say("There are no profiles. Add a [profile.NAME] table to the config.")
    else:
        rows = [
            [
                one.name + (" *" if one.name == active else ""),
                "yes" if one.autostart else "no",
                ", ".join(one.harnesses),
                one.description,
            ]
            for one in found
        ]
        print_table([["NAME", "AUTOSTART", "HARNESSES", "DESCRIPTION"], *rows])


@click.command(epilog="Example: harnessgen doctor")
@click.option("--notify-test", is_flag=True, help="Send a test to notify_command and [notify] too.")
@click.option("--tonight", is_flag=True, help="Also say whether each agent will work while you sleep.")
@json_option
def doctor(notify_test: bool, tonight: bool) -> None:
    """Look for trouble, and say how to fix it."""
    from ..controller.views.doctor import tonight as night
    from ..controller.views.doctor.examining import examine
    from ..controller.views.doctor.finding import worst_first
    from ..controller.views.surveying import survey

    paths = Paths.from_environment()
    seen = survey(paths) if tonight else None
    findings = worst_first([*examine(paths, seen), *(night.examine(paths, seen) if seen else ())])
    outlooks = night.outlooks(seen, findings) if seen else []
    if notify_test:
        from ..controller.commands.notify_trial import send

        findings += send(paths)
    if wants_json():
        ready = [each._asdict() | {"starts_at": each.starts_at and rfc3339(each.starts_at)} for each in outlooks]
        print_json({"findings": [finding._asdict() for finding in findings]} | ({"tonight": ready} if tonight else {}))
    elif not findings and not tonight:
        say("No fault was found. `harnessgen doctor --tonight` also checks each agent's login, trust and work.")
    else:
        for id, severity, harness, detail, hint in findings:
            about = f"{harness}: " if harness and not id.startswith("config-") else ""
            click.echo(f"{paint(severity, COLOURS.get(severity))} [{id}] {one_line(about + detail)}")
            say(f"  fix: {hint}")
    if seen and not wants_json():
        for each in outlooks:
            say(night.in_words(each, seen.rows[each.harness].case))
    if any(finding.severity == "error" for finding in findings) or any(
        not each.ready and each.starts_at for each in outlooks
    ):
        raise click.exceptions.Exit(1)
