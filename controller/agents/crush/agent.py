"""Crush: its command lines, and which database is its own."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from ...base.errors import Refusal
from ...model.config import Harness
from ...model.days import Day
from ...model.program_config import Place
from ...model.readings import Report, Usage, is_session_id
from ...model.spending import Cost
from ...model.turns import SessionStatus, Unattributed
from ..interface import Agent, Inspection, Invocation, LiveLaunch, Observation, OwnFiles, Totals
from ..shared import records
from ..shared.activity import GONE, by_folder, combined
from ..shared.arguments import keys_set, option_value, options_of, valued
from ..shared.entries import Entry
from ..shared.processes import Process, kernel_now, live_process, writers_of
from ..shared.trails import Trail

DATABASE = "crush.db"
REOPENS = "has --session"  # the key, in a launch's place, of what its version said
HELP_SECONDS = 10.0

_SHARED_SERVER = "CRUSH_CLIENT_SERVER"
_SESSION_OPTION = r"(?s)-[dy]*[sC].*|--(session|continue)(=.*)?"
_UNSUPPORTED = {
    "max_turns": "Crush has no limit on turns",
    "system_prompt_file": "Crush takes its instructions from AGENTS.md",
    "mcp_config": "Crush takes its MCP servers from its own crush.json",
    "allowed_tools": "a Crush one-shot approves every tool",
    "first_prompt": "Crush's terminal interface takes no prompt on its command line",
}

_own_conversations: set[tuple[Process, str]] = set()


class Crush(Agent):
    program = "crush"
    terminal_takes_prompt = False
    can_deny = False
    counts_tokens = False  # its database keeps only the last request's figures
    records_cost = True
    for_a_night = (("args", ["--yolo"], "It uses every tool without asking."),)
    dialogs = (
        ("To start, let's choose a provider and model", "enter confirm"),
        ("Would you like to initialize this project?", "Yep!"),
    )
    tested = ("0.46.1", "0.46.1")
    without_a_prompt = "No prompt provided"
    project_files = ("crush.json", ".crush.json")

    def own_files(self, owners: Place, own: Path) -> OwnFiles:
        settings = owners.env.get("CRUSH_GLOBAL_CONFIG") or owners.folder("XDG_CONFIG_HOME", ".config") / "crush"
        return OwnFiles(variables={"CRUSH_GLOBAL_DATA": str(own / "crush")}, read=[owners.workdir / settings])

    def unsupported(self, harness: Harness) -> dict[str, str]:
        reasons = keys_set(harness, _UNSUPPORTED)
        if not harness.one_shot:
            reasons |= keys_set(harness, {"resume_prompt": _UNSUPPORTED["first_prompt"]})
        return reasons

    def default_environment(self, harness: Harness) -> dict[str, str]:
        return {_SHARED_SERVER: "0"}

    def check_launch(self, invocation: Invocation) -> None:
        if invocation.environment.get(_SHARED_SERVER, "").lower() not in ("", "0", "f", "false"):
            problem = f"with {_SHARED_SERVER} set, Crush runs its turns in a shared server that no stop reaches"
            raise Refusal(problem, hint=f"set {_SHARED_SERVER}=0 in its env_file")

    def ask_program(self, invocation: Invocation) -> dict[str, str]:
        import subprocess

        from ..shared import probes

        if Path(invocation.program).name != self.program:
            return {}  # a wrapper may drop its arguments, and so would do its task
        try:
            done = probes.run(invocation, "--help", seconds=HELP_SECONDS)
        except (OSError, subprocess.SubprocessError):
            return {}
        return {REOPENS: "yes"} if re.search(rb"--session\b(?!-)", done.stdout) else {}

    def terminal_args(self, args: Sequence[str], *, session: str | None) -> list[str]:
        return [*valued({"--session": session}), *args]

    def chooses_session(self, args: Sequence[str]) -> bool:
        return any(re.fullmatch(_SESSION_OPTION, word) for word in options_of(args))

    def one_shot_args(self, harness: Harness, *, session: str | None = None) -> list[str]:
        quiet = [] if harness.quiet is False else ["--quiet"]
        options = valued({"--model": harness.model, "--session": session})
        return ["run", *quiet, *options, *harness.args]

    def session_status(self, session: str, place: Place) -> SessionStatus:
        from .database import has_conversation

        database = _default_database(place)
        if REOPENS not in place.env:
            return "unsupported"
        if not (is_session_id(session) and has_conversation(database, session)):
            return "missing"
        return "in-use" if writers_of(database) else "free"  # nothing says which of them another Crush has open

    def session(self, launch: LiveLaunch) -> str | None:
        main = live_process(launch.pid)
        return _conversation(launch, _agent(main)) if main else None

    def session_usage(self, place: Place, session: str) -> Usage:
        from .database import read_outcome

        return read_outcome(_default_database(place), session)

    def entries(self, place: Place, session: str) -> Iterator[Entry]:
        from .entries import entries_backwards

        return entries_backwards(_default_database(place), session)

    def begun_between(self, place: Place, start: datetime, end: datetime) -> list[str]:
        from .database import conversations_begun

        return conversations_begun(_default_database(place), start, end)

    def recent_sessions(self, place: Place, since: datetime) -> list[str]:
        return self.begun_between(place, since, kernel_now())[::-1]  # only a one-shot takes work, each in a new one

    def records_folder(self, place: Place) -> Path:
        return _default_database(place).parent

    def cost(self, place: Place, session: str, day: Day, cursor: str, told: Totals) -> Cost:
        from .database import cost_on

        return cost_on(_default_database(place), session, day, cursor)

    def observe(self, launch: LiveLaunch) -> Observation:
        from .database import read_sessions

        main = live_process(launch.pid)
        if main is None:
            return GONE
        agent = _agent(main)
        held = _held_database(agent)
        database = held or _default_database(launch.place)
        family = list(agent.family())
        # No row says which process wrote it.
        if writers_of(database) - {process.pid for process in family}:
            return Observation(turn=Unattributed("another Crush process uses the same database"))
        readings = read_sessions(database, agent.started_at) if records.modified(database) else []
        if held is None:
            return by_folder(launch, readings, foreign=False)
        if not {"-y", "--yolo", "run"} & set(launch.place.args):
            readings = [reading.given(family[1:]) for reading in readings]
        return combined(readings).observation(session=_conversation(launch, agent))

    def trail(self, launch: LiveLaunch) -> Trail | None:
        from . import entries

        main = live_process(launch.pid)
        agent = main and _agent(main)
        held = agent and _held_database(agent)
        return Trail(agent, entries.threads(held)) if agent and held else None

    def turn_began(self, launch: LiveLaunch) -> datetime | None:
        from . import entries

        main = live_process(launch.pid)
        held = main and _held_database(_agent(main))
        return entries.turn_began(held) if held else None

    def shows_its_prompt(self, screen: str) -> bool:
        return "ctrl+p" in screen

    def inspect(self, invocation: Invocation, words: list[str], screen: str, report: Report) -> Inspection:
        asks = not {"-y", "--yolo", "run"} & set(words)
        return Inspection(mode="ask" if asks else "yolo", asks=asks)

    def narrate(self, line: str) -> list[str]:
        return [line]


def _agent(main: Process) -> Process:
    return main.nearest(lambda process: process.executable().name == "crush" or bool(_held_database(process)))


def _conversation(launch: LiveLaunch, agent: Process) -> str | None:
    from .database import newest_conversation

    held = _held_database(agent)
    # A failed turn would be retried, and a one-shot that cannot go back to it would do its whole task again.
    if held is None or (launch.one_shot and REOPENS not in launch.place.env):
        return None
    newest = newest_conversation(held, agent.started_at)
    if newest and (agent, newest) not in _own_conversations:  # the search for writers is slow
        if writers_of(held) - {process.pid for process in agent.family()}:
            return None
        _own_conversations.add((agent, newest))
    return newest


def _held_database(process: Process) -> Path | None:
    return next((file.path for file in process.writes(DATABASE) if file.path.name == DATABASE), None)


def _default_database(place: Place) -> Path:
    workdir = place.workdir / (option_value(place.args, "-c", "--cwd") or "")
    if chosen := option_value(place.args, "-D", "--data-dir"):
        return workdir / chosen / DATABASE
    # Crush uses the nearest data folder at or above its own.
    candidates = [folder / ".crush" / DATABASE for folder in (workdir, *workdir.parents)]
    return next((each for each in candidates if records.modified(each.parent)), candidates[0])
