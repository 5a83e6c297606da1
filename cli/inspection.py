"""Commands that explain how things stand."""

from contextlib import suppress

import click

from ..controller.base.errors import Refusal
from ..controller.base.paths import Paths
from ..controller.model.config import Harness
from ..controller.rules.life import permissions
from ..controller.rules.life.pause_commands import describe_waivers
from ..controller.rules.turns import turns
from ..controller.rules.usage import accounts
from ..controller.systemd.units import unit_of
from ..controller.views import confinement
from ..controller.views.rows import Row
from ..controller.views.status import attention_of, pause_outlook, status_of
from . import listing
from .output import json_option, print_json, print_table, say, wants_json
from .showing import row_named, sentence, warned_survey


@click.command(epilog="Example: harnessgen describe claude-src --json")
@click.argument("name")
@json_option
def describe(name: str) -> None:
    """Show all that is known of one harness."""
    row = row_named(name)
    if wants_json():
        print_json(described(row))
    else:
        print_details(row)


def described(row: Row) -> dict[str, object]:
    harness = row.case.harness
    return row.as_json() | ({"confinement": _reach_of(harness)} if harness.confine else {})


def print_details(row: Row, *, but: str = "") -> None:
    case, reach = row.case, _reach_of(row.case.harness)
    details = row.as_json() | {
        "holds": ", ".join(hold.reason for hold in row.decision.holds),
        "activity": listing.activity(row.as_json()),
        "tool": "",  # its activity names it
        "attached": listing.clients(row.as_json()),
        "triggers": ", ".join(trigger.source for trigger in case.harness.triggers),
        "usage": ", ".join(accounts.with_age(each, case.now) for each in accounts.highest(case.account)),
        "pause": pause_outlook(case),
        "cut_turn": f"by {turns.TABLE[last.ending].words}" if (last := case.record.last_turn) and last.cut else "",
        "attention": attention_of(case),
        "permission": f"{request.text} (id {request.id})" if (request := permissions.shown(case)) else "",
        "worktree": row.checkout.in_words() if row.checkout else "",
        **({"confined": True, **(confinement.in_words(reach) if reach else {})} if case.harness.confine else {}),
        "waivers": describe_waivers(case),
        "next": row.line().upcoming,
        "why": status_of(row.decision).why,
        "unit": unit_of(case.name),
    }
    words = {key: ("yes" if value else "no") if isinstance(value, bool) else value for key, value in details.items()}
    print_table([[key, str(value)] for key, value in words.items() if value not in (None, "") and key != but])


def _reach_of(harness: Harness) -> dict[str, list[str]] | None:
    with suppress(Refusal):  # `doctor` tells of a program or an env file that is missing
        return confinement.as_json(Paths.from_environment(), harness) if harness.confine else None
    return None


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
