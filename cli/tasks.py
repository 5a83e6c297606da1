"""`tasks` and `done`."""

import shutil
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ..controller.base import machine
from ..controller.base.moments import rfc3339
from ..controller.base.paths import Paths
from ..controller.base.text import gist
from ..controller.model.tasks import Task
from ..controller.model.work import Done
from .arguments import known, speaker
from .output import Coloured, json_option, print_json, print_table, say, wants_json

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator

COLOURS = {"running": "green", "blocked": "yellow", "failed": "red"}
LEAST_TEXT = 20  # columns


@click.command(epilog="Example: harnessgen tasks --cancel 7 8")
@click.argument("names", nargs=-1, metavar="[NAME]")
@click.option("--all", "everything", is_flag=True, help="Those that have ended too.")
@click.option("--cancel", is_flag=True, help="Take back the tasks whose ids follow.")
@json_option
def tasks(names: Sequence[str], everything: bool, cancel: bool) -> None:
    """List the tasks that wait or run, or take some back."""
    if cancel:
        _cancel(names)
        return
    from ..controller.rules.work import stuck_work
    from ..controller.views import task_json
    from ..controller.views import tasks as view
    from ..controller.views.status import attention_of
    from .showing import warned_survey

    seen, paths, found = warned_survey(), Paths.from_environment(), list[Task]()
    decisions = [seen.plan.decisions[known(name, seen.rows)] for name in dict.fromkeys(names or seen.rows)]
    for decision in decisions:
        # As saved: a task that a tick would take now has not been taken yet.
        saved = seen.facts.state
        found += view.open_tasks(paths, decision.case.name, saved)
        found += view.ended_tasks(paths, decision.case.name, saved) if everything else ()
    found = sorted({task.id: task for task in found}.values(), key=lambda task: task.id)
    if wants_json():
        print_json(task_json.all_as_json(found, seen.facts))
        return
    if not found:
        say("No task has been sent." if everything else "No task waits or runs.")
        return
    _print(found)
    waiting = {task.assignee for task in found if not task.ended_at}
    for case, holds in ((each.case, each.holds) for each in decisions if each.case.name in waiting):
        if needs := attention_of(case):
            say(f"{case.name} needs you: {needs}.")
        elif reason := stuck_work.obstacle(case, holds):
            say(f"The tasks of {case.name} go on {reason}.")


def _print(found: Sequence[Task]) -> None:
    rows: list[list[str | Coloured]] = [["ID", "HARNESS", "STATE", "TASK"]]
    used = len(str(found[-1].id)) + max(len("HARNESS"), *(len(task.assignee) for task in found)) + 17
    width = max(LEAST_TEXT, shutil.get_terminal_size().columns - used)
    for task in found:
        asks = f"waits for ask {', '.join(task.asks)}" if task.asks else ""
        state = Coloured(task.state, COLOURS.get(task.state))
        rows.append([str(task.id), task.assignee, state, _short(task.text or "(its file is damaged)", width)])
        if note := asks or task.detail or task.summary:
            rows.append(["", "", "", _short(f"↳ {note}", width)])
    print_table(rows)


def _short(text: str, width: int) -> str:
    return gist(text[: 10 * width], width)


def _cancel(ids: Sequence[str]) -> None:
    from ..controller.commands import giving_work
    from ..controller.views import task_json
    from .control import run_as_operator

    if not ids:
        raise click.UsageError("give the ids of the tasks to take back")
    machine.require_operator("take a task back")

    async def act(operator: "Operator") -> None:
        facts = await operator.facts()
        ended = await giving_work.cancel(operator, facts, ids)
        if wants_json():
            print_json(task_json.all_as_json(ended, facts))
        else:
            for task in ended:
                say(f"Task {task.id} of {task.assignee}: {task.state}.")

    run_as_operator(act)


@click.command(epilog="Example: harnessgen done 'TODO.md is empty'")
@click.argument("words", nargs=-1, metavar="[SUMMARY]")
@click.option("--failed", is_flag=True, help="The task cannot be done, for the reason that follows.")
@click.option("--harness", "name", metavar="NAME", help="Whose work is done, outside a harness.")
@json_option
def done(words: Sequence[str], failed: bool, name: str | None) -> None:
    """For an agent: say that its task is done, or end its idle prompts."""
    from ..controller.facts.masking import fit_to_tell
    from ..controller.facts.transcripts import MAX_SUMMARY
    from ..controller.store import asks_file

    if failed and not "".join(words).strip():
        raise click.UsageError("say why, as in: harnessgen done --failed 'The API that it needs is gone'")
    paths = Paths.from_environment()
    harness = speaker(paths, name, "speak")
    note = Done(at=machine.now(), summary=fit_to_tell(harness, " ".join(words), MAX_SUMMARY), failed=failed)
    asks_file.write_done(paths, harness.name, note)
    if wants_json():
        print_json({"harness": harness.name, "at": rfc3339(note.at), "summary": note.summary or None, "failed": failed})
    else:
        meaning = "that task fails" if failed else "this speaks of that task alone"
        until = "until the next `harnessgen send` or `harnessgen start`"
        say(f"Noted. In a task, {meaning}. Outside one, {harness.name} gets no idle prompt {until}.")
