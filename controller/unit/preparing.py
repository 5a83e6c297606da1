"""Make this process ready to become the agent: its folder, environment, terminal and arguments."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..agents import programs
from ..agents.interface import Agent, Invocation
from ..agents.registry import AGENTS
from ..base.errors import Refusal
from ..base.files import stamp
from ..config.env_file import read_env_files
from ..config.stored import launch_fingerprint
from ..model.events import Event, Priority
from ..model.places import Place
from ..rules.case import Case
from ..rules.life import hooks
from ..rules.usage import pauses
from ..store import asks_file, runs
from ..store.announcing import announce
from ..store.runs import RunNote
from .context import Context
from .continuity import agent_args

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
        announce(paths, Event("env-file-missing", harness.name, message, priority=Priority.WARNING))
    program, search_path = programs.locate(paths, harness, env_file.values, os.environ.get("PATH", ""))
    environment = {variable: value for variable, value in os.environ.items() if variable != "NOTIFY_SOCKET"}
    environment |= {"TERM": TERM} if programs.has_terminal(harness) else {}
    environment |= env_file.values | {"PATH": search_path, "PWD": str(workdir), "HARNESSGEN_HARNESS": harness.name}

    args = programs.expand(harness, harness.argv[1:] if harness.argv else harness.args)
    note = replace(note, fingerprint=launch_fingerprint(harness), adapter=harness.adapter, env_files=env_files)
    if agent := AGENTS.get(harness.adapter):
        environment = agent.default_environment(harness) | environment
        locations = {
            variable: environment[variable] for variable in agent.location_variables if variable in environment
        }
        note = replace(note, workdir=str(workdir), args=tuple(args), locations=locations, one_shot=harness.one_shot)
        case = _join_account(context, case, agent, note.place())
        if not hooks.may_launch(case):
            return None
    if programs.has_terminal(harness):
        from ..systemd import terminal

        terminal.find_tmux()
        terminal.Terminal(paths, harness.name).take_over()
    with suppress(OSError):  # from inside a sandbox, it could not be made
        asks_file.make_folder(paths)
        for name in agent.mount_points if agent else ():
            (asks_file.folder(paths) / name).mkdir(exist_ok=True)
    if agent:
        from ..store import reports
        from . import relay

        reports.reset(paths, harness.name)
        invocation = Invocation(
            paths=paths, harness=harness, place=note.place(), program=program, environment=environment
        )
        args = agent_args(context, case, agent, note.place(), hooked=agent.runs_hooks(invocation))
        args = agent.with_hooks(agent.with_writable(args, asks_file.folder(paths), note.place()), invocation)
        if harness.one_shot:
            relay.start(paths, harness.name, agent, env_file.values.values())
    runs.write(paths, harness.name, note)
    announce(paths, Event("launch", harness.name, "Launching its program.", "launch"))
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
