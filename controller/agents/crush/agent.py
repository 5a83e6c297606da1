"""Crush: its command lines, and which database is its own."""

from collections.abc import Sequence
from pathlib import Path

from ...model.config import Harness
from ...model.places import Place
from ...model.turns import SessionStatus, Unattributed
from ..interface import Agent, Observation, Run
from ..shared import records
from ..shared.activity import GONE, by_folder, combined
from ..shared.arguments import keys_set, option_value, options_of, valued, with_prompt
from ..shared.processes import Process, live_process, writers_of

DATABASE = "crush.db"

_UNSUPPORTED = {
    "max_turns": "Crush has no limit on turns",
    "system_prompt_file": "Crush takes its instructions from AGENTS.md",
    "mcp_config": "Crush takes its MCP servers from its own crush.json",
    "allowed_tools": "a Crush one-shot approves every tool",
    "first_prompt": "Crush's terminal interface takes no prompt on its command line",
    "resume_prompt": "Crush is always started in a new conversation",
}


class Crush(Agent):
    program = "crush"
    can_resume = False
    counts_tokens = False  # its database keeps only the last request's figures
    dialogs = (
        ("To start, let's choose a provider and model", "enter confirm"),
        ("Would you like to initialize this project?", "Yep!"),
    )

    def unsupported(self, harness: Harness) -> dict[str, str]:
        reasons = keys_set(harness, _UNSUPPORTED)
        if harness.one_shot and not harness.auto_accept:
            reasons["auto_accept"] = "a Crush one-shot approves every tool, whatever this says"
        return reasons

    def terminal_args(self, args: Sequence[str], *, session: str | None, prompt: str | None) -> list[str]:
        return list(args)

    def chooses_session(self, args: Sequence[str]) -> bool:
        """Only releases after 0.46 have these options."""
        return any(word.partition("=")[0] in ("--session", "--continue") for word in options_of(args))

    def one_shot_args(self, harness: Harness, prompt: str, *, session: str | None = None) -> list[str]:
        quiet = [] if harness.quiet is False else ["--quiet"]
        return with_prompt(["run", *quiet, *valued({"--model": harness.model})], prompt)

    def session_status(self, session: str, place: Place) -> SessionStatus:
        return "missing"

    def session(self, run: Run) -> str | None:
        return None

    def observe(self, run: Run) -> Observation:
        from .database import read_sessions

        main = live_process(run.pid)
        if main is None:
            return GONE
        agent = main.nearest(lambda process: process.executable().name == "crush" or bool(_held_database(process)))
        held = _held_database(agent)
        database = held or _default_database(run.place)
        family = list(agent.family())
        # No row says which process wrote it.
        if writers_of(database) - {process.pid for process in family}:
            return Observation(turn=Unattributed("another Crush process uses the same database"))
        readings = read_sessions(database, agent.started_at) if records.modified(database) else []
        if held is None:
            return by_folder(run, readings, foreign=False)
        if not {"-y", "--yolo", "run"} & set(run.place.args):
            readings = [reading.given(family[1:]) for reading in readings]
        return combined(readings).observation()

    def narrate(self, line: str) -> list[str]:
        return [line]


def _held_database(process: Process) -> Path | None:
    return next((file.path for file in process.writes() if file.path.name == DATABASE), None)


def _default_database(place: Place) -> Path:
    workdir = place.workdir / (option_value(place.args, "-c", "--cwd") or "")
    return workdir / (option_value(place.args, "-D", "--data-dir") or ".crush") / DATABASE
