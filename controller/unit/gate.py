"""ExecCondition=: every start passes here, so a hold keeps an agent down even with the controller dead."""

from harnessgen.controller import claims
from harnessgen.controller.errors import Refusal
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.rules.hooks import Cause, admit
from harnessgen.controller.rules.phases import Phase
from harnessgen.controller.systemd import journal, systemctl
from harnessgen.controller.systemd.units import unit_of
from harnessgen.controller.unit.context import Context

SKIP = 1


def main(paths: Paths, name: str) -> int:
    try:
        context, cause = Context(paths, name, Phase.QUEUED), _who_starts(paths, name)
        record = context.file.read().state.harnesses.get(name) if context.harness.limits.mode != "off" else None
        if record and record.resume and record.resume.prompted_at:
            context.hear_last_run()  # no stop hook has judged that resume
        with context.file.changing() as contents:
            case, admitted = admit(context.case(contents.state), cause)
            if contents.unsaved or case.state != contents.state:
                context.file.save(case.state)
    except Refusal as refusal:
        journal.send(Event("start-refused", name, f"Not started: {refusal}.", refusal.problem, priority=Priority.ERROR))
        return SKIP
    journal.send(*case.events)
    claims.drop(paths, "restart", name)
    claims.drop(paths, "stop", name)
    if not admitted:
        return SKIP
    # A start claim that is left standing tells the tick not to try again at once.
    claims.drop(paths, "start", name)
    return 0


def _who_starts(paths: Paths, name: str) -> Cause:
    job = systemctl.job_of(unit_of(name))
    if claims.covers(paths, "restart", name, job.id if job else claims.NO_JOB):
        return Cause.RESTART
    if claims.covers(paths, "start", name, job.id if job else claims.NO_JOB):
        return Cause.CONTROLLER
    (unit,) = systemctl.properties([unit_of(name)], "NRestarts")
    return Cause.SYSTEMD if unit["NRestarts"] != "0" else Cause.OPERATOR
