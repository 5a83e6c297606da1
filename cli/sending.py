"""`harnessgen send`."""

import math
import re
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

import click

from ..controller.base import machine
from ..controller.base.values import replace
from ..controller.commands import task_text
from ..controller.model.tasks import Stage, Task, shared_queue
from .arguments import Duration, known
from .control import run_as_operator
from .output import Progress, complain, json_option, print_json, say, wants_json, warn

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator
    from ..controller.loop.tick import Outcome


@click.command(epilog="Example: harnessgen send app --file tonight.md --each --check 'make test'")
@click.argument("name", required=False, metavar="NAME")
@click.argument("words", nargs=-1, metavar="[TEXT]")
@click.option("--profile", metavar="PROFILE", help="To the queue that its agents share, in place of NAME.")
@click.option("--file", metavar="FILE", help="Read the text from a file; - is standard input.")
@click.option("--each", is_flag=True, help="Make a task of each open item of a Markdown backlog.")
@click.option("--chain", is_flag=True, help="With --each: each task waits until the one before has landed.")
@click.option("--after", multiple=True, metavar="ID", help="Wait until that task has landed. May be repeated.")
@click.option("--first", is_flag=True, help="At the front of the queue.")
@click.option("--new", is_flag=True, help="In a fresh conversation.")
@click.option("--check", metavar="COMMAND", help="A shell command that exits 0 when the task is done.")
@click.option("--timeout", type=Duration(), help="Fail the task once it has been worked on for this long.")
@click.option("--max-cost", type=float, metavar="USD", help="Fail the task once it has cost this much.")
@click.option("--model", metavar="MODEL", help="The model for this task.")
@click.option("--dry-run", is_flag=True, help="Only print what would be sent.")
@click.option("--wait", is_flag=True, help="Return when it has ended; exit 0 only if it is done.")
@json_option
def send(
    *,
    name: str | None,
    words: Sequence[str],
    profile: str | None,
    file: str | None,
    each: bool,
    chain: bool,
    after: Sequence[str],
    first: bool,
    new: bool,
    check: str | None,
    timeout: timedelta | None,
    max_cost: float | None,
    model: str | None,
    dry_run: bool,
    wait: bool,
) -> None:
    """Give an agent a task."""
    from ..controller.commands import giving_work, queues

    if profile is not None and name is not None:
        words = (name, *words)
        name = None
    if name is None and profile is None:
        raise click.UsageError("name a harness, or give --profile")
    if bool(words) == (file is not None):
        raise click.UsageError("give either the task's text or --file" + ", and no NAME" * (profile is not None))
    if chain and not each:
        raise click.UsageError("--chain needs --each; for one task, use --after ID")
    if max_cost is not None and not 0 < max_cost < math.inf:
        raise click.BadParameter("give a number of dollars above 0, such as 2.50", param_hint="--max-cost")
    if model is not None and not (model.isprintable() and re.fullmatch(r"[^\s-]\S{0,199}", model)):
        raise click.BadParameter(f"{model[:100]!r} is not the name of a model", param_hint="--model")
    machine.require_operator("send a task")
    text, source = task_text.given(words, file)
    texts = [task_text.check(item, "the task") for item in (task_text.items_of(text, source) if each else [text])]
    common = Task(
        id=0,
        assignee=name or "",
        profile=profile or "",
        queued_at=machine.now(),
        new=new,
        check="" if check is None else task_text.check(check, "the check"),
        first=first,
        timeout=timeout.total_seconds() if timeout else None,
        max_cost_usd=max_cost,
        model=model or "",
    )

    async def act(operator: "Operator") -> None:
        facts, paths = await operator.facts(), operator.ticker.paths
        config = facts.applied.config
        if profile is None:
            queue = known(name or "", config.harnesses)
        else:
            queue = shared_queue(known(profile, config.profiles, "profile"))
            if len(words) > 1 and words[0] in config.harnesses and not all(word.split() == [word] for word in words):
                raise click.UsageError(f"give either {words[0]} or --profile")
        earlier = tuple(dict.fromkeys(giving_work.task_numbered(paths, facts, typed).id for typed in after))
        queues.refuse_if_unfit(paths, facts, queue, [common], machine.now())
        drafts = [replace(common, text=text, after=earlier) for text in texts]
        if dry_run:
            for draft in drafts:
                say(draft.text.partition("\n")[0])
            return
        sent = giving_work.save(operator, queue, drafts, chained=chain)
        await _follow(operator, sent, await giving_work.set_going(operator, facts, queue), each=each, wait=wait)

    run_as_operator(act)


async def _follow(operator: "Operator", sent: Sequence[Task], outcome: "Outcome", *, each: bool, wait: bool) -> None:
    """Says when the tasks begin and, with `wait`, how they ended."""
    from ..controller.commands import giving_work
    from ..controller.systemd.health import controller_health
    from ..controller.views import task_json, tasks

    facts, found, progress = replace(outcome.facts, state=outcome.plan.state), list[Task](), Progress()
    if not wants_json():
        say(f"{_saved(sent)}. {'It' if len(sent) == 1 else 'The first'} {tasks.prospect(outcome.plan, sent[0])}.")
    if not controller_health().ticking:
        warn("the controller is not working, so tasks do not follow one another; run `harnessgen doctor`")
    for task in sent:
        if wait:
            try:
                task, obstacle = await giving_work.wait(operator, task.id, partial(progress.show, [f"task {task.id}"]))
            finally:
                progress.show(())
            _tell_outcome(task, obstacle)
        found.append(task if wait else tasks.find_any(operator.ticker.paths, facts, task.id) or task)
    if wants_json():
        listed = task_json.all_as_json(found, facts)
        print_json(listed if each else listed[0])
    for problem in operator.problems.values():
        complain(problem)
    if operator.problems or (wait and any(task.stage is not Stage.DONE for task in found)):
        raise click.exceptions.Exit(1)


def _saved(sent: Sequence[Task]) -> str:
    from ..controller.views.tasks import spoken

    which = f"Task {sent[0].id} is" if len(sent) == 1 else f"Tasks {sent[0].id} to {sent[-1].id} are"
    return f"{which} saved for {spoken(sent[0].queue)}"


def _tell_outcome(task: Task, obstacle: str) -> None:
    if obstacle:
        complain(f"task {task.id} is {task.state}, and needs you: {obstacle}")
    elif not wants_json():
        detail = f" ({task.detail})" if task.detail else ""
        say(f"Task {task.id}: {task.state}{detail}. {task.summary}".rstrip())
