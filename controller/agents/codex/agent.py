"""Codex: its command lines and its output."""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from ...model.config import Harness
from ...model.places import Place
from ...model.readings import Report, Usage
from ...model.turns import SessionStatus, Turn, Unattributed
from ..interface import Agent, Observation, Run
from ..shared.arguments import keys_set, options_of, valued, with_prompt
from ..shared.narration import narrate_json, short, tool_call
from ..shared.records import Record, field, items, number, parse, text
from . import sandbox, sessions, usage

_UNSUPPORTED = {
    "max_turns": "Codex has no limit on turns",
    "system_prompt_file": "Codex takes its instructions from AGENTS.md",
    "mcp_config": "Codex takes its MCP servers from its own config.toml",
    "allowed_tools": "Codex has no list of allowed tools",
}
# fmt: off
_TAKE_A_VALUE = {
    "-a", "--ask-for-approval", "-c", "--config", "-C", "--cd", "-m", "--model", "-p", "--profile", "-s", "--sandbox",
    "--add-dir", "--disable", "--enable", "--env", "--local-provider", "--remote", "--remote-auth-token-env",
}
_SERVICES = {"agents", "app-server", "e", "exec", "exec-server", "remote-control", "review"}
# fmt: on
_OPEN_A_SESSION = {"resume", "fork"}


class Codex(Agent):
    program = "codex"
    location_variables = ("CODEX_HOME",)
    key_variables = ("CODEX_API_KEY", "OPENAI_API_KEY")
    counts_tokens = True
    reports_usage = True
    # If they are missing it makes them for each command, and another Codex that sees them come or go refuses its turn.
    mount_points = (".agents", ".aws", ".codex", ".git")
    dialogs = (
        ("Welcome to Codex", "Sign in with ChatGPT"),
        ("Trust this folder?", "Trust and continue"),
    )

    def unsupported(self, harness: Harness) -> dict[str, str]:
        quiet = {"quiet": "Codex's progress is always logged"} if harness.quiet else {}
        return keys_set(harness, _UNSUPPORTED) | quiet

    def terminal_args(self, args: Sequence[str], *, session: str | None, prompt: str | None) -> list[str]:
        words, command = list(args), _subcommand(args)
        if prompt is not None and command is None and (operands := _operands(args)):
            prompt = f"{words.pop(operands[0])}\n\n{prompt}"  # Codex refuses a second prompt
        # Otherwise turns run in a shared server, outside the unit, and outlive a stop.
        if "--no-daemon" not in options_of(args) and command not in _SERVICES and not _runs_elsewhere(args):
            words.insert(0, "--no-daemon")
        return with_prompt(["resume", session, *words] if session else words, prompt)

    def chooses_session(self, args: Sequence[str]) -> bool:
        return _subcommand(args) is not None or _runs_elsewhere(args)

    def one_shot_args(self, harness: Harness, prompt: str, *, session: str | None = None) -> list[str]:
        options = valued({"--sandbox": harness.auto_accept and "workspace-write", "--model": harness.model})
        args = ["exec", "--json", "--skip-git-repo-check", *options, *(["resume", session] if session else [])]
        return with_prompt(args, "- " if prompt == "-" else prompt)  # a lone dash means standard input

    def with_writable(self, args: list[str], folder: Path, place: Place) -> list[str]:
        command = _subcommand(args)
        is_local = command in (None, "exec", *_OPEN_A_SESSION) and not _runs_elsewhere(args)
        if not (is_local and sandbox.writes_workspace(args, place)):
            return args
        at = _operands(args)[0] + 1 if command else 0  # `exec` takes it, and `exec resume` does not
        return [*args[:at], f"--add-dir={folder}", *args[at:]]

    def session_status(self, session: str, place: Place) -> SessionStatus:
        return sessions.session_status(session, place)

    def session(self, run: Run) -> str | None:
        return sessions.current_session(run)

    def observe(self, run: Run) -> Observation:
        if _runs_elsewhere(run.place.args):
            return Observation(turn=Unattributed("its turns run on a remote server"))
        return sessions.observe(run)

    def turn_left(self, place: Place, session: str, since: datetime) -> Turn | None:
        return sessions.turn_left(place, session, since)

    def narrate(self, line: str) -> list[str]:
        return narrate_json(line, _tell)

    def report_in(self, line: str, now: datetime) -> Report:
        record = parse(line)
        return Report(session=text(record, "thread_id")) if text(record, "type") == "thread.started" else Report()

    def account(self, place: Place) -> Path:
        return Path(os.path.realpath(sessions.config_folder(place)))

    def account_usage(self, place: Place) -> Usage:
        return usage.account_usage(place)

    def session_usage(self, place: Place, session: str) -> Usage:
        return usage.session_usage(place, session)

    def tokens(self, place: Place, session: str, since: datetime, cursor: str) -> tuple[int, str] | None:
        return usage.tokens(place, session, since, cursor)


def _runs_elsewhere(args: Sequence[str]) -> bool:
    return any(word.partition("=")[0] in ("--remote", "--cloud") for word in options_of(args))


def _subcommand(args: Sequence[str]) -> str | None:
    operands = _operands(options_of(args))
    return args[operands[0]] if operands and args[operands[0]] in _OPEN_A_SESSION | _SERVICES else None


def _operands(args: Sequence[str]) -> list[int]:
    """The positions of the words that are neither an option nor an option's value."""
    options = options_of(args)
    positions, option = [], ""
    for position, word in enumerate(options):
        if word.startswith("-"):
            option = word
        elif option in _TAKE_A_VALUE:
            option = ""
        elif option not in ("-i", "--image"):  # which takes every word up to the next option
            positions.append(position)
    return [*positions, *range(len(options) + 1, len(args))]


def _tell(record: Record) -> list[str]:
    item = field(record, "item")
    match text(record, "type"), text(item, "type"):
        case "thread.started", _:
            return [f"session {text(record, 'thread_id')}"]
        case "turn.completed", _:
            sent, received = (number(record, "usage", key) or 0 for key in ("input_tokens", "output_tokens"))
            return [f"finished, {sent:.0f} tokens in, {received:.0f} out"]
        case "turn.failed", _:
            return [short(f"failed: {text(record, 'error', 'message')}")]
        case "error", _:
            return [short(f"error: {text(record, 'message')}")]
        case "item.started", "command_execution":
            return [short(f"> {text(item, 'command')}")]
        case "item.started", "mcp_tool_call":
            return [tool_call(f"{text(item, 'server')}.{text(item, 'tool')}", field(item, "arguments"))]
        case "item.started", "collab_tool_call":
            return [tool_call(text(item, "tool"), item)]
        case "item.completed", "agent_message":
            return text(item, "text").splitlines()
        case "item.completed", "error":
            return [short(f"warning: {text(item, 'message')}")]  # the turn goes on
        case "item.completed", _ if text(item, "status") in ("failed", "declined"):
            code = number(item, "exit_code")
            outcome = text(item, "status") if code is None else f"exit code {code:.0f}"
            return [short(f"tool error: {outcome} {text(item, 'aggregated_output') or text(item, 'error', 'message')}")]
        case "item.completed", "file_change":
            return [short(f"> {text(change, 'kind')} {text(change, 'path')}") for change in items(item, "changes")]
        case "item.completed", "web_search":
            return [tool_call("search", item)]
    return []
