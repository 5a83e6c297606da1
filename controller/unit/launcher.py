"""ExecStart=: wait out a restart delay, then become the agent, so that it is the unit's main process."""

import os
import signal
import time
from dataclasses import replace
from pathlib import Path

from harnessgen.controller import last_good, machine, programs, runs, terminal
from harnessgen.controller.agents.base import Place
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.config.env_file import read_env_files
from harnessgen.controller.config.stored import launch_fingerprint
from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import stamp
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules import restarts
from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.rules.holds import holds_on
from harnessgen.controller.runs import RunNote
from harnessgen.controller.state_file import StateFile
from harnessgen.controller.systemd import journal
from harnessgen.controller.systemd.datagrams import to_manager
from harnessgen.controller.systemd.units import EXIT_FAILED, EXIT_HELD
from harnessgen.controller.unit.context import Context
from harnessgen.controller.unit.continuity import agent_args

EXIT_NOT_STARTED = 127
LOOK_EVERY = 0.25


def main(paths: Paths, name: str) -> int:
    note = RunNote(invocation=os.environ.get("INVOCATION_ID", ""), pid=os.getpid(), started_at=machine.now())
    try:
        context, case = _wait_for_turn(paths, name)
        # A harness that is closing was let through by the gate, for an operator's restart.
        if case.record.failed or not case.record.enabled or (holds_on(case) and not case.record.closing_since):
            runs.write(paths, name, replace(note, stood_down=True))
            if case.record.failed:
                return EXIT_FAILED
            to_manager("READY=1")  # without it, systemd takes any exit for a failure
            return EXIT_HELD
        note = replace(note, started_at=machine.now())
        _become_agent(context, case, note)
    except Refusal as refusal:
        problem = str(refusal)
    except OSError as error:
        problem = f"{error.filename or name}: {error.strerror}"
    runs.write(paths, name, replace(note, problem=problem))
    journal.send(Event("start-failed", name, f"Cannot start: {problem}.", problem, priority=Priority.ERROR))
    return EXIT_NOT_STARTED


def _wait_for_turn(paths: Paths, name: str) -> tuple[Context, Case]:
    """Returns when the start is due or pointless. An edit, or an operator's start, cuts the wait short."""
    file, seen = StateFile(paths), None
    while True:
        if seen != (stamps := (file.stamps(), stamp(last_good.path_of(paths)))):
            context, state, seen = Context(paths, name), file.read().state, stamps
        case = context.case(state)
        due = restarts.retry_at(case)
        if due is None or case.now >= due or not case.record.enabled or holds_on(case):
            return context, case
        to_manager("EXTEND_TIMEOUT_USEC=60000000")
        time.sleep(min(LOOK_EVERY, (due - case.now).total_seconds()))


def _become_agent(context: Context, case: Case, note: RunNote) -> None:
    paths, harness = context.paths, context.harness
    workdir = programs.workdir_of(harness)
    if not workdir.is_dir():
        raise Refusal(f"the workdir {workdir} is not a folder", hint="create it, or correct `workdir` in the config")
    os.chdir(workdir)

    env_files = {str(file): str(stamp(file)) for file in harness.env_file}
    env_file = read_env_files(harness.env_file)
    for missing in env_file.missing:
        message = f"The env_file {missing} does not exist; starting without it."
        journal.send(Event("env-file-missing", harness.name, message, priority=Priority.WARNING))
    program, search_path = programs.locate(paths, harness, env_file.values, os.environ.get("PATH", ""))
    environment = {variable: value for variable, value in os.environ.items() if variable != "NOTIFY_SOCKET"}
    if terminal.has_terminal(harness):
        terminal.find_tmux()
        terminal.Terminal(paths, harness.name).take_over()
        environment["TERM"] = terminal.TERM
    environment |= env_file.values | {"PATH": search_path, "PWD": str(workdir), "HARNESSGEN_HARNESS": harness.name}

    args = programs.expand(harness, harness.argv[1:] if harness.argv else harness.args)
    note = replace(note, fingerprint=launch_fingerprint(harness), adapter=harness.adapter, env_files=env_files)
    if agent := AGENTS.get(harness.adapter):
        locations = {
            variable: environment[variable] for variable in agent.location_variables if variable in environment
        }
        note = replace(note, workdir=str(workdir), args=tuple(args), locations=locations)
        args = agent_args(context, case, agent, Place(workdir=workdir, home=Path.home(), env=locations, args=note.args))
    runs.write(paths, harness.name, note)

    # Python ignores these, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    to_manager("READY=1")
    os.execve(program, [program, *args], environment)
