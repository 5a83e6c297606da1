"""ExecStopPost=: report who ended the run, which only now can be known."""

import os
import signal
from contextlib import suppress
from datetime import timedelta

from ..agents.registry import AGENTS
from ..base import machine
from ..base.errors import Refusal
from ..base.files import try_remove
from ..base.paths import Paths
from ..facts import screens
from ..model.inputs import Cause, Exit, StoodDown, Stopped
from ..model.notices import Notice, Priority
from ..model.phases import Phase
from ..rules.spending import run_caps
from ..rules.turns import restarts
from ..store import backstop, catalog, claims, launch_notes, passes, reports, worktrees
from ..store.announcing import announce
from ..store.launch_notes import LaunchNote
from ..store.state_file import StateFile
from ..systemd import journal, systemctl
from ..systemd.systemctl import Job
from ..systemd.terminal import Terminal
from ..systemd.units import unit_of
from .context import Context

# The deaths that systemd's Restart=on-failure counts as clean.
CLEAN_SIGNALS = ("HUP", "INT", "TERM", "PIPE")
SCREEN_LINES = 50


def main(paths: Paths, name: str) -> int:
    passes.withdraw(paths, name)
    job = systemctl.job_of(unit_of(name))
    cause = _who_stops(paths, name, job)
    note = launch_notes.read(paths, name)
    if note and note.invocation != os.environ.get("INVOCATION_ID"):
        launch_notes.drop(paths, name)  # of an earlier run, whose stop no hook saw
        note = None
    was_skipped = os.environ.get("SERVICE_RESULT") == "exec-condition"
    ran = "EXIT_CODE" in os.environ and not (note and note.stood_down) and not was_skipped
    if job and cause is Cause.RESTART:
        with claims.claiming(paths, "restart", name) as record_job:
            record_job(job.id)
    put_off, exit = False, _exit(note, Terminal(paths, name)) if cause is None and ran else None
    try:
        if exit:
            _keep_screen(paths, name, exit)
            if exit.code == 0 and not exit.timed_out and note and note.one_shot:
                _run_a_missed_check(paths, name)
            put_off = _report(paths, name, exit)
        elif cause or (note and note.stood_down):
            _report(paths, name, Stopped(cause) if cause else StoodDown(note.unresolved if note else ""))
    except Refusal as refusal:
        if cause is Cause.OPERATOR or (exit and _is_done(paths, name, exit)):
            StateFile(paths).note_stop(name)
        message = f"Could not record the end of this run: {refusal}."
        announce(paths, Notice("state-unsaved", name, message, refusal.problem, priority=Priority.ERROR))
    finally:
        Terminal(paths, name).close()
        if note and note.workdir and worktrees.clone_around(paths, note.workdir):
            _fetch(paths, name)
        if note and note.workdir and note.adapter in AGENTS:
            AGENTS[note.adapter].clean_up(paths, name)
        if note and note.workdir:
            try_remove(catalog.REQUEST_PIPE.path(paths, name))
        launch_notes.drop(paths, name)
        claims.drop_stop(paths, name)
    claim = claims.read(paths, "start", name)
    if ran and claim and claim.job is not None and claim.job != (job and job.id):
        claims.drop(paths, "start", name)  # of a second tick that raced the first one's start
    if (cause is not None or put_off) and os.environ.get("SERVICE_RESULT") != "success":
        # A stop or a pause is no failure, even if it took SIGKILL or the agent answered it with status 1.
        with suppress(Refusal):
            systemctl.ask("reset-failed", unit_of(name))
    return 0


def _fetch(paths: Paths, name: str) -> None:
    from . import fetching

    fetching.main(paths, name)


def _run_a_missed_check(paths: Paths, name: str) -> None:
    """Runs a task's check that has left no result, as to count it as failed would cost a turn."""
    check = StateFile(paths).read().state.record(name).work.check
    if check and check.request != reports.read(paths, name).result.number:
        from . import request_runner

        request_runner.main(paths, name)


def _is_done(paths: Paths, name: str, exit: Exit) -> bool:
    """Whether it is to stay down. Unrecorded, it would be started again as any enabled harness is."""
    with suppress(Refusal):
        harness = Context(paths, name, Phase.CLEANING_UP).harness
        return not harness.fired and not exit.problem and not restarts.restarts_after(harness, exit)
    return False


def _who_stops(paths: Paths, name: str, job: Job | None) -> Cause | None:
    """Who asked for the stop. None if nobody did."""
    if job is None or job.type not in ("stop", "restart"):
        return None
    if job.type == "restart":
        return Cause.RESTART
    if claims.covers(paths, "stop", name, job.id) or backstop.has_cut(paths, name, os.environ.get("INVOCATION_ID", "")):
        return Cause.CONTROLLER
    return Cause.SYSTEMD if systemctl.is_shutting_down() else Cause.OPERATOR


def _exit(note: LaunchNote | None, terminal: Terminal) -> Exit:
    status = os.environ.get("EXIT_STATUS", "")
    if os.environ["EXIT_CODE"] == "exited":
        code = int(status)
        agent = AGENTS.get(note.adapter) if note else None
        clean = code == 0 or (agent is not None and code in agent.clean_exit_codes)
    else:
        code, clean = 128 + getattr(signal, f"SIG{status}", 0), status in CLEAN_SIGNALS
    timed_out = os.environ.get("SERVICE_RESULT") == "timeout"
    by_its_user = terminal.has_client()
    if note is None:  # it was lost with the runtime folder
        return Exit(code, clean, timedelta(0), timed_out=timed_out, by_its_user=by_its_user)
    return Exit(code, clean, machine.now() - note.started_at, note.problem, timed_out, note.hook_failure, by_its_user)


def _keep_screen(paths: Paths, name: str, exit: Exit) -> None:
    if screen := screens.capture(paths, name, SCREEN_LINES):
        priority = Priority.NOTICE if exit.clean else Priority.WARNING
        announce(paths, Notice(journal.LAST_SCREEN, name, f"Its last screen:\n{screen}", str(exit), priority=priority))


def _report(paths: Paths, name: str, input: Exit | Stopped | StoodDown) -> bool:
    """Takes the step. Returns whether the run is only put off: by a pause, budget, API error or missing program."""
    context = Context(paths, name, Phase.CLEANING_UP)
    harness = context.harness
    if input == Stopped(Cause.SYSTEMD) and harness.fired and harness.pre_run and launch_notes.read(paths, name) is None:
        input = StoodDown()  # a shutdown in pre_run: the run has yet to begin
    expected = isinstance(input, Stopped) and input.cause in (Cause.CONTROLLER, Cause.SYSTEMD)
    if expected and not harness.is_job and harness.adapter not in AGENTS:
        return False  # there is nothing to learn, and hundreds may be stopping at once
    if harness.post_run:
        from . import run_hooks

        case = run_hooks.step_with_post_run(context, input)
    else:
        case = context.step(input, or_keep=True).case
    record = case.record
    if record.work.left:
        from .workplace import Workplace

        with suppress(Refusal, OSError):  # the next launch tries again, and says why it cannot
            Workplace.of(context).put_away(context, case)
    spent = harness.one_shot and (run_caps.reached(case) or run_caps.has_exited_for_it(case))
    return bool(record.is_put_off or (record.owes_resume and harness.one_shot) or spent or restarts.cannot_start(case))
