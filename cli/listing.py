"""`harnessgen list`, and the table that it shares with `ps` and `top`. Keep its imports light."""

import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import click

from ..controller.base.paths import Paths
from ..controller.store import last_listing
from ..controller.store.last_listing import Line
from ..controller.systemd.health import controller_health
from .output import Coloured, json_option, print_json, print_table, say, wants_json

# Being held is as it should be, so only a failure is red.
COLOURS = {
    "running": "green",
    **dict.fromkeys(("off-hours", "closing", "paused", "armed", "over-budget", "braked"), "cyan"),
    **dict.fromkeys(("degraded", "restarting", "warning"), "yellow"),
    **dict.fromkeys(("failed", "error"), "red"),
}


@click.command("list", epilog="Example: harnessgen list --json")
@json_option
def list_harnesses() -> None:
    """Show every harness, and what happens to it next."""
    paths = Paths.from_environment()
    lines = last_listing.read(paths)
    if lines is None or not all(controller_health()):
        from .showing import warned_survey

        lines = [row.line() for row in warned_survey().rows.values()]
    elif agents := [line.fields["name"] for line in lines if "activity" in line.fields]:
        from ..controller.facts import isolation, observing

        # A tick does not follow each turn, so what the agents are doing is read now.
        looks = {
            name: partial(observing.observe, paths, name, running, at_screen=True)
            for name, running in observing.running_agents(paths, agents).items()
        }
        seen = isolation.read_apart(looks).values
        for line in lines:
            if observation := seen.get(line.fields["name"]):
                line.fields.pop("at_dialog", None)
                line.fields.update(observing.activity_fields(observation))
    print_lines(lines, f"There are no harnesses yet. Add one to {paths.config}.")


def print_lines(lines: Sequence[Line], if_none: str) -> None:
    if wants_json():
        print_json([line.fields for line in lines])
    elif not lines:
        say(if_none)
    else:
        print_table([["NAME", "STATE", "NEXT", "RESTARTS", "ACTIVITY"], *map(_cells, lines)])


def _cells(line: Line) -> list[str | Coloured]:
    fields = line.fields
    state = Coloured(fields["state"], colour_of(line))
    return [fields["name"], state, line.upcoming, str(fields["restart_count"]), notes(line)]


def colour_of(line: Line) -> str | None:
    needs_you = line.fields.get("at_dialog") or ("attention" in line.fields and line.fields["state"] != "failed")
    return "yellow" if needs_you else COLOURS.get(line.fields["state"])


def notes(line: Line) -> str:
    changed = "config changed" if line.fields.get("config_changed") else ""
    name = shlex.quote(line.fields["name"])
    waived = "threshold waived" if "waivers" in line.fields else ""
    unsent = (
        f"first_prompt not sent (harnessgen restart --fresh {name})" if "first_prompt_unsent" in line.fields else ""
    )
    return (
        ", ".join(filter(None, [activity(line.fields), _attention(line.fields), line.usage, waived, changed, unsent]))
        or "-"
    )


def _attention(fields: Mapping[str, Any]) -> str:
    needs = fields.get("attention")
    if needs is None or (fields.get("activity") == "waiting" and needs["kind"] in ("dialog", "permission")):
        return ""  # its activity says so
    return f"needs you: {needs['kind']}"


def activity(fields: Mapping[str, Any]) -> str:
    if fields.get("at_dialog"):
        return f"may need input (harnessgen attach {shlex.quote(fields['name'])})"
    return "waiting for input" if fields.get("activity") == "waiting" else str(fields.get("activity", ""))
