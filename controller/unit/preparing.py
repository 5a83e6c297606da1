"""Make this process ready to become the agent: its folder, environment, terminal and arguments."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..agents import programs
from ..agents.interface import Agent, Invocation
from ..agents.registry import AGENTS
from ..agents.shared.arguments import give_as_input
from ..base import machine
from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.values import replace
from ..model.config import Harness, is_capped
from ..model.inputs import LaunchCheck
from ..model.notices import Notice
from ..rules.work import launches
from ..store import asks_file, catalog, own_folders, rehearsals, worktrees
from ..store.announcing import announce
from ..store.launch_notes import LaunchNote
from .context import Context
from .program import Program, from_config


def prepare(context: Context, note: LaunchNote) -> Program | None:
    """The program to become. None if the run turns out to be held."""
    paths, harness = context.paths, context.harness
    agent = AGENTS.get(harness.adapter)
    if agent and (obstacle := agent.obstacle(harness)):
        raise Refusal(obstacle[0], hint=obstacle[1])
    if agent and rehearsals.runtime_folder(paths, harness.name).exists():
        from ..systemd import transient, units

        transient.stop(units.rehearsal_unit_of(harness.name))
    if was := context.facts.applied.renamed.get(harness.name):
        own_folders.rename_owner(paths, was, harness.name)
    if harness.worktree:
        ready_worktree(context)
    if harness.setup or context.facts.state.record(harness.name).work.left:
        if not _ready_workdir(context):
            return None
        note = replace(note, started_at=machine.now())
    job = None
    if programs.needs_run_setup(harness):
        from . import run_hooks, run_setup  # most starts are of residents, hundreds at once

        job = run_setup.set_up(paths, context.preview(LaunchCheck()).case, note.started_at)
        if harness.pre_run:  # which may have taken long
            context.look_again()
            if context.preview(LaunchCheck()).action != "start":
                return None
    program = from_config(paths, harness.name, programs.config_of(harness), note)
    if job:
        args, environment = run_setup.for_its_program(paths, harness, job, program.args, program.spawner.environment)
        spawner = run_hooks.with_data_folder(replace(program.spawner, environment=environment), job.setup)
        program = replace(program, args=args, spawner=spawner)
    if (tree := worktrees.of(paths, harness)) and tree.is_a_clone:
        from . import fetching

        fetching.start_beside(paths, harness.name, tree)
    if agent and agent.terminal_takes_prompt and not harness.one_shot:
        from . import request_shell

        request_shell.start_beside(paths, harness.name)  # while this process's output still goes to the journal
    if programs.has_terminal(harness):
        from ..systemd import terminal

        terminal.find_tmux()
        terminal.Terminal(paths, harness.name).take_over(agent=agent is not None)
    ready = _as_an_agent(context, agent, program, lambda: job.prompt(harness) if job else "") if agent else program
    if job and ready:
        run_setup.note_reached(paths, harness, job)
    return ready


def _folder_for_commands(paths: Paths, harness: Harness) -> Path:
    """The one in which `ask` and `done` have to write."""
    return catalog.CALLS.path(paths, harness.name) if harness.confine else asks_file.folder(paths)


def _as_an_agent(context: Context, agent: Agent, program: Program, own_prompt: Callable[[], str]) -> Program | None:
    from . import confining, continuity, relay, request_shell
    from .workplace import Workplace

    paths, harness, file = context.paths, context.harness, program.file
    invocation = invocation_for(paths, harness, program, is_capped=is_capped_now(context))
    place, environment = invocation.place, dict(invocation.environment)
    note = replace(
        program.note, workdir=str(place.workdir), args=place.args, locations=dict(place.env), one_shot=harness.one_shot
    )
    agent.check_launch(invocation)
    confining.bring_conversations(context.facts.state, agent, invocation)
    decision = continuity.launch(context, agent, invocation, note.started_at)
    if (opening := decision.opening) is None:
        return None
    Workplace(harness=harness, spawner=program.spawner).arrange(launches.task_of(decision.case))
    prompt = continuity.prompt_of(agent, invocation, opening, own_prompt)
    words = with_ours(
        agent, invocation, agent.without_repeats(continuity.agent_args(agent, invocation, opening), place)
    )
    if harness.one_shot:
        relay.start(paths, harness.name, agent, program.spawner.secrets)
        give_as_input(prompt)
    elif prompt:
        words = agent.with_prompt(words, prompt, invocation)
    if opening.check:
        file, *words = request_shell.followed_by_check(paths, harness, [file, *words])
    return Program(file=file, args=words, spawner=replace(program.spawner, environment=environment), note=note)


def invocation_for(paths: Paths, harness: Harness, program: Program, *, is_capped: bool) -> Invocation:
    agent = AGENTS[harness.adapter]
    with suppress(OSError):  # from inside a sandbox, it could not be made
        asks_file.make_folder(paths)
        for name in agent.mount_points:
            (_folder_for_commands(paths, harness) / name).mkdir(exist_ok=True)
    environment = agent.default_environment(harness) | program.spawner.given_environment
    invocation = programs.invocation_of(paths, harness, program.file, environment, program.args)
    invocation = replace(invocation, is_capped=is_capped, entrance=program.spawner.entrance)
    programs.furnish(invocation, guard=True)
    invocation.entrance()
    return replace(
        invocation, place=replace(invocation.place, env={**invocation.place.env, **agent.ask_program(invocation)})
    )


def with_ours(agent: Agent, invocation: Invocation, words: list[str]) -> list[str]:
    """Its command line with its access and our hooks, for which all is then ready."""
    folder = _folder_for_commands(invocation.paths, invocation.harness)
    words = agent.with_writable(agent.with_access(words, invocation), folder, invocation.place)
    agent.before_launch(words := agent.with_hooks(words, invocation), invocation)
    return words


def is_capped_now(context: Context) -> bool:
    state, queues = context.facts.state, context.facts.applied.queues_of(context.harness)
    has_one = any(task.max_cost_usd is not None for queue in queues for task in state.tasks_of(queue).open)
    return has_one or is_capped(context.harness, context.facts.applied.config.budget)


def _ready_workdir(context: Context) -> bool:
    """Puts away what the last task left, and runs `setup`. Returns whether the launch may still go on."""
    from .workplace import Workplace

    workplace = Workplace.of(context)
    workplace.put_away(context, context.preview(LaunchCheck()).case)
    workplace.set_up(context.preview(LaunchCheck()).case)
    context.look_again()
    return context.preview(LaunchCheck()).action == "start"


def ready_worktree(context: Context) -> None:
    from . import worktree
    from .workplace import spawner_for

    paths, harness = context.paths, context.harness
    if (tree := worktrees.of(paths, harness)) is None:
        raise worktrees.no_repository(harness)
    # A checkout runs the repository's filters and hooks, which need what the agent's own git would have.
    if told := worktree.make_ready(
        tree, spawner_for(paths, harness, "/"), start_from=context.facts.state.record(harness.name).work.landing
    ):
        announce(paths, Notice("worktree", harness.name, told, "worktree"))
