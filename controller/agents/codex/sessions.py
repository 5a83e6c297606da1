"""Which Codex thread is whose, from the files that each process holds open."""

import os
from datetime import datetime

from ...base.values import replace
from ...model.program_config import Place
from ...model.turns import SessionStatus, Turn
from ..interface import LiveLaunch, Observation
from ..shared import records
from ..shared.activity import GONE, SessionActivity, by_folder, combined, may_be_at_dialog
from ..shared.processes import OpenFile, Process, live_process, writers_of
from ..shared.trails import Trail
from . import rollout_files
from .entries import entries_backwards
from .rollout import last_turn_began, read_header, read_thread, was_never_prompted
from .rollout_files import thread_id
from .settings import config_folder, working_folder

MOST_THREADS = 32
LOCKS = "thread-writer-locks"
SCRIPT_RUNNER = "codex-code-mode"  # it writes at each poll of a command, however stuck that is


def session_status(session: str, place: Place) -> SessionStatus:
    rollouts = rollout_files.of_thread(place, session)
    if not any(map(read_header, rollouts)):
        return "free" if rollout_files.is_compressed(place, session) else "missing"
    if any(map(writers_of, rollouts)):
        return "in-use"
    # One that was made for a prompt, and stopped before it took that, is no conversation yet.
    is_empty = len(rollouts) == 1 and was_never_prompted(rollouts[0])
    return "missing" if is_empty else "free"


def current_session(launch: LiveLaunch) -> str | None:
    agent = agent_process(launch.pid)
    return _conversation(_rollouts(agent), agent.started_at) if agent else None


def observe(launch: LiveLaunch) -> Observation:
    agent = agent_process(launch.pid)
    if agent is None:
        return GONE
    since = agent.started_at
    if rollouts := _rollouts(agent):
        # Each command gets a session of its own; MCP servers and Codex's helpers stay in the agent's.
        commands = [child for child in agent.children() if child.session_leader != agent.session_leader]
        seen = combined([read_thread(rollout.handle, since).given(commands) for rollout in rollouts])
        thread = _conversation(rollouts, since)
        if thread and seen.activity == "idle":
            seen = _with_goal(seen, launch, thread)
        observation = seen.observation(session=thread, background_shell=bool(commands))
        if commands or seen.activity != "idle":
            return replace(observation, ends_in=tuple(rollout.path for rollout in rollouts))
        # Its next turn may be in a new file, or in an old thread, which it locks first.
        folders = (*rollout_files.newest_folders(launch.place), config_folder(launch.place) / LOCKS)
        return replace(observation, sources=(*(rollout.path for rollout in rollouts), *folders))
    if _holds_a_thread(agent):
        return SessionActivity().observation()  # a new thread has no rollout until its first prompt
    activities, foreign = _active_in_folder(launch.place, since)
    # A version that locks its threads takes no lock until its dialogs are answered.
    expected_lock = records.modified(config_folder(launch.place) / LOCKS) is not None or not activities
    guess = by_folder(launch, activities, foreign=foreign)
    return replace(guess, at_dialog=expected_lock and may_be_at_dialog(launch, agent))


def turn_left(place: Place, session: str, since: datetime) -> Turn | None:
    rollouts = rollout_files.of_thread(place, session)
    return read_thread(rollouts[0], since).turn() if rollouts else None


def recent_threads(place: Place, since: datetime) -> list[str]:
    workdir = os.path.realpath(working_folder(place.args, place))
    rollouts = rollout_files.search(place, "rollout-*.jsonl")[:MOST_THREADS]
    headers = {path: read_header(path) for path in rollouts if (records.modified(path) or since) >= since}
    own = (path for path, header in headers.items() if header and header.cwd == workdir and not header.subagent)
    return list(filter(None, map(thread_id, own)))


def trail(launch: LiveLaunch) -> Trail | None:
    agent = agent_process(launch.pid)
    if agent is None:
        return None
    return Trail(agent, [entries_backwards(file.handle) for file in _conversation_first(agent)], (SCRIPT_RUNNER,))


def turn_began(launch: LiveLaunch) -> datetime | None:
    agent = agent_process(launch.pid)
    rollouts = _conversation_first(agent) if agent else []
    return last_turn_began(rollouts[0].handle) if rollouts else None


def _conversation_first(agent: Process) -> list[OpenFile]:
    rollouts = _rollouts(agent)
    thread = _conversation(rollouts, agent.started_at) if len(rollouts) > 1 else None
    return sorted(rollouts, key=lambda file: thread_id(file.path) != thread)


def agent_process(main_pid: int) -> Process | None:
    main = live_process(main_pid)
    return main and main.nearest(lambda process: process.executable().name == "codex" or _holds_a_thread(process))


def _with_goal(seen: SessionActivity, launch: LiveLaunch, thread: str) -> SessionActivity:
    from .goals import awaited

    what = "" if launch.one_shot else awaited(launch.place, thread, seen.last_active)
    return replace(seen, activity="waiting", waiting_for=what) if what else seen


def _holds_a_thread(process: Process) -> bool:
    return any(file.path.parent.name == LOCKS or thread_id(file.path) for file in process.writes(".lock", ".jsonl"))


def _rollouts(agent: Process) -> list[OpenFile]:
    held = {file.path: file for file in agent.writes(".jsonl") if thread_id(file.path)}
    since = agent.started_at
    return sorted(held.values(), key=lambda file: records.modified(file.handle) or since, reverse=True)[:MOST_THREADS]


def _conversation(rollouts: list[OpenFile], since: datetime) -> str | None:
    """The thread last used, since Codex keeps one open after the user leaves it."""
    threads = [file.path for file in rollouts if (header := read_header(file.path)) and not header.subagent]
    if len(threads) > 1:
        threads.sort(key=lambda path: read_thread(path, since).last_active or since, reverse=True)
    return thread_id(threads[0]) if threads else None


def _active_in_folder(place: Place, since: datetime) -> tuple[list[SessionActivity], bool]:
    """The activity of each of the threads that no process holds, and whether any other was active."""
    workdir = os.path.realpath(working_folder(place.args, place))
    threads: dict[str, SessionActivity] = {}
    subagents, foreign = [], False
    for rollout in rollout_files.search(place, "rollout-*.jsonl")[:MOST_THREADS]:
        header = read_header(rollout)
        if header and header.cwd == workdir and (seen := read_thread(rollout, since)).last_active:
            if writers_of(rollout):
                foreign = True
            elif header.subagent:
                subagents.append(seen)
            else:
                threads.setdefault(thread_id(rollout) or rollout.name, seen)  # the file of its last rewind
    return [combined([thread, *subagents]) for thread in threads.values()], foreign
