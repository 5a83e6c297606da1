"""`send --timeout`, `--max-cost` and `--model`, which go for one task."""

import json
from datetime import datetime, timedelta

from ...base.errors import Refusal
from ...base.values import replace
from ...model.phases import Phase
from ...model.task_time import seconds_left
from ...model.tasks import Span, Task
from ..case import Case
from ..tasks import deliveries, queue, readiness
from . import task_costs, unknowns

CLOCK_JITTER = timedelta(seconds=5)
FURTHEST_LOOK = timedelta(days=366).total_seconds()  # a timeout may be longer than the calendar


def passed(case: Case) -> str:
    """The limit that the task in hand has passed, in words; empty if none."""
    task = case.tasks.in_hand
    return "" if task is None or tells_its_cost_at_exit(case) else _passed(case, task)


def tells_its_cost_at_exit(case: Case) -> bool:
    """Whether to stop its run first, and fail its task only then: one that has ended gains no dollars."""
    task, is_up = case.tasks.in_hand, case.harness.one_shot and case.phase in (Phase.RUNNING, Phase.STOPPING)
    return bool(is_up and task and task.spent.awaits_a_record and case.record.budgets.run_spending.task == task.id)


def _passed(case: Case, task: Task) -> str:
    left = seconds_left(task, case.now)
    if task.timeout is not None and left is not None and left <= 0:
        return f"it ran out of time, with --timeout {_as_typed(task.timeout)}"
    if task.max_cost_usd is None:
        return ""
    spent, limit = task.spent, f"with --max-cost {task.max_cost_usd:.12g}"
    if spent.dollars >= task.max_cost_usd:
        return f"it spent ${spent.dollars:,.2f}, {limit}"
    is_silent = spent.awaits_a_record and unknowns.has_no_status_line(case)
    why = spent.unknown or (task_costs.UNRECORDED if is_silent else "")
    return f"its cost is unknown, {limit}, as {why}" if why else ""


def _as_typed(seconds: float) -> str:
    (hours, minutes), rest = divmod(seconds // 60, 60), seconds % 60
    return "".join(f"{count:.12g}{unit}" for count, unit in ((hours, "h"), (minutes, "m"), (rest, "s")) if count)


def next_look(case: Case) -> datetime | None:
    """When the timeout of the task in hand falls, if its time is running."""
    task = case.tasks.in_hand
    left = seconds_left(task, case.now) if task and _open_span(task) else None
    return None if left is None else case.now + timedelta(seconds=min(left, FURTHEST_LOOK))


def _open_span(task: Task) -> Span | None:
    return task.spans[-1] if task.spans and task.spans[-1].until is None else None


def review(case: Case) -> Case:
    task = case.tasks.in_hand
    return _review_time(_review_model(_review_run(case, task), task), task) if task else case


def _review_run(case: Case, task: Task) -> Case:
    """Notes the limit for a one-shot's run, whose end is judged after its task has failed."""
    run = case.record.budgets.run_spending
    return case.change_budgets(run_spending=replace(run, passed=_passed(case, task))) if run.task == task.id else case


def _review_model(case: Case, task: Task) -> Case:
    stays = task.model and case.agent and case.agent.conversation_keeps_model and not case.harness.one_shot
    return queue.change(case, anew=True) if stays else case


def _review_time(case: Case, task: Task) -> Case:
    """Keeps a power cut from using up a task's time, and a clock that is set back from putting off its end."""
    if (span := _open_span(task)) is None:
        return case
    if case.facts.boot != case.facts.state.boot and case.record.launch and case.name not in case.facts.running:
        last_seen = readiness.transcript_of(case).at or span.since
        return queue.put(case, deliveries.with_span_closed(task, min(last_seen, case.now)))
    if span.since > case.now + CLOCK_JITTER:
        return queue.put(case, replace(task, spans=(*task.spans[:-1], Span(since=case.now))))
    return case


def refuse_if_unkept(case: Case, task: Task) -> None:
    """Raises Refusal if the harness could not keep to what the task is sent with."""
    harness, agent = case.harness, case.agent
    if task.model and agent is None:
        raise Refusal(f"--model cannot be kept, as {case.name} runs no agent", hint="send it without --model")
    if task.max_cost_usd is None:
        return
    problem = "--max-cost cannot be kept, as"
    if agent is None:
        raise Refusal(f"{problem} a {harness.adapter} harness records no cost", hint="use --timeout")
    if agent.records_off_option in harness.args:
        problem += f" with {agent.records_off_option} {case.name} keeps no record of what it spends"
        raise Refusal(problem, hint="remove that from its args, or use --timeout")
    model = task.model or harness.model
    if agent.lacks_prices(model, case.facts.applied.config.budget):
        hint = f"give its model's prices under [budget.prices.{json.dumps(model or 'MODEL')}]"
        raise Refusal(f"{problem} a {harness.adapter} harness records tokens and no dollars", hint=hint)
