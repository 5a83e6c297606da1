"""What a task has cost: each rise in a tally while it is in hand."""

from ...base.values import replace
from ...model.spending import NO_MODEL, Count, Tally, TaskSpending
from ...model.tasks import Stage, Task
from ..case import Case
from ..tasks import queue, readiness

UNRECORDED = "its agent has answered and recorded no cost"


def charge(case: Case, before: Tally, after: Tally, count: Count) -> Case:
    task = case.tasks.in_hand
    if task is None or not _has_reached_its_agent(case, task):
        return case
    unpriced = [model for model, tokens in after.to_price.items() if tokens != before.to_price.get(model)]
    has_new_tokens, has_new_record = after.tokens > before.tokens, (after.recorded or 0) > (before.recorded or 0)
    if not (has_new_tokens or has_new_record or unpriced):
        return case
    spent = replace(task.spent, dollars=max(0, round(task.spent.dollars + after.dollars - before.dollars, 9)))
    if count.left_out is not None or not (case.agent and case.agent.records_cost):  # no record will stand for them
        spent = replace(spent, unknown=spent.unknown or _why_unpriced(unpriced))
    elif has_new_record:
        spent = replace(spent, awaits_a_record=False)
    elif after.is_cost_unknown or (count.records_as_it_goes and not spent.dollars):
        spent = replace(spent, awaits_a_record=True)
    return _save(case, task, spent)


def _has_reached_its_agent(case: Case, task: Task) -> bool:
    """Until then, what its agent is found to have spent belongs to the turn or the run before."""
    if case.harness.one_shot:
        return case.record.budgets.run_spending.task == task.id
    is_new = task.stage is Stage.SENDING and task.session is None
    return not is_new or readiness.transcript_of(case).has_delivery


def _why_unpriced(models: list[str]) -> str:
    if named := sorted(set(models) - {NO_MODEL}):
        return f"[budget.prices] has no price for {', '.join(named)}"
    return UNRECORDED if models else ""


def end_launch(case: Case) -> Case:
    """The launch is over and counted to its end, so a record that has not come never will."""
    task = case.tasks.in_hand
    if task is None or not task.spent.awaits_a_record:
        return case
    return _save(case, task, replace(task.spent, awaits_a_record=False, unknown=task.spent.unknown or UNRECORDED))


def _save(case: Case, task: Task, spent: TaskSpending) -> Case:
    cost = None if spent.unknown or spent.awaits_a_record else spent.dollars
    return queue.put(case, replace(task, spent=spent, cost_usd=cost))
