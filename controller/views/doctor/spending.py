"""Findings about budgets that cannot be kept."""

import json
from collections.abc import Iterator

from ...rules.case import Case
from ...rules.spending import budgets, tallies
from ..rows import Row
from .finding import Finding


def budget(row: Row) -> Iterator[Finding]:
    case = row.case
    harness, agent = case.harness, case.agent
    in_tokens = [key for key in ("daily_tokens", "max_tokens") if getattr(harness, key)]
    if in_tokens and (agent is None or not agent.counts_tokens):
        detail = f"its program records no tokens that can be summed, so {in_tokens[0]} is not enforced"
        yield Finding("budget-unmeasured", "warning", case.name, detail, "use max_runs_per_day or operating_hours")
    elif agent and tallies.is_capped(harness, case.facts.applied.config.budget):
        is_counted = case.record.conversation or (case.run_facts and case.run_facts.counts)
        if row.activity in ("working", "unknown") and not is_counted:
            detail = "no conversation can be tied to this run, so what it spends is not being counted"
            yield Finding("budget-unmeasured", "warning", case.name, detail, "give it a workdir of its own")
    if agent and (harness.daily_cost_usd or harness.max_cost_usd or case.facts.applied.config.budget.daily_cost_usd):
        yield from _unknown_cost(case)


def _unknown_cost(case: Case) -> Iterator[Finding]:
    # A one-shot that keeps its own budget tells its cost when it exits.
    keeps = case.harness.one_shot and case.agent and case.agent.keeps_a_budget and case.record.launch
    pending = case.record.conversation.session if keeps and case.record.conversation else None
    counted = [tally for session, tally in case.record.spending.tallies.items() if session != pending]
    if models := [model or "a model with no name" for model in tallies.unpriced_models(counted)]:
        detail = f"the cost of its tokens on {', '.join(models)} is unknown, and counts as $0"
        hint = f"give the prices under [budget.prices.{json.dumps(models[0])}]"
    elif not budgets.is_cost_measurable(case):
        detail, hint = "it records no dollars, so no dollar budget holds it", 'set [budget.prices."MODEL"]'
    elif case.agent and not case.agent.counts_tokens and any(tally.recorded is None for tally in counted):
        detail, hint = "it has recorded no cost for a conversation, which counts as $0", "give it its model's prices"
    else:
        return
    yield Finding("cost-unknown", "warning", case.name, detail, hint)
