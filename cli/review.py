"""`review`, `accept`, `reject` and `retry`."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from ..controller.base import machine
from ..controller.base.names import known
from ..controller.base.paths import Paths
from .output import json_option, print_json, say, wants_json, warn

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator
    from ..controller.model.facts import Facts


@click.command(epilog="Example: harnessgen review 7 --conversation")
@click.argument("name", required=False, metavar="[NAME|ID]")
@click.option("--conversation", is_flag=True, help="With an id: what its agent said and ran.")
@click.option("--plain", is_flag=True, help="Print text, on a terminal too.")
@json_option
def review(name: str | None, conversation: bool, plain: bool) -> None:
    """Show the tasks that await your verdict, or all of one."""
    from ..controller.views import reviewing, task_json
    from . import review_text

    paths = Paths.from_environment()
    facts = _facts(paths)
    names = {*facts.applied.config.harnesses, *facts.applied.config.profiles, *facts.applied.retired}
    if name is not None and name.isdecimal() and name not in names:
        _review_one(paths, facts, name, conversation=conversation)
        return
    if conversation:
        raise click.UsageError("--conversation needs the id of a task")
    if name is not None and name not in names:
        known(name, names.union(*((task.assignee, task.profile) for task in reviewing.history(paths, facts))) - {""})
    if wants_json():
        print_json([task_json.reviewed_as_json(each, facts.zone) for each in reviewing.awaiting(paths, facts, name)])
    elif not plain and sys.stdin.isatty() and sys.stdout.isatty() and not machine.inside_a_harness():
        from . import review_screen

        review_screen.run(name)
    else:
        review_text.print_list(reviewing.overview(paths, facts, name), is_all=name is None)


def _review_one(paths: Paths, facts: "Facts", id: str, *, conversation: bool) -> None:
    from ..controller.views import reviewing, task_json
    from ..controller.views.conversation import entries_of
    from . import review_text
    from .conversation import entry_as_json, entry_as_text

    (found,) = reviewing.of(paths, facts, [reviewing.find(paths, facts, id)])
    entries = entries_of(facts, found.task) if conversation else []
    entries = [entry._replace(text=found.mask(entry.text), tool=found.mask(entry.tool)) for entry in entries]
    if wants_json():
        more = {"conversation": [entry_as_json(entry, facts.zone) for entry in entries]} if conversation else {}
        print_json(task_json.reviewed_as_json(found, facts.zone) | {"diff": reviewing.diff_of(found)} | more)
    else:
        said = [entry_as_text(entry, facts.zone) for entry in entries] if conversation else None
        review_text.print_one(found, reviewing.diff_of(found), said)


@click.command(epilog="Example: harnessgen accept 7 8")
@click.argument("ids", nargs=-1, metavar="ID...")
@click.option("--all", "everything", is_flag=True, help="Every task that is done.")
@json_option
def accept(ids: Sequence[str], everything: bool) -> None:
    """Put the commits of tasks on the branch that you have out."""
    from ..controller.commands import verdicts

    if bool(ids) == everything:
        raise click.UsageError("give the ids of one or more tasks, or --all")
    paths = Paths.from_environment()
    facts = _facts(paths)
    if everything:
        _tell(paths, facts, *verdicts.accept_all(paths, facts))
    else:
        _tell(paths, facts, ids, verdicts.accept(paths, facts, ids))


@click.command(epilog="Example: harnessgen reject 7")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@json_option
def reject(ids: Sequence[str]) -> None:
    """Take tasks off the landing branch, or dismiss failed ones."""
    from ..controller.commands import verdicts

    paths = Paths.from_environment()
    facts = _facts(paths)
    _tell(paths, facts, ids, verdicts.reject(paths, facts, ids))


@click.command(epilog="Example: harnessgen retry 7 'Keep the old flag working'")
@click.argument("id")
@click.argument("words", nargs=-1, metavar="[TEXT]")
@json_option
def retry(id: str, words: Sequence[str]) -> None:
    """Queue a task again, on its own branch and with your note."""
    from ..controller.commands import verdicts
    from ..controller.views import reviewing, task_json
    from .control import run_as_operator

    machine.require_operator("retry a task")

    async def act(operator: "Operator") -> None:
        told = await verdicts.retry(operator, await operator.facts(), id, " ".join(words))
        if wants_json():
            facts = await operator.facts()
            print_json(task_json.all_as_json([reviewing.find(operator.ticker.paths, facts, id)], facts)[0])
        else:
            say(" ".join([*told, "`harnessgen tasks` shows how far it is."]))
        for problem in operator.problems.values():
            warn(problem)

    run_as_operator(act)


def _facts(paths: Paths) -> "Facts":
    from ..controller.facts.gathering import Gatherer

    gathered = Gatherer(paths).read_files()
    if gathered.unreadable:
        raise gathered.unreadable
    return gathered.facts


def _tell(paths: Paths, facts: "Facts", ids: Iterable[int | str], told: Sequence[str]) -> None:
    from ..controller.views import reviewing, task_json

    if wants_json():
        found = {task.id: task for task in (reviewing.find(paths, facts, id) for id in ids)}
        print_json(task_json.all_as_json(found.values(), facts))
        return
    for line in told:
        say(line)
    left = len(reviewing.awaiting(paths, facts))
    still = "1 task still awaits" if left == 1 else f"{left:,} tasks still await"
    say(f"{still} a verdict: harnessgen review" if left else "Nothing awaits a verdict.")
