"""Commands that read the journal and the screen."""

import shlex
from collections.abc import Iterable
from datetime import datetime
from itertools import chain

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.moments import rfc3339
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.base.text import masked, plain
from ..controller.facts import screens
from ..controller.facts.gathering import Gatherer
from ..controller.store import known_secrets
from ..controller.store.zone import local_zone
from ..controller.systemd import journal
from ..controller.systemd.journalctl import Entry, entries, harness_entries
from ..controller.systemd.terminal import Terminal
from ..controller.systemd.units import require_installed
from ..controller.views import history
from .output import json_option, print_json, wants_json

NOTICE_FIELDS = {"harness": "", "event": "_EVENT", "reason": "_REASON", "next": "_NEXT", "close": "_CLOSE"}
SCREEN_LINES = 50

lines_option = click.option(
    "--lines", "-n", type=click.IntRange(0, 1_000_000), default=200, show_default=True, help="How many entries."
)
follow_option = click.option("--follow", "-f", is_flag=True, help="Keep printing; with --json, one object a line.")

Line = tuple[datetime, str, dict[str, object]]


@click.command(epilog="Example: harnessgen logs claude-src --follow")
@click.argument("name")
@lines_option
@follow_option
@click.option("--conversation", is_flag=True, help="What was said and run, in place of the journal.")
@json_option
def logs(name: str, lines: int, follow: bool, conversation: bool) -> None:
    """Show a harness's journal and screen, or its conversation."""
    paths = Paths.from_environment()
    require_installed(paths)
    facts = Gatherer(paths).read_files().facts
    # One that has left the config still has its past.
    known(name, {*facts.applied.config.harnesses, *facts.state.harnesses})
    if conversation:
        from .conversation import print_conversation

        print_conversation(paths, name, lines, follow=follow)
        return
    journalled = harness_entries(name, lines=lines, follow=follow)
    harness = facts.applied.find(name)
    secrets = known_secrets.of_harness_if_readable(harness) if harness else set()  # a plain command has no relay
    found = (
        (entry.time, masked(plain(entry.fields.get("MESSAGE", "")), secrets), _notice_fields(entry))
        for entry in journalled
    )
    screen = "" if follow else screens.capture(paths, name, SCREEN_LINES)
    now: list[Line] = [(machine.now(), f"Its screen now:\n{screen}", {})] if screen else []
    _print(chain(found, now), follow=follow)


@click.command(epilog="Example: harnessgen events --follow")
@lines_option
@follow_option
@json_option
def events(lines: int, follow: bool) -> None:
    """Show what harnessgen did to every harness, and why."""
    require_installed(Paths.from_environment())
    found = entries(*history.OURS, lines=lines, follow=follow)
    ours = (entry for entry in found if entry.fields.get("HARNESS_EVENT") not in (None, journal.LAST_SCREEN))
    _print(((entry.time, entry.fields["MESSAGE"], _notice_fields(entry)) for entry in ours), follow=follow, named=True)


@click.command(epilog="Example: harnessgen capture claude-src --lines 200")
@click.argument("name")
@click.option(
    "--lines", "-n", type=click.IntRange(1, 100_000), help="The last N, scrollback included.  [default: the screen]"
)
@json_option
def capture(name: str, lines: int | None) -> None:
    """Print what a harness's terminal shows now."""
    paths = Paths.from_environment()
    require_installed(paths)
    applied = Gatherer(paths).read_files().facts.applied
    known(name, {*applied.config.harnesses, *applied.retired})
    text = screens.capture(paths, name, lines or len(Terminal(paths, name).screen(history=0).split("\n")))
    if text == screens.WITHHELD:
        raise Refusal(f"the screen of {name} is {text.strip('()')}", hint="attach to it, or restart it")
    if not text:
        hint = f"`harnessgen logs {shlex.quote(name)}` has its output and its last screen"
        raise Refusal(f"{name} has no terminal that shows anything", hint=hint)
    if wants_json():
        print_json({"harness": name, "text": text})
    else:
        click.echo(text)


def _notice_fields(entry: Entry) -> dict[str, object]:
    found: dict[str, object] = {
        key: value for key, suffix in NOTICE_FIELDS.items() if (value := entry.fields.get(f"HARNESS{suffix}"))
    }
    if in_hours := entry.fields.get("HARNESS_IN_HOURS"):
        found |= {"name": found["harness"], "in_hours": in_hours == "true", "hours_next": found.get("next")}
    return found


def _print(found: Iterable[Line], *, follow: bool, named: bool = False) -> None:
    zone = local_zone(Paths.from_environment())
    objects = ({"time": rfc3339(time, zone), **fields, "message": plain(text)} for time, text, fields in found)
    if wants_json() and not follow:
        print_json(list(objects))
        return
    for item in objects:
        if wants_json():
            print_json(item, indent=None)
            continue
        stamp = str(item["time"])[:19].replace("T", " ")
        about = f"{item.get('harness', 'harnessgen')}: " if named else "harnessgen: " if "event" in item else ""
        # Indented, so that a line of an agent's cannot pass for an entry of its own.
        click.echo(f"{stamp} {plain(about)}{item['message']}".replace("\n", "\n" + " " * (len(stamp) + 3)))
