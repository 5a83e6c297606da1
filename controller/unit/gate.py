"""ExecCondition=: every start passes here, so a hold keeps an agent down even with the controller dead."""

from harnessgen.controller import claims
from harnessgen.controller.errors import Refusal
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.rules.hooks import Cause, admit
from harnessgen.controller.state_file import StateFile
from harnessgen.controller.systemd import journal, systemctl
from harnessgen.controller.systemd.units import unit_of
from harnessgen.controller.unit.context import Context, state_after

SKIP = 1


def main(paths: Paths, name: str) -> int:
    try:
        context, cause, file = Context(paths, name), _who_starts(paths, name), StateFile(paths)
        with file.changing() as reading:
            case, admitted = admit(context.case(reading.state), cause)
            if reading.unsaved or state_after(case) != reading.state:
                file.save(state_after(case))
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
    (unit,) = systemctl.properties([unit_of(name)], "Job", "NRestarts")
    job = int(unit.get("Job") or claims.NO_JOB)
    if claims.covers(paths, "restart", name, job):
        return Cause.RESTART
    if claims.covers(paths, "start", name, job):
        return Cause.CONTROLLER
    return Cause.SYSTEMD if unit["NRestarts"] != "0" else Cause.OPERATOR
