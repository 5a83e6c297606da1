"""`harnessgen remove` and `rename`."""

import shlex
from collections.abc import Iterator, Sequence

import click

from ..controller.base import machine
from ..controller.base.text import some_of
from ..controller.commands import removing
from ..controller.commands.operating import Operator
from ..controller.model.phases import Phase
from ..controller.store import worktrees
from ..controller.views import left_behind
from ..controller.views.digest import counted
from .control import report, run_as_operator
from .output import json_option, print_json, say, wants_json, warn


@click.command(epilog="Example: harnessgen remove app")
@click.argument("name")
@click.option("--cancel", is_flag=True, help="Cancel its open tasks, and stop it even in a turn.")
@json_option
def remove(name: str, cancel: bool) -> None:
    """Take a harness out of the config; its work stays."""
    machine.require_operator("remove a harness")

    async def act(operator: Operator) -> None:
        removed = await removing.remove(operator, name, cancel=cancel)
        files = list(map(str, removed.edit.after))
        if not wants_json():  # at once, as this is the only copy of its table
            say(f"Removed from {' and '.join(files)}:")
            for line in ("", *(f"    {line}".rstrip() for line in removed.table.strip("\r\n").split("\n")), ""):
                say(line.expandtabs())
            if removed.profiles:
                say(f"It is no longer in the profile {' or '.join(removed.profiles)}.")
        told: dict[str, object] = {"name": name, "files": files, "table": removed.table}
        told |= {"profiles": removed.profiles, "cancelled": removed.cancelled}
        try:
            facts = (await removing.put_in_force(operator, name)).facts
            left, is_closing = left_behind.of(operator.ticker.paths, facts, removed.harness), _is_up(facts.phase(name))
            told |= {"closing": is_closing, "left": left._asdict()}
        finally:
            if wants_json():
                print_json(told)
        _warn_of(removed.edit.mentions(name), name)
        if wants_json():
            return
        if removed.cancelled:
            say(f"Cancelled {_tasks(removed.cancelled)}.")
        if is_closing:
            say(f"{name} is still closing. `harnessgen stop {shlex.quote(name)}` stops it at once.")
        lines = list(_in_words(left))
        say("It leaves:" if lines else "It leaves no checkout, branch or task.")
        for line in lines:
            say(f"  {line}")

    run_as_operator(act)


@click.command(epilog="Example: harnessgen rename app shop")
@click.argument("name", metavar="OLD")
@click.argument("new")
@json_option
def rename(name: str, new: str) -> None:
    """Give a harness another name; it keeps all that it has."""
    machine.require_operator("rename a harness")

    async def act(operator: Operator) -> None:
        edit = await removing.rename(operator, name, new)
        outcome = await removing.put_in_force(operator, name, new)
        tree, files = worktrees.of(operator.ticker.paths, edit.config.harnesses[new]), list(map(str, edit.after))
        is_closing = _is_up(outcome.facts.phase(name))
        _warn_of(edit.mentions(name), name)
        if drop_ins := left_behind.drop_ins_of(name):
            warn(f"your changes to its unit, in {drop_ins}, do not apply to {new}")
        if wants_json():
            places = {"checkout": tree and str(tree.folder), "landing_branch": tree and tree.branch}
            print_json({"name": new, "was": name, "files": files, "closing": is_closing, **places})
            return
        say(f"Renamed {name} to {new} in {' and '.join(files)}.")
        if tree and edit.config.harnesses[new].checkout_name != new:
            say(f"Its checkout is still {tree.folder}, and its work still lands on {tree.branch}.")
        if is_closing:
            say(f"It is still closing as {name}, and {new} takes over once that is down.")
        report(operator, [] if is_closing else [new], outcome)

    run_as_operator(act)


def _is_up(phase: Phase) -> bool:
    return phase is not Phase.DOWN


def _warn_of(places: Sequence[str], name: str) -> None:
    if places:
        warn(f"a command still names {name}, at {some_of(places)}")


def _tasks(ids: Sequence[str]) -> str:
    return f"{'task' if len(ids) == 1 else 'tasks'} {some_of(ids, 10)}"


def _in_words(left: left_behind.Left) -> Iterator[str]:
    if left.awaiting_review:
        yield f"{_tasks(left.awaiting_review)}, awaiting your verdict: `harnessgen review`"
    if left.open_tasks:
        yield f"{_tasks(left.open_tasks)}, still open: `harnessgen tasks` can move or cancel what waits"
    if left.open_asks:
        yield f"{counted(len(left.open_asks), 'open ask')}: `harnessgen asks`"
    for branch in left.branches:
        yield f"the branch {branch}, in {left.repository}"
    if left.checkout:
        changes = f", with {counted(left.uncommitted, 'uncommitted file')}" if left.uncommitted else ""
        yield f"its checkout {left.checkout}{changes}"
    if left.own_folder:
        yield f"its login and conversations, in {left.own_folder}"
    if left.drop_ins:
        yield f"your changes to its unit, in {left.drop_ins}"
