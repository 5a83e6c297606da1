"""ExecStart=: wait out a restart delay, then become the agent, so that it is the unit's main process."""

import os
import signal
import time
from dataclasses import replace
from typing import NoReturn

from ..base import machine
from ..base.errors import HookFailed, Refusal, Unresolved
from ..base.paths import Paths
from ..model.events import Event, Priority
from ..model.phases import Phase
from ..model.run_events import EXIT_NOT_STARTED, LaunchCheck
from ..rules.decision import Decision
from ..rules.life import restarts
from ..store import faults, runs
from ..store.announcing import announce
from ..store.runs import RunNote
from ..systemd.datagrams import to_manager
from ..systemd.units import EXIT_FAILED, EXIT_HELD
from .context import Context
from .preparing import Program, prepare

LOOK_EVERY = 0.25


def main(paths: Paths, name: str) -> int:
    note = RunNote(invocation=os.environ.get("INVOCATION_ID", ""), pid=os.getpid(), started_at=machine.now())
    try:
        context = Context(paths, name, Phase.LAUNCHING)
        decision = _wait_until_due(context)
        if decision.action == "start":
            note = replace(note, started_at=machine.now())
            if program := prepare(context, note):
                _become(program)
        runs.write(paths, name, replace(note, stood_down=True))
        if decision.case.record.failed:
            return EXIT_FAILED
        to_manager("READY=1")  # without it, systemd takes any exit for a failure
        return EXIT_HELD
    except Unresolved as path:
        runs.write(paths, name, replace(note, stood_down=True, unresolved=str(path)))
        to_manager("READY=1")
        return EXIT_HELD
    except HookFailed as failure:
        runs.write(paths, name, replace(note, hook_failure=str(failure)))
        return 1
    except Refusal as refusal:
        problem = str(refusal)
    except OSError as error:
        problem = f"{error.filename or name}: {error.strerror}"
    except Exception as error:
        problem = f"a fault in harnessgen ({faults.describe(error)})"
    runs.write(paths, name, replace(note, problem=problem))
    announce(paths, Event("start-failed", name, f"Cannot start: {problem}.", problem, priority=Priority.ERROR))
    return EXIT_NOT_STARTED


def _wait_until_due(context: Context) -> Decision:
    """Returns when the start is due or pointless. An edit, or an operator's start, cuts the wait short."""
    seen = None
    while True:
        decision = context.preview(LaunchCheck())
        now, due = decision.case.now, restarts.retry_at(decision.case)
        if due is None or now >= due or decision.action != "start":
            return decision
        to_manager("EXTEND_TIMEOUT_USEC=60000000")
        time.sleep(min(LOOK_EVERY, (due - now).total_seconds()))
        if seen != (seen := context.gatherer.stamps()):
            context.look_again()


def _become(program: Program) -> NoReturn:
    # Python ignores these, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    to_manager("READY=1")
    os.execve(program.file, [program.file, *program.args], program.environment)
