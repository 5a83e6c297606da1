"""`harnessgen logs --conversation`."""

import time
from collections.abc import Iterator
from datetime import tzinfo
from itertools import islice, takewhile

import click

from ..controller.agents.shared.entries import Entry
from ..controller.base.errors import Refusal
from ..controller.base.moments import rfc3339
from ..controller.base.paths import Paths
from ..controller.base.text import one_line
from ..controller.facts.gathering import Gatherer
from ..controller.facts.masking import mask_for
from ..controller.store.zone import local_zone
from ..controller.views.conversation import newest_entries
from .output import paint, print_json, say, wants_json

LOOK_EVERY = 1.0
RESULT_LINES = 5
REMEMBERED = 50  # entries, by which a follower finds its place
MOST_AT_ONCE = 1000

LABELS = {
    "prompt": ("user", "cyan"),
    "words": ("agent", "green"),
    "call": ("run", None),
    "result": ("result", None),
    "interruption": ("interrupted", "yellow"),
    "error": ("error", "red"),
}


def print_conversation(paths: Paths, name: str, lines: int, *, follow: bool) -> None:
    zone, entries = local_zone(paths), _entries(paths, name, lines, follow=follow)
    if wants_json() and not follow:
        print_json([entry_as_json(entry, zone) for entry in entries])
        return
    printed = False
    for entry in entries:
        printed = True
        if wants_json():
            print_json(entry_as_json(entry, zone), indent=None)
        else:
            click.echo(entry_as_text(entry, zone))
    if lines and not printed:
        say(f"{name} has no conversation on record.")


def _entries(paths: Paths, name: str, lines: int, *, follow: bool) -> Iterator[Entry]:
    """The conversation's entries, oldest first and masked."""
    gatherer, seen, wanted = Gatherer(paths), list[Entry](), lines
    while True:
        facts = gatherer.read_files().facts
        harness = facts.applied.find(name)
        if harness is None:
            problem = f"{name} has left the config, so its conversation cannot be masked"
            raise Refusal(problem, hint="put it back, or leave out --conversation")
        unseen = takewhile(lambda entry: entry not in seen, newest_entries(paths, facts, harness))  # noqa: B023
        news, mask = list(islice(unseen, max(wanted, REMEMBERED))), mask_for(harness)
        for entry in reversed(news[:wanted]):
            yield entry._replace(text=mask(entry.text), tool=mask(entry.tool))
        if not follow:
            return
        seen, wanted = [*news, *seen][:REMEMBERED], MOST_AT_ONCE
        time.sleep(LOOK_EVERY)


def entry_as_json(entry: Entry, zone: tzinfo) -> dict[str, object]:
    return {
        "time": rfc3339(entry.at, zone),
        "kind": entry.kind,
        "message": entry.text,
        "tool": entry.tool or None,
        "failed": entry.failed,
    }


def entry_as_text(entry: Entry, zone: tzinfo) -> str:
    label, colour = ("failed", "red") if entry.failed else LABELS[entry.kind]
    lines = f"{entry.tool} {entry.text}".strip().expandtabs(4).split("\n")
    if entry.kind == "result" and len(lines) > RESULT_LINES + 1:
        lines = [f"({len(lines) - RESULT_LINES:,} lines before these)", *lines[-RESULT_LINES:]]
    stamp = f"{entry.at.astimezone(zone):%Y-%m-%d %H:%M:%S}"
    # Indented, so that a line of an agent's cannot pass for an entry of its own.
    body = f"\n{'':{len(stamp) + 8}}".join(map(one_line, lines))
    return f"{stamp} {paint(f'{label:6}', colour)} {body}".rstrip()
