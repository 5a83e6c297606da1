"""ExecStart=: wait out a restart delay, then become the agent, so that it is the unit's main process."""

import os
import signal
import time
from dataclasses import replace
from typing import NoReturn

from ..base import machine
from ..base.errors import Refusal
from ..base.files import stamp
from ..base.paths import Paths
from ..model.events import Event, Priority
from ..model.phases import Phase
from ..rules.case import Case
from ..rules.life import hooks, restarts
from ..store import last_good, runs
from ..store.announcing import announce
from ..store.runs import RunNote
from ..store.state_file import StateFile
from ..systemd.datagrams import to_manager
from ..systemd.units import EXIT_FAILED, EXIT_HELD
from .context import Context
from .preparing import Launch, prepare

EXIT_NOT_STARTED = 127
LOOK_EVERY = 0.25


def main(paths: Paths, name: str) -> int:
    note = RunNote(invocation=os.environ.get("INVOCATION_ID", ""), pid=os.getpid(), started_at=machine.now())
    try:
        context, case = _wait_for_turn(paths, name)
        if hooks.may_launch(case):
            note = replace(note, started_at=machine.now())
            if launch := prepare(context, case, note):
                if context.harness.one_shot:
                    context.change(hooks.launched)
                _become(launch)
        runs.write(paths, name, replace(note, stood_down=True))
        if case.record.failed:
            return EXIT_FAILED
        to_manager("READY=1")  # without it, systemd takes any exit for a failure
        return EXIT_HELD
    except Refusal as refusal:
        problem = str(refusal)
    except OSError as error:
        problem = f"{error.filename or name}: {error.strerror}"
    runs.write(paths, name, replace(note, problem=problem))
    announce(paths, Event("start-failed", name, f"Cannot start: {problem}.", problem, priority=Priority.ERROR))
    return EXIT_NOT_STARTED


def _wait_for_turn(paths: Paths, name: str) -> tuple[Context, Case]:
    """Returns when the start is due or pointless. An edit, or an operator's start, cuts the wait short."""
    file, seen = StateFile(paths), None
    while True:
        if seen != (stamps := list(map(stamp, (*file.sources, last_good.path_of(paths))))):
            context, state, seen = Context(paths, name, Phase.LAUNCHING), file.read().state, stamps
        case = context.case(state)
        due = restarts.retry_at(case)
        if due is None or case.now >= due or not hooks.may_launch(case):
            return context, case
        to_manager("EXTEND_TIMEOUT_USEC=60000000")
        time.sleep(min(LOOK_EVERY, (due - case.now).total_seconds()))


def _become(launch: Launch) -> NoReturn:
    # Python ignores these, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    to_manager("READY=1")
    os.execve(launch.program, [launch.program, *launch.args], launch.environment)
