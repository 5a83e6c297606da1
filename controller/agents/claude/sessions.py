"""Which Claude Code session is whose, from the entry that each process keeps under sessions/<pid>.json."""

import os
import re
from datetime import datetime
from pathlib import Path

from ...base.values import replace
from ...model.program_config import Place
from ...model.readings import is_session_id
from ...model.turns import Activity, SessionStatus, Turn
from ..interface import LiveLaunch, Observation
from ..shared import records
from ..shared.activity import GONE, SessionActivity, by_folder, may_be_at_dialog, past_start_up, unfamiliar
from ..shared.processes import Process, live_process
from ..shared.records import Record, field, latest, number, text
from ..shared.trails import Trail
from .transcript import entries_backwards, holds_conversation, read_session, waiting_for, with_subagents

MOST_CANDIDATES = 16
SLUG_LENGTH = 200

_STATUSES: dict[str, Activity] = {"busy": "working", "waiting": "waiting", "idle": "idle", "shell": "idle"}


def config_folder(place: Place) -> Path:
    return place.folder("CLAUDE_CONFIG_DIR", ".claude")


def own_state_file(place: Place) -> Path:
    return (config_folder(place) if place.env.get("CLAUDE_CONFIG_DIR") else place.home) / ".claude.json"


def session_status(session: str, place: Place) -> SessionStatus:
    if transcript_of(session, place) is None:
        return "missing"
    return "in-use" if session in _held_sessions(place) else "free"


def transcript_of(session: str, place: Place) -> Path | None:
    return next(filter(holds_conversation, files_of(session, place)), None)


def files_of(session: str, place: Place) -> list[Path]:
    """Its transcripts in any project, newest first: a session opens from any folder, and moves with a worktree."""
    if not is_session_id(session):
        return []
    # A glob takes ten times as long, for each project that the user has ever opened.
    projects = str(config_folder(place) / "projects")
    files = (f"{projects}/{name}/{session}.jsonl" for name in records.names_in(projects))
    return records.newest_first(map(Path, filter(os.path.exists, files)))


def current_session(launch: LiveLaunch) -> str | None:
    agent = _agent(launch)
    entry = agent and _entry(agent, launch.place)
    transcript = transcript_of(text(entry, "sessionId"), launch.place)
    return transcript.stem if transcript else None


def entry_file(launch: LiveLaunch) -> Path | None:
    agent = _agent(launch)
    return _entry_path(agent, launch.place) if agent and _entry(agent, launch.place) else None


def observe(launch: LiveLaunch) -> Observation:
    agent = _agent(launch)
    if agent is None:
        return GONE
    if entry := _entry(agent, launch.place):
        return _by_entry(entry, agent, launch.place)
    guess = _by_folder(launch, agent.started_at)
    last_active = guess.turn.last_active if isinstance(guess.turn, Turn) else None
    path = _entry_path(agent, launch.place)
    if (written := records.modified(path)) and not _start_ticks(records.load(path)):
        return unfamiliar("Claude Code's session entry cannot be read", latest([written, last_active])).observation()
    # A version that keeps entries writes none until its dialogs are answered.
    expected_entry = records.modified(path.parent) is not None or last_active is None
    return replace(guess, at_dialog=expected_entry and may_be_at_dialog(launch, agent))


def turn_left(place: Place, session: str, since: datetime) -> Turn | None:
    transcript = transcript_of(session, place)
    return read_session(transcript, since).turn() if transcript else None


def trail(launch: LiveLaunch) -> Trail | None:
    agent = _agent(launch)
    transcript = agent and transcript_of(text(_entry(agent, launch.place), "sessionId"), launch.place)
    return Trail(agent, list(map(entries_backwards, with_subagents(transcript)))) if agent and transcript else None


def status_changed(launch: LiveLaunch) -> datetime | None:
    agent = _agent(launch)
    return records.from_milliseconds(_entry(agent, launch.place), "statusUpdatedAt") if agent else None


def _by_entry(entry: Record, agent: Process, place: Place) -> Observation:
    transcript = transcript_of(text(entry, "sessionId"), place)
    seen = read_session(transcript, agent.started_at) if transcript else SessionActivity()
    status = text(entry, "status")
    changed = records.from_milliseconds(entry, "statusUpdatedAt")
    if status in _STATUSES:
        # Reaching the prompt after a start is a change of status, but no activity.
        untouched = status == "idle" and seen.last_active is None and not field(entry, "promptedAt")
        readable = None if changed and seen.activity == "unknown" else seen.last_active
        seen = SessionActivity(_STATUSES[status], None if untouched else latest([changed, readable]))
    elif field(entry, "status") is not None or past_start_up(agent):
        seen = unfamiliar("Claude Code reports a status that is not known", latest([changed, seen.last_active]))
    observation = seen.observation(session=transcript.stem if transcript else None, background_shell=status == "shell")
    observation = replace(observation, ends_in=(_entry_path(agent, place),))
    if status == "idle":
        transcripts = with_subagents(transcript) if transcript else ()
        return replace(observation, sources=(_entry_path(agent, place), *transcripts))
    if status != "waiting":
        return observation
    return replace(observation, waiting_for=waiting_for(text(entry, "waitingFor"), transcript, agent.started_at))


def transcripts_in(place: Place) -> list[Path]:
    """The transcripts of its workdir, most recently written first."""
    # One dash for each UTF-16 unit, as JavaScript counts. A long name is cut and ends in a hash.
    slug = re.sub(r"[^A-Za-z0-9]", lambda c: "--" if ord(c[0]) > 0xFFFF else "-", os.path.realpath(place.workdir))
    folder = slug if len(slug) <= SLUG_LENGTH else f"{slug[:SLUG_LENGTH]}*"
    return records.search(config_folder(place) / "projects", f"{folder}/*.jsonl")[:MOST_CANDIDATES]


def _by_folder(launch: LiveLaunch, since: datetime) -> Observation:
    activities = {path.stem: read_session(path, since) for path in transcripts_in(launch.place)}
    active = {session for session, seen in activities.items() if seen.last_active}
    held = _held_sessions(launch.place)
    return by_folder(launch, [activities[session] for session in active - held], foreign=bool(active & held))


def _agent(launch: LiveLaunch) -> Process | None:
    def is_agent(process: Process) -> bool:
        program = process.executable()
        installed = program.name in ("claude", "claude.exe") or program.parts[-3:-1] == ("claude", "versions")
        return installed or _entry(process, launch.place) is not None

    main = live_process(launch.pid)
    return main and main.nearest(is_agent)


def _entry(process: Process, place: Place) -> Record | None:
    """A process's session entry. That outlives a SIGKILL, so the start time has to match as well as the pid."""
    entry = records.load(_entry_path(process, place))
    return entry if _start_ticks(entry) == str(process.start_ticks) else None


def _entry_path(process: Process, place: Place) -> Path:
    return config_folder(place) / f"sessions/{process.own_pid()}.json"


def _start_ticks(entry: Record | None) -> str | None:
    ticks = text(entry, "procStart") or str(number(entry, "procStart"))
    return ticks if ticks.isdecimal() else None


def _held_sessions(place: Place) -> set[str]:
    paths = records.search(config_folder(place) / "sessions", "*.json")
    processes = (live_process(int(path.stem)) for path in paths if path.stem.isdecimal())
    return {text(_entry(process, place), "sessionId") for process in processes if process}
