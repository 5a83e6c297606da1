"""Reads [budget], and says which of a harness's caps cannot be kept.

Configs loaded while all of these were ignored, so nothing here is an error.
"""

from ..base.values import replace
from ..model.agent_traits import KnownAgents
from ..model.config import Budget, Harness
from ..model.spending import Price
from .document import Table
from .keys import BUDGET_KEYS, PRICE_KEYS, UNENFORCED

RUN_CAPS = ("max_cost_usd", "max_tokens")
MOST_PRICES = 1000


def read_budget(root: Table) -> Budget:
    table = root.child_or_warn("budget", UNENFORCED)
    prices = table.child_or_warn("prices", UNENFORCED)
    if len(prices.values) > MOST_PRICES:
        table.warn("prices", f"ignored, as it has over {MOST_PRICES} models")
        prices = replace(prices, values={})
    found = {model: price for model in prices.values if (price := _read_price(prices, model))}
    return Budget(**table.read_or_warn("budget", BUDGET_KEYS, UNENFORCED, tables=["prices"]), prices=found)


def _read_price(prices: Table, model: str) -> Price | None:
    table = prices.child_or_warn(model, UNENFORCED)
    fields = table.read_or_warn("budget", PRICE_KEYS, "so this model has no price")
    if any(isinstance(value, dict) for value in table.values.values()):
        return None
    if missing := [key for key in ("input_per_mtok", "output_per_mtok") if key not in table]:
        prices.warn(model, f"has no {' or '.join(missing)}, so this model has no price")
    return Price(**fields) if not missing and len(fields) == len(table.values) else None


def warn_of_unkept_caps(table: Table, harness: Harness, agents: KnownAgents, budget: Budget) -> None:
    agent, adapter = agents.get(harness.adapter), harness.adapter
    for key in filter(table.__contains__, ("daily_tokens", "daily_cost_usd", *RUN_CAPS)):
        in_tokens = key.endswith("tokens")
        if agent is None or (in_tokens and not agent.counts_tokens):
            problem = f"is not enforced, as a {adapter} harness records no {'tokens' if in_tokens else 'cost'}"
            table.warn(key, problem, "use max_runs_per_day")
        elif key in RUN_CAPS and not harness.one_shot:
            instead = "daily_tokens" if in_tokens else "daily_cost_usd"
            table.warn(key, "is not enforced, as it bounds a run of a one-shot", f"use {instead}")
        elif not (in_tokens or agent.records_cost or budget.prices):
            problem = f"is not enforced, as a {adapter} harness records tokens and no dollars"
            table.warn(key, problem, 'give its model\'s prices under [budget.prices."MODEL"]')
