"""ExecStart=: wait out a restart delay, then become the agent, so that it is the unit's main process."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from ..base import machine
from ..base.errors import HookFailed, Refusal, Unresolved
from ..base.paths import Paths
from ..base.values import replace
from ..model.notices import Notice, Priority
from ..model.phases import Phase
from ..model.program_config import EXIT_NOT_STARTED
from ..store import claims, faults, launch_notes, passes
from ..store.announcing import announce
from ..store.launch_notes import LaunchNote
from ..systemd.datagrams import to_manager
from ..systemd.slow_start import importing
from ..systemd.units import EXIT_FAILED, EXIT_HELD
from .program import Program, from_config


def main(paths: Paths, name: str) -> int:
    note = LaunchNote(invocation=os.environ.get("INVOCATION_ID", ""), pid=os.getpid(), started_at=machine.now())
    try:
        taken = passes.take(paths, name)
        if taken and (program_config := taken.program_config_at(paths, name, machine.now())):
            claims.drop(paths, "start", name)
            claims.drop(paths, "restart", name)
            claims.drop_stop(paths, name)
            _become(paths, name, from_config(paths, name, program_config, note))
        with importing():  # only now, as the rules are most of a launch's cost
            from . import preparing, start_check
            from .context import Context
        has_failed = False
        if taken is None or start_check.admits(paths, name):
            context = Context(paths, name, Phase.LAUNCHING)
            decision = start_check.wait_until_due(context)
            if decision.action == "start":
                note = replace(note, started_at=machine.now())
                if program := preparing.prepare(context, note):
                    _become(paths, name, program)
            has_failed = decision.case.record.failed
        launch_notes.write(paths, name, replace(note, stood_down=True))
        if has_failed:
            return EXIT_FAILED
        to_manager("READY=1")  # without it, systemd takes any exit for a failure
        return EXIT_HELD
    except Unresolved as path:
        launch_notes.write(paths, name, replace(note, stood_down=True, unresolved=str(path)))
        to_manager("READY=1")
        return EXIT_HELD
    except HookFailed as failure:
        launch_notes.write(paths, name, replace(note, hook_failure=str(failure)))
        return 1
    except Refusal as refusal:
        problem = str(refusal)
    except OSError as error:
        problem = f"{error.filename or name}: {error.strerror}"
    except Exception as error:
        problem = f"a fault in harnessgen ({faults.describe(error)})"
    return _refuse(paths, name, note, problem)


def _refuse(paths: Paths, name: str, note: LaunchNote, problem: str) -> int:
    launch_notes.write(paths, name, replace(note, problem=problem))
    announce(paths, Notice("start-failed", name, f"Cannot start: {problem}.", problem, priority=Priority.ERROR))
    return EXIT_NOT_STARTED


def _become(paths: Paths, name: str, program: Program) -> NoReturn:
    program.spawner.entrance()  # so that it does not count as started unless it can be confined
    launch_notes.write(paths, name, program.note)
    announce(
        paths,
        Notice("launch", name, "Launching its program.", "launch", fields={"HARNESS_WORKDIR": program.note.workdir}),
    )
    to_manager("READY=1")
    runtime = os.open(paths.runtime, os.O_PATH)
    try:
        program.spawner.become([program.file, *program.args])
    except OSError as error:
        # It may be confined by now, with no other way to our files.
        paths = replace(paths, runtime=Path(f"/proc/self/fd/{runtime}"))
        sys.exit(_refuse(paths, name, program.note, f"{error.filename or name}: {error.strerror}"))
