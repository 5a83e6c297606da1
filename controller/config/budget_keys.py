"""Reads [budget], and refuses a cap that cannot be kept."""

import json

from ..model.agent_traits import KnownAgents
from ..model.config import Budget, Harness
from ..model.spending import Price
from .document import Table
from .keys import BUDGET_KEYS, PRICE_KEYS

RUN_CAPS = ("max_cost_usd", "max_tokens")
NEEDED_PRICES = ("input_per_mtok", "output_per_mtok")
MOST_PRICES = 1000


def read_budget(root: Table) -> Budget:
    table = root.child("budget")
    if ("budget",) in root.document.errors:  # it is meant as a harness, or is no table
        return Budget()
    fields, prices = table.read("budget", BUDGET_KEYS, tables=["prices"]), table.child("prices")
    if len(prices.values) > MOST_PRICES:
        table.error("prices", f"has over {MOST_PRICES} models", "keep those that your agents use")
        return Budget(**fields)
    return Budget(**fields, prices={model: _read_price(prices, model) for model in prices.values})


def _read_price(prices: Table, model: str) -> Price:
    """One model's price. It is returned even with a mistake in it, so that its harnesses get no second error."""
    table = prices.child(model)
    inner = [key for key, value in table.values.items() if isinstance(value, dict) and key not in PRICE_KEYS]
    for key in inner:
        table.error(key, "unknown table", 'a name with a dot in it needs quotes, as in [budget.prices."gpt-5.5"]')
    fields = table.read("prices", PRICE_KEYS, tables=inner)
    if not inner and (missing := [key for key in NEEDED_PRICES if key not in table]):
        prices.error(model, f"has no {' or '.join(missing)}", "give the dollars for a million tokens")
    # Most of an agent's tokens go through the cache, so leaving its prices out must not make them free.
    return Price(**dict.fromkeys(PRICE_KEYS, fields.get("input_per_mtok", 0.0)) | fields)


def check_caps(table: Table, harness: Harness, agents: KnownAgents, budget: Budget) -> None:
    agent, adapter = agents.get(harness.adapter), harness.adapter
    for key in filter(table.__contains__, ("daily_tokens", "daily_cost_usd", *RUN_CAPS)):
        in_tokens = key.endswith("tokens")
        if agent is None or (in_tokens and not agent.counts_tokens):
            problem = f"cannot be kept, as a {adapter} harness records no {'tokens' if in_tokens else 'cost'}"
            table.error(key, problem, "use daily_cost_usd" if agent else "use max_runs_per_day")
        elif key in RUN_CAPS and not harness.one_shot:
            instead = "daily_tokens" if in_tokens else "daily_cost_usd"
            table.error(key, "cannot be kept, as it bounds a run of a one-shot", f"use {instead}")
    if agent and agent.lacks_prices(harness.model, budget):
        # A cap of 0 is kept without a price: nothing runs.
        own = [key for key in ("daily_cost_usd", "max_cost_usd") if getattr(harness, key)]
        problem = f"cannot be kept, as a {adapter} harness records tokens and no dollars"
        hint = f"give its model's prices under [budget.prices.{json.dumps(harness.model or 'MODEL')}]"
        if own:
            table.error(own[0], problem, hint)
        elif budget.daily_cost_usd:
            table.error(None, f"daily_cost_usd under [budget] {problem}", hint)
