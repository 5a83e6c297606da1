"""`tasks` and `done`."""

import shutil
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

import click

from ..controller.base import machine
from ..controller.base.moments import rfc3339
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.base.text import gist
from ..controller.base.values import replace
from ..controller.model.tasks import Stage, Task, profile_of, shared_queue
from ..controller.model.work import Done
from .arguments import queue_named, speaker
from .output import Coloured, complain, json_option, print_json, print_table, say, table_width, wants_json

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator
    from ..controller.loop.tick import Outcome
    from ..controller.model.facts import Facts
    from ..controller.views.surveying import Survey

COLOURS = {"running": "green", "blocked": "yellow", "unchanged": "yellow", "failed": "red"}
LEAST_TEXT = 20  # columns
# The options that go with each way to use the command.
OPTIONS = {
    "": ("--all", "--profile"),
    "--cancel": ("--all", "--profile"),
    "--move": ("--to", "--to-profile"),
    "--first": (),
    "--edit": ("--file", "--check"),
}
Change = Callable[["Operator", "Facts", Sequence[Task]], Awaitable[tuple[Sequence[Task], "Outcome"]]]


@click.command(epilog="Example: harnessgen tasks --move 7 8 --to night")
@click.argument("names", nargs=-1, metavar="[NAME | ID...]")
@click.option("--all", "everything", is_flag=True, help="Those that have ended too. With --cancel: all that wait.")
@click.option("--profile", metavar="PROFILE", help="Those of the queue that its agents share.")
@click.option("--cancel", is_flag=True, help="Take back the tasks whose ids follow.")
@click.option("--first", is_flag=True, help="Put the tasks whose ids follow at the front.")
@click.option("--move", is_flag=True, help="Give the tasks whose ids follow to another queue.")
@click.option("--to", metavar="NAME", help="With --move: the harness.")
@click.option("--to-profile", metavar="PROFILE", help="With --move: the profile.")
@click.option("--edit", is_flag=True, help="Change the task whose id follows: to the text after that, or in an editor.")
@click.option("--file", metavar="FILE", help="With --edit: read the text from a file; - is standard input.")
@click.option("--check", metavar="COMMAND", help="With --edit: its check; '' removes it.")
@json_option
def tasks(
    *,
    names: Sequence[str],
    everything: bool,
    profile: str | None,
    cancel: bool,
    first: bool,
    move: bool,
    to: str | None,
    to_profile: str | None,
    edit: bool,
    file: str | None,
    check: str | None,
) -> None:
    """List the tasks that wait or run, or change those that wait."""
    verb = _verb_given()
    if not verb:
        _list(names, profile, everything=everything)
        return
    if profile is not None and not everything:
        raise click.UsageError("--cancel --profile needs --all")
    if not names and not everything:
        raise click.UsageError(f"give the id of a task after {verb}" + ", or --all" * cancel)
    machine.require_operator("take a task back" if cancel else "change a task")
    if cancel and everything:
        _cancel_all(names, profile)
    elif cancel:
        _cancel(names)
    elif first:
        _put_first(names)
    elif move:
        _move(names, to, to_profile)
    elif edit:
        _edit(names[0], names[1:], file, check)


def _verb_given() -> str:
    context = click.get_current_context()
    given = [
        each.opts[0] for each in context.command.params if context.params.get(each.name or "") not in (None, False)
    ]
    verb = next((each for each in given if each in OPTIONS), "")
    for option in given:
        if option.startswith("--") and option not in (verb, *OPTIONS[verb]):
            needed = next((each for each, options in OPTIONS.items() if option in options), "")
            raise click.UsageError(f"{option} does not go with {verb}" if verb else f"{option} needs {needed}")
    return verb


def _queues_named(facts: "Facts", names: Sequence[str], profile: str | None) -> list[str]:
    """One that has left the config can be named for as long as it has tasks."""
    config, holders = facts.applied.config, {task.holder for task in facts.state.tasks}
    harnesses = {*config.harnesses, *facts.applied.retired, *(each for each in holders if profile_of(each) is None)}
    profiles = {*config.profiles, *filter(None, map(profile_of, holders))}
    shared = [] if profile is None else [shared_queue(known(profile, profiles, "profile"))]
    return [*(known(name, harnesses) for name in names), *shared]


def _list(names: Sequence[str], profile: str | None, *, everything: bool) -> None:
    from ..controller.views import reviewing, task_json
    from ..controller.views import tasks as view
    from .showing import warned_survey

    seen, paths = warned_survey(), Paths.from_environment()
    facts = seen.facts  # as saved: a task that a tick would take now has not been taken yet
    queues, found = _queues_named(facts, names, profile), view.all_open(paths, facts)
    if everything:
        found = sorted(
            {task.id: task for task in (*found, *reviewing.history(paths, facts))}.values(), key=lambda t: t.id
        )
    found = [task for task in found if not queues or view.concerns(facts, task, queues)]
    if wants_json():
        print_json(task_json.all_as_json(found, facts))
    elif not found:
        say("No task has been sent." if everything else "No task waits or runs.")
    else:
        print_tasks(seen, found)


def print_tasks(seen: "Survey", found: Sequence[Task]) -> None:
    from ..controller.views.tasks import all_masked

    _print(all_masked(found, seen.facts))
    _say_what_they_wait_for(seen, [task for task in found if not task.is_over])


def _print(found: Sequence[Task]) -> None:
    rows: list[list[str | Coloured]] = [["ID", "HARNESS", "STATE"]]
    for task in found:
        holder = task.assignee or f"profile {task.profile}"
        rows.append([str(task.id), holder, Coloured(task.state, COLOURS.get(task.state))])
    width = max(LEAST_TEXT, shutil.get_terminal_size().columns - table_width(rows))
    table, waiting = [[*rows[0], "TASK"]], {task.id for task in found if not task.is_over}
    for row, task in zip(rows[1:], found, strict=True):
        text = task.text.partition("\n")[0] if task.item else task.text  # the rest is the same for a whole backlog
        table.append([*row, _short(text or "(its file is damaged)", width)])
        asks = f"waits for ask {', '.join(task.asks)}" if task.asks else ""
        earlier = ", ".join(str(id) for id in task.after if id in waiting and task.stage is Stage.QUEUED)
        last_words = task.summary if task.stage is Stage.UNCHANGED else ""
        if note := asks or last_words or task.detail or (earlier and f"after task {earlier}") or task.summary:
            table.append(["", "", "", _short(f"↳ {note}", width)])
    print_table(table)


def _short(text: str, width: int) -> str:
    return gist(text[: 10 * width], width)


def _say_what_they_wait_for(seen: "Survey", waiting: Sequence[Task]) -> None:
    from ..controller.rules.tasks.arranging import has_left
    from ..controller.rules.work import stuck_work
    from ..controller.views import tasks as view
    from ..controller.views.status import attention_of

    for holder in dict.fromkeys(task.holder for task in waiting):
        name, takers = view.spoken(holder), view.soonest_first(seen.plan, holder)
        if not takers:
            ids = " ".join(str(task.id) for task in waiting if task.holder == holder)
            ids, profile = ids if len(ids) < 30 else "ID…", profile_of(holder)
            fate = "has left the config" if has_left(seen.facts, holder) else "has no agent with a worktree"
            ways = f"`harnessgen tasks --move {ids} --to NAME` or `harnessgen tasks --cancel {ids}`"
            say(f"{'The profile ' + profile if profile else name} {fate}, so its tasks need you: {ways}.")
        elif needs := attention_of(takers[0].case):
            say(f"{takers[0].case.name} needs you: {needs}.")
        elif reason := stuck_work.obstacle(takers[0].case, takers[0].holds):
            say(f"The tasks of {name} go on {reason}.")


def _change(typed_ids: Sequence[str], change: Change, told: Callable[[Task, "Outcome"], str]) -> None:
    """Makes a change to the tasks, and says of each what has become of it."""
    from ..controller.commands.giving_work import task_numbered
    from ..controller.views import task_json
    from ..controller.views import tasks as view
    from .control import run_as_operator

    async def act(operator: "Operator") -> None:
        facts, paths = await operator.facts(), operator.ticker.paths
        chosen = {task.id: task for task in (task_numbered(paths, facts, typed) for typed in typed_ids)}
        changed, outcome = await change(operator, facts, list(chosen.values()))
        facts = replace(outcome.facts, state=outcome.plan.state)
        changed = [view.find_any(paths, facts, task.id) or task for task in changed]
        if wants_json():
            print_json(task_json.all_as_json(changed, facts))
        else:
            for line in [told(task, outcome) for task in changed] or ["No task waits."]:
                say(line)
        for problem in operator.problems.values():
            complain(problem)
        if operator.problems:
            raise click.exceptions.Exit(1)

    run_as_operator(act)


def _state(task: Task, _: "Outcome") -> str:
    from ..controller.views.tasks import spoken

    return f"Task {task.id} of {spoken(task.holder)}: {task.state}."


def _prospect(task: Task, outcome: "Outcome") -> str:
    from ..controller.views.tasks import prospect, spoken

    return f"Task {task.id} of {spoken(task.holder)} {prospect(outcome.plan, task)}."


def _cancel(ids: Sequence[str]) -> None:
    from ..controller.commands import changing_queues

    async def change(operator: "Operator", facts: "Facts", chosen: Sequence[Task]) -> tuple[Sequence[Task], "Outcome"]:
        return chosen, await changing_queues.cancel(operator, facts, chosen)

    _change(ids, change, _state)


def _cancel_all(names: Sequence[str], profile: str | None) -> None:
    from ..controller.commands import changing_queues
    from ..controller.views.tasks import concerns

    going_on = list[Task]()

    async def change(operator: "Operator", facts: "Facts", _: Sequence[Task]) -> tuple[Sequence[Task], "Outcome"]:
        queues = _queues_named(facts, names, profile)
        cancelled, outcome = await changing_queues.cancel_all(operator, queues)
        left = (task for task in outcome.plan.state.tasks if not task.is_over)
        going_on.extend(task for task in left if not queues or concerns(facts, task, queues))
        return cancelled, outcome

    _change((), change, _state)
    if going_on and not wants_json():
        ids = " ".join(str(task.id) for task in going_on)
        say(f"What has begun, or is in a shared queue, stays. `harnessgen tasks --cancel {ids}` takes that back too.")


def _put_first(ids: Sequence[str]) -> None:
    from ..controller.commands import changing_queues

    async def change(operator: "Operator", _: "Facts", chosen: Sequence[Task]) -> tuple[Sequence[Task], "Outcome"]:
        return chosen, await changing_queues.put_first(operator, chosen)

    _change(ids, change, _prospect)


def _move(ids: Sequence[str], name: str | None, profile: str | None) -> None:
    from ..controller.commands import changing_queues

    if (name is None) == (profile is None):
        raise click.UsageError("--move needs either --to NAME or --to-profile PROFILE")

    async def change(operator: "Operator", facts: "Facts", chosen: Sequence[Task]) -> tuple[Sequence[Task], "Outcome"]:
        return chosen, await changing_queues.move(operator, facts, chosen, queue_named(facts, name, profile))

    _change(ids, change, _prospect)


def _edit(id: str, words: Sequence[str], file: str | None, check: str | None) -> None:
    from ..controller.commands import changing_queues, task_text
    from ..controller.rules.tasks import arranging
    from .editor import editing

    if words and file is not None:
        raise click.UsageError("give either the new text or --file")
    text = task_text.check(task_text.given(words, file)[0], "the task") if words or file is not None else None
    check = check and task_text.check(check, "the check")

    async def change(operator: "Operator", facts: "Facts", chosen: Sequence[Task]) -> tuple[Sequence[Task], "Outcome"]:
        (task,) = chosen
        arranging.refuse_if_begun(facts, task)
        if text is not None or check is not None:
            return chosen, await changing_queues.edit(operator, task, text, check)
        with editing(task.text) as edited:
            return chosen, await changing_queues.edit(operator, task, edited, None)

    _change([id], change, lambda task, outcome: f"Saved. {_prospect(task, outcome)}")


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
