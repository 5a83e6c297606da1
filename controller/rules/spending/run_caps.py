"""`max_cost_usd` and `max_tokens`, which bound one run of a one-shot."""

import math

from ...base.values import replace
from ...model.phases import Phase
from ...model.tasks import Task
from ..case import Case
from ..tasks import one_shots
from . import budgets, task_limits, unknowns

OUTCOME = "budget_exceeded"


def reached(case: Case) -> str:
    """The cap that its run has reached, in words; empty if none."""
    harness, spent = case.harness, case.record.budgets.run_spending
    if not harness.one_shot or budgets.empty_cap(case):  # which is a hold
        return ""
    # Any other run that is up is stopped as its task fails.
    if spent.passed and (case.phase is not Phase.RUNNING or task_limits.tells_its_cost_at_exit(case)):
        return spent.passed
    if harness.max_cost_usd is not None and spent.dollars >= harness.max_cost_usd:
        return f"it spent ${spent.dollars:,.2f}, with max_cost_usd = {harness.max_cost_usd:.12g}"
    if harness.max_tokens is not None and spent.tokens >= harness.max_tokens:
        return f"it used {spent.tokens:,} tokens, with max_tokens = {harness.max_tokens}"
    tally = unknowns.current_tally(case)
    # Without leave to pass its budgets it is held instead, and can go on once there is a price.
    if harness.max_cost_usd is not None and tally and tally.is_cost_unknown and budgets.may_overdraw(case):
        is_on = case.phase is not Phase.DOWN and case.launch_facts is not None and not budgets.keeps_its_budget(case)
        return f"its cost is unknown, with max_cost_usd = {harness.max_cost_usd:.12g}" if is_on else ""
    return ""


def dollars_left(case: Case) -> float | None:
    """What to tell an agent that keeps a one-shot's budget itself, from reply to reply and with no controller."""
    harness = case.harness
    if not budgets.keeps_its_budget(case):
        return None
    left = [] if budgets.may_overdraw(case) else budgets.dollars_free(case, to_share=True)
    if harness.max_cost_usd is not None:
        left.append(harness.max_cost_usd - case.record.budgets.run_spending.dollars)
    if (task := _task_of_run(case)) and task.max_cost_usd is not None:
        left.append(task.max_cost_usd - task.spent.dollars)
    # Upwards, so that when the agent has reached it, so has our count.
    return max(1, math.ceil(round(min(left) * 1e6, 3))) / 1e6 if left else None


def _task_of_run(case: Case) -> Task | None:
    return case.tasks.in_hand if case.harness.one_shot and one_shots.is_for_tasks(case) else None


def at_launch(case: Case) -> Case:
    left, spent = dollars_left(case), case.record.budgets.run_spending
    task = _task_of_run(case)
    exits_at = left and round(spent.dollars + left, 9)
    return case.change_budgets(
        run_spending=replace(spent, exits_at=exits_at, task=task.id if task else None, passed="")
    )


def has_exited_for_it(case: Case) -> bool:
    """Whether an agent that has exited with an error had reached the dollars that it was told."""
    spent = case.record.budgets.run_spending
    return spent.exits_at is not None and spent.dollars >= spent.exits_at
