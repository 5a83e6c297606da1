"""The finding about a run whose usage readings cannot reach us."""

from collections.abc import Iterator

from ..rows import Row
from .finding import Finding


def blocked(row: Row) -> Iterator[Finding]:
    case = row.decision.case
    run_facts = case.facts.runs.get(case.name)
    if run_facts is None or case.harness.limits.mode == "off":
        return
    if run_facts.report.readings_blocked and not run_facts.report.readings:
        detail = f"{run_facts.report.readings_blocked}, so it reports no usage and may reach the limit with no warning"
        hint = "have that removed and restart it, or run it as a one-shot, which reports usage in its output"
        yield Finding("limit-readings-blocked", "warning", case.name, detail, hint)
