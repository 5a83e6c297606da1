"""Make this process ready to become the agent: its folder, environment, terminal and arguments."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..agents import programs
from ..agents.interface import Invocation
from ..agents.registry import AGENTS
from ..base.errors import Refusal
from ..base.files import stamp
from ..base.text import masked
from ..config.env_file import read_env_files
from ..config.stored import command_fingerprint, launch_fingerprint
from ..model.config import Harness
from ..model.events import Event, Priority
from ..model.run_events import LaunchCheck
from ..store import asks_file, runs, worktrees
from ..store.announcing import announce
from ..store.runs import RunNote
from ..systemd import terminal_settings
from ..systemd.datagrams import to_manager
from .context import Context

MOST_WARNINGS = 10


class Program(NamedTuple):
    file: str
    args: list[str]
    environment: dict[str, str]


def environment_of(harness: Harness, env_file: Mapping[str, str], search_path: str) -> dict[str, str]:
    environment = {variable: value for variable, value in os.environ.items() if variable != "NOTIFY_SOCKET"}
    environment |= terminal_settings.ENVIRONMENT if programs.has_terminal(harness) else {}
    own = {"PATH": search_path, "PWD": str(programs.workdir_of(harness)), "HARNESSGEN_HARNESS": harness.name}
    return {**environment, **env_file, **own}


def prepare(context: Context, note: RunNote) -> Program | None:
    """None if the run turns out to be held."""
    paths, harness = context.paths, context.harness
    if harness.worktree:
        _ready_worktree(context)
    job = None
    if harness.is_job or any("{{" in word for word in harness.argv):
        from . import run_setup  # most starts are of residents, hundreds at once

        job = run_setup.set_up(paths, context.preview(LaunchCheck()).case, note.started_at)
        if harness.pre_run:  # which may have taken long
            context.look_again()
            if context.preview(LaunchCheck()).action != "start":
                return None
    os.chdir(workdir := programs.existing_workdir(harness))

    env_files = {str(file): str(stamp(file)) for file in harness.env_file}
    env_file = read_env_files(harness.env_file)
    for missing in env_file.missing:
        message = f"The env_file {missing} does not exist; starting without it."
        announce(paths, Event("env-file-missing", harness.name, message, priority=Priority.WARNING))
    for suspect in env_file.suspect[:MOST_WARNINGS]:
        announce(paths, Event("env-file-suspect", harness.name, f"In {suspect}.", priority=Priority.WARNING))
    program, search_path = programs.locate(paths, harness, env_file.values, os.environ.get("PATH", ""))
    environment = environment_of(harness, env_file.values, search_path)

    args = programs.expand(harness, harness.argv[1:] if harness.argv else harness.args)
    if job:
        args, environment = run_setup.for_its_program(paths, harness, job, args, environment)
    note = replace(
        note,
        fingerprint=launch_fingerprint(harness),
        command_fingerprint=command_fingerprint(harness),
        adapter=harness.adapter,
        env_files=env_files,
    )
    agent = AGENTS.get(harness.adapter)
    if agent and agent.terminal_takes_prompt and not harness.one_shot:
        from . import errand_runners

        errand_runners.start_beside(paths, harness.name)  # while this process's output still goes to the journal
    if programs.has_terminal(harness):
        from ..systemd import terminal

        terminal.find_tmux()
        terminal.Terminal(paths, harness.name).take_over(agent=harness.adapter in AGENTS)
    with suppress(OSError):  # from inside a sandbox, it could not be made
        asks_file.make_folder(paths)
        for name in agent.mount_points if agent else ():
            (asks_file.folder(paths) / name).mkdir(exist_ok=True)
    if agent:
        from . import continuity, errand_runners, relay

        environment = agent.default_environment(harness) | environment
        locations = {name: environment[name] for name in agent.location_variables if name in environment}
        locations |= agent.ask_program(program, environment)
        note = replace(note, workdir=str(workdir), args=tuple(args), locations=locations, one_shot=harness.one_shot)
        invocation = Invocation(
            paths=paths,
            harness=harness,
            place=note.place(),
            program=program,
            environment=environment,
            has_dollar_budget=bool(harness.daily_cost_usd or context.facts.applied.config.budget.daily_cost_usd),
        )
        opening = continuity.launch(context, agent, invocation, note.started_at)
        if opening is None:
            return None
        args = continuity.agent_args(agent, invocation, opening, lambda: job.prompt(harness) if job else "")
        args = agent.without_repeats(args, note.place())
        args = agent.with_writable(agent.with_access(args, invocation), asks_file.folder(paths), note.place())
        args = agent.with_hooks(args, invocation)
        agent.before_launch(args, invocation)
        if harness.one_shot:
            relay.start(paths, harness.name, agent, env_file.values.values())
        if opening.check:
            program, *args = errand_runners.followed_by_errand(paths, harness, [program, *args])
    if job:
        run_setup.note_reached(paths, harness, job)
    runs.write(paths, harness.name, note)
    announce(paths, Event("launch", harness.name, "Launching its program.", "launch"))
    return Program(program, args, environment)


def _ready_worktree(context: Context) -> None:
    from . import worktree

    paths, harness = context.paths, context.harness
    if (tree := worktrees.of(paths, harness)) is None:
        raise worktrees.no_repository(harness)
    # A checkout runs the repository's filters and hooks, which need what the agent's own git would have.
    values = read_env_files(harness.env_file).values
    environment = {variable: value for variable, value in os.environ.items() if variable != "NOTIFY_SOCKET"}
    environment |= values | {"PATH": programs.search_path(paths, values, os.environ.get("PATH", ""))}
    try:
        told = worktree.make_ready(tree, environment, lambda: to_manager("EXTEND_TIMEOUT_USEC=60000000"))
    except Refusal as refusal:
        raise Refusal(masked(refusal.problem, values.values()), hint=refusal.hint) from None
    if told:
        announce(paths, Event("worktree", harness.name, told, "worktree"))
