"""Which harnesses are waiting for a reset or finishing resumed work, and whether that is worth staying awake for."""

from harnessgen.controller.rules import pauses
from harnessgen.controller.rules.decide import Decision, Plan
from harnessgen.controller.rules.holds import returns_at
from harnessgen.controller.rules.phases import Phase
from harnessgen.controller.rules.waits import Wait


def waits_of(plan: Plan) -> list[Wait]:
    return [wait for decision in plan.decisions.values() if (wait := _wait(decision))]


def _wait(decision: Decision) -> Wait | None:
    case, record = decision.case, decision.case.record
    keep_awake = case.harness.limits.keep_awake
    if (
        not record.enabled
        or record.failed
        or case.facts.braked
        or (case.name in case.facts.masked and case.phase is Phase.DOWN)
    ):
        return None
    if record.pause and (due := pauses.resume_at(case, record.pause)):
        # If something else still holds it then, the machine may as well sleep.
        return Wait(
            case.name, due, "waiting for the usage reset", keep_awake and returns_at(case, decision.holds) == due
        )
    has_work = record.run is not None or not case.harness.fired
    if record.resume and has_work and (not decision.holds or record.closing_since) and not record.pause:
        return Wait(case.name, None, "working after the usage reset", keep_awake)
    return None
