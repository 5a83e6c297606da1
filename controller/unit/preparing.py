"""Make this process ready to become the agent: its folder, environment, terminal and arguments."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from harnessgen.controller import programs, runs
from harnessgen.controller.agents.base import Agent, Place
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.asks import store
from harnessgen.controller.config.env_file import read_env_files
from harnessgen.controller.config.stored import launch_fingerprint
from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import stamp
from harnessgen.controller.rules import hooks, pauses
from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.runs import RunNote
from harnessgen.controller.systemd import journal
from harnessgen.controller.unit.context import Context
from harnessgen.controller.unit.continuity import agent_args

TERM = "tmux-256color"


class Launch(NamedTuple):
    program: str
    args: list[str]
    environment: dict[str, str]


def prepare(context: Context, case: Case, note: RunNote) -> Launch | None:
    """None if the run turns out to be held."""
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
    environment |= {"TERM": TERM} if programs.has_terminal(harness) else {}
    environment |= env_file.values | {"PATH": search_path, "PWD": str(workdir), "HARNESSGEN_HARNESS": harness.name}

    args = programs.expand(harness, harness.argv[1:] if harness.argv else harness.args)
    note = replace(note, fingerprint=launch_fingerprint(harness), adapter=harness.adapter, env_files=env_files)
    if agent := AGENTS.get(harness.adapter):
        locations = {
            variable: environment[variable] for variable in agent.location_variables if variable in environment
        }
        note = replace(note, workdir=str(workdir), args=tuple(args), locations=locations, one_shot=harness.one_shot)
        case = _join_account(context, case, agent, note.place())
        if not hooks.may_launch(case):
            return None
    if programs.has_terminal(harness):
        from harnessgen.controller import terminal

        terminal.find_tmux()
        terminal.Terminal(paths, harness.name).take_over()
    with suppress(OSError):  # from inside a sandbox, it could not be made
        store.make_folder(paths)
        for name in agent.mount_points if agent else ():
            (store.folder(paths) / name).mkdir(exist_ok=True)
    if agent:
        from harnessgen.controller.inside import injection, relay, reports

        reports.reset(paths, harness.name)
        hooked = injection.runs_hooks(harness, note.place(), args, environment)
        args = agent_args(context, case, agent, note.place(), hooked=hooked)
        args = agent.with_writable(args, store.folder(paths), note.place())
        executable = programs.executable_for_units(paths)
        args = injection.launch_args(
            paths, harness, note.place(), executable, args, program=program, environment=environment
        )
        if harness.one_shot:
            relay.start(paths, harness.name, agent, env_file.values.values())
    runs.write(paths, harness.name, note)
    journal.send(Event("launch", harness.name, "Launching its program.", "launch"))
    return Launch(program, args, environment)


def _join_account(context: Context, case: Case, agent: Agent, place: Place) -> Case:
    """Only the env_file says whose account this run will spend, and that account may be past its threshold."""
    folder = agent.account(place)
    where = {"account": folder and str(folder), "locations": dict(place.env)}
    joined = case.change(**where)
    if joined is case and case.harness.limits.mode == "off":
        return case
    context.hear_account(joined.record)
    return context.change(lambda case: pauses.review(case.change(**where)))
