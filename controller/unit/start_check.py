"""The start check, and the launcher's second look. With them, a hold keeps an agent down with no controller."""

import time

from ..base.errors import Refusal
from ..base.paths import Paths
from ..model.inputs import Cause, LaunchCheck, StartCheck
from ..model.notices import Notice, Priority
from ..model.phases import Phase
from ..rules.decision import Decision
from ..rules.turns import restarts
from ..store import backstop, claims, passes
from ..store.announcing import announce
from ..systemd import systemctl
from ..systemd.datagrams import ask_for_a_minute
from ..systemd.units import unit_of
from .context import Context

SKIP = 1
LOOK_EVERY = 0.25


def main(paths: Paths, name: str) -> int:
    passes.withdraw(paths, name)
    return 0 if admits(paths, name) else SKIP


def admits(paths: Paths, name: str) -> bool:
    try:
        context, cause = Context(paths, name, Phase.QUEUED), _who_starts(paths, name)
        admitted = context.step(StartCheck(cause)).action == "start"
    except Refusal as refusal:
        announce(
            paths, Notice("start-refused", name, f"Not started: {refusal}.", refusal.problem, priority=Priority.ERROR)
        )
        return False
    claims.drop(paths, "restart", name)
    if claims.read(paths, "stop", name) and not _is_being_stopped(name):
        claims.drop_stop(paths, name)
    backstop.forget_cut(paths, name)
    if admitted:  # a start claim that is left standing tells the tick not to try again at once
        claims.drop(paths, "start", name)
    return admitted


def _is_being_stopped(name: str) -> bool:
    """Whether a stop is queued. A tick may stop a unit that is starting, and that stop must keep its claim."""
    try:
        job = systemctl.job_of(unit_of(name))
    except Refusal:
        return False
    return job is not None and job.type == "stop"


def _who_starts(paths: Paths, name: str) -> Cause:
    job = systemctl.job_of(unit_of(name))
    if claims.covers(paths, "restart", name, job.id if job else claims.NO_JOB):
        return Cause.RESTART
    if claims.covers(paths, "start", name, job.id if job else claims.NO_JOB):
        return Cause.CONTROLLER
    (unit,) = systemctl.properties([unit_of(name)], "NRestarts")
    return Cause.SYSTEMD if unit["NRestarts"] != "0" else Cause.OPERATOR


def wait_until_due(context: Context) -> Decision:
    """Returns when the start is due or pointless. An edit, or an operator's start, cuts the wait short."""
    seen = None
    while True:
        decision = context.preview(LaunchCheck())
        now, due = decision.case.now, restarts.retry_at(decision.case)
        if due is None or now >= due or decision.action != "start":
            return decision
        ask_for_a_minute()
        time.sleep(min(LOOK_EVERY, (due - now).total_seconds()))
        if seen != (seen := context.gatherer.stamps()):
            context.look_again()
