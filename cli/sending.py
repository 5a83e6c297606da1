"""`harnessgen send`."""

import math
import re
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.values import replace
from ..controller.commands import task_text
from ..controller.model.tasks import Stage, Task, title_of
from .arguments import Duration, queue_named
from .control import run_as_operator
from .output import Progress, complain, json_option, print_json, say, wants_json, warn

if TYPE_CHECKING:
    from ..controller.base.paths import Paths
    from ..controller.commands.backlog import Backlog
    from ..controller.commands.operating import Operator
    from ..controller.facts.masking import Mask
    from ..controller.loop.tick import Outcome
    from ..controller.model.facts import Facts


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
    from ..controller.commands import backlog, giving_work, queues, sent_items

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
    listed = backlog.read(text, source) if each else None
    common = Task(
        id=0,
        assignee=name or "",
        profile=profile or "",
        queued_at=machine.now(),
        text="" if each else task_text.check(text, "the task"),
        new=new,
        check="" if check is None else task_text.check(check, "the check"),
        first=first,
        timeout=timeout.total_seconds() if timeout else None,
        max_cost_usd=max_cost,
        model=model or "",
    )

    sent = list[Task]()

    async def act(operator: "Operator") -> None:
        facts, paths = await operator.facts(), operator.ticker.paths
        queue = queue_named(facts, name, profile)
        if profile and words and words[0] in facts.applied.config.harnesses and " " in "".join(words[1:]):
            raise click.UsageError(f"give either {words[0]} or --profile")
        earlier = tuple(dict.fromkeys(giving_work.task_numbered(paths, facts, typed).id for typed in after))
        queues.refuse_if_unfit(paths, facts, queue, [common], machine.now())
        drafts = [replace(common, after=earlier)]
        # Held until they are saved, or two that send one file at once would both find its items new.
        with sent_items.alone(paths) if listed else nullcontext():
            if listed:
                drafts = _drafts_of(listed, drafts[0], paths, facts, file=file, source=source, chained=chain)
            if dry_run or not drafts:
                _show_unsent(drafts, facts, each=each)
                return
            sent.extend(giving_work.save(operator, queue, drafts, chained=chain))
        if each and not wants_json():
            _print_titles(sent, facts)
        if first and len(sent) > 1:
            await giving_work.keep_in_order(operator, sent)
        await _follow(operator, sent, await giving_work.set_going(operator, facts, queue), each=each, wait=wait)

    try:
        run_as_operator(act)
    except KeyboardInterrupt:
        saved = sent and f"{_saved(sent)}; `harnessgen tasks` shows what has become of {'them' if sent[1:] else 'it'}"
        complain(f"interrupted. {saved or 'No task was saved'}.")
        raise click.exceptions.Exit(1) from None


def _drafts_of(
    listed: "Backlog", common: Task, paths: "Paths", facts: "Facts", *, file: str | None, source: str, chained: bool
) -> list[Task]:
    """A task for each item that has none yet. Names all else that the file holds."""
    from ..controller.commands import sent_items
    from ..controller.views.tasks import mask_of

    mask, drafts, behind = mask_of(facts, common.queue), list[Task](), tuple[int, ...]()
    tell = complain if wants_json() else say
    for first, last, why, text in listed.left_out:
        lines = f"line {first}" if first == last else f"lines {first}-{last}"
        tell(f"Left out {lines} ({_title(why, mask)}): {_title(text, mask)}")
    if listed.ticked:
        tell(f"Left out {listed.ticked} ticked item{'s' * (listed.ticked > 1)}.")
    if not listed.items:
        raise Refusal(f"{source} has no open item", hint="start each task with `- [ ] `, or leave out --each")
    origin, unfinished = sent_items.source_of(file), sent_items.unfinished(paths, facts, common.queue)
    for item in listed.items:
        mark = origin.mark(item)
        if known := next((task for task in unfinished if sent_items.is_same(task.item, mark)), None):
            where = f"is {known.state} and awaits review" if known.is_over else f"is {known.state}"
            tell(f"Skipped line {item.line}, as task {known.id} {where}: {_title(item.text, mask)}")
            behind = (known.id,) if chained else ()
        else:
            text = task_text.check(item.as_task(origin.name), f"the item on line {item.line} of {source}")
            drafts.append(replace(common, text=text, item=mark, after=tuple(dict.fromkeys((*common.after, *behind)))))
            behind = ()
    return drafts


def _title(text: str, mask: "Mask") -> str:
    return title_of(mask(text.lstrip().partition("\n")[0]))


def _print_titles(tasks: Sequence[Task], facts: "Facts") -> None:
    from ..controller.views.tasks import mask_of

    mask, width = mask_of(facts, tasks[0].queue), len(str(tasks[-1].id))
    for task in tasks:
        say(f"{task.id or '-':>{width}}  {_title(task.text, mask)}")


def _show_unsent(drafts: Sequence[Task], facts: "Facts", *, each: bool) -> None:
    from ..controller.views import task_json, tasks

    if wants_json():
        listed = [fields | {"id": None} for fields in task_json.all_as_json(drafts, facts)]
        print_json(listed if each else listed[0])
    elif drafts:
        _print_titles(drafts, facts)
        say(f"{len(drafts):,} task{'s' * (len(drafts) > 1)} would be saved for {tasks.spoken(drafts[0].queue)}.")
    else:
        say("Every open item has a task already, so nothing was sent.")


async def _follow(operator: "Operator", sent: Sequence[Task], outcome: "Outcome", *, each: bool, wait: bool) -> None:
    """Says when the tasks begin and, with `wait`, how they ended."""
    from ..controller.commands import giving_work
    from ..controller.systemd.health import controller_health
    from ..controller.views import task_json, tasks
    from ..controller.views.doctor import rehearsed

    facts, found, progress = replace(outcome.facts, state=outcome.plan.state), list[Task](), Progress()
    if not wants_json():
        say(f"{_saved(sent)}. {'It' if len(sent) == 1 else 'The first'} {tasks.prospect(outcome.plan, sent[0])}.")
    if not controller_health().ticking:
        warn("the controller is not working, so tasks do not follow one another; run `harnessgen doctor`")
    cases = (each.case for each in outcome.plan.decisions.values())
    takers = (case for case in cases if sent[0].queue in facts.applied.queues_of(case.harness))
    for finding in rehearsed.findings(operator.ticker.paths, takers):
        warn(f"{finding.harness}: {finding.detail}; {finding.hint}")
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
