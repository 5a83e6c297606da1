"""Claude Code: its command lines and its output."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from ...base.errors import Refusal
from ...model.config import Harness
from ...model.days import Day
from ...model.program_config import Place
from ...model.readings import Report
from ...model.spending import Cost
from ...store import reports
from ..interface import Agent, Inspection, Invocation, Totals
from ..shared.arguments import give_as_input, is_command, valued, with_operand
from ..shared.entries import Entry
from ..shared.narration import narrate_json, short, tool_call
from ..shared.records import Record, field, items, modified, number, parse, text
from . import confinement, injection, limits, plugin, reopening, sessions, settings, status_line, usage
from .hooks import AUTONOMOUS_MODES
from .transcript import entries_backwards

_NO_RECORDS = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"


class ClaudeCode(Agent):
    program = "claude"
    location_variables = ("CLAUDE_CONFIG_DIR",)
    clean_exit_codes = (143, 129)
    key_variables = ("ANTHROPIC_API_KEY",)
    denies_by_default = True
    counts_tokens = True
    records_cost = True
    records_off_option = "--no-session-persistence"
    prices_every_model = True
    keeps_a_budget = True
    conversation_keeps_model = True
    reports_usage = True
    has_hooks = True
    hooks_handle_asks = True
    hook_switches = "disableAllHooks or --bare"
    autonomous_modes = AUTONOMOUS_MODES
    for_a_night = (("args", ["--permission-mode", "auto"], "It uses tools without asking, and refuses risky ones."),)
    dialogs = (
        ("Trust this folder?", "No, exit"),
        ("Bypass Permissions mode", "No, exit"),
        ("Detected a custom API key", "Do you want to use this API key?"),
        ("Welcome to Claude Code", "Choose the text style"),
        ("Welcome to Claude Code", "Select login method"),
    )
    tested = ("2.1.286", "2.1.358")
    without_a_prompt = "Input must be provided"
    for_a_rehearsal: Mapping[str, str] = {_NO_RECORDS: "1"}
    hooks_fire_at_start = True
    project_folders = (".claude",)
    project_files = (".mcp.json",)

    own_files = staticmethod(confinement.own_files)
    furnish = staticmethod(confinement.furnish)
    bring_conversation = staticmethod(confinement.bring_conversation)
    default_environment = staticmethod(injection.default_environment)
    with_hooks = staticmethod(injection.with_hooks)
    chooses_session = staticmethod(reopening.chooses_session)
    without_repeats = staticmethod(reopening.without_repeats)
    session = staticmethod(sessions.current_session)
    session_status = staticmethod(sessions.session_status)
    observe = staticmethod(sessions.observe)
    collect = staticmethod(status_line.collect)
    trail = staticmethod(sessions.trail)
    turn_began = staticmethod(sessions.status_changed)
    turn_left = staticmethod(sessions.turn_left)
    is_metered = staticmethod(settings.is_metered)
    readings_on = staticmethod(limits.paid_usage_on)
    account_usage = staticmethod(usage.account_usage)
    session_usage = staticmethod(usage.session_usage)
    tokens = staticmethod(usage.tokens)

    def unsupported(self, harness: Harness) -> dict[str, str]:
        reasons = {
            "quiet": "Claude Code's progress is always logged",
            "allow_commits": "Claude Code's own permissions say whether it may run git",
        }
        return {key: reason for key, reason in reasons.items() if getattr(harness, key)}

    def terminal_args(self, args: Sequence[str], *, session: str | None) -> list[str]:
        args = reopening.without(args, "--tmux")  # it would move to the user's own tmux server, outside the unit
        return ["--resume", session, *args] if session else args

    def with_prompt(self, args: list[str], prompt: str, invocation: Invocation) -> list[str]:
        if is_command(prompt) or injection.is_service(args):
            return with_operand(args, prompt)
        give_as_input(prompt)  # it then reads its keys from /dev/tty
        return args

    def is_followed(self, args: Sequence[str]) -> bool:
        return not injection.is_view(args)

    def records_are_off_by(self, invocation: Invocation) -> str:
        if invocation.environment.get(_NO_RECORDS, "").lower() in ("1", "true", "yes", "on"):
            return _NO_RECORDS
        return super().records_are_off_by(invocation)

    def is_given_a_key(self, invocation: Invocation) -> bool:
        return any(map(invocation.environment.get, settings.METERED_VARIABLES))

    def one_shot_args(self, harness: Harness, *, session: str | None = None) -> list[str]:
        args = ["-p", "--verbose", "--output-format", "stream-json"]
        if harness.auto_accept:
            args.append("--dangerously-skip-permissions")
        args += valued(
            {
                "--resume": session,
                "--model": harness.model,
                "--max-turns": harness.max_turns,
                "--append-system-prompt-file": harness.system_prompt_file,
                "--mcp-config": harness.mcp_config,
            }
        )
        if harness.mcp_config:
            args.append("--strict-mcp-config")
        args += [f"--allowedTools={tool}" for tool in harness.allowed_tools]
        return [*args, *harness.args]

    def with_budget(self, args: list[str], dollars: float) -> list[str]:
        return [args[0], f"--max-budget-usd={dollars:.6f}", *args[1:]]

    def with_access(self, args: list[str], invocation: Invocation) -> list[str]:
        return reopening.out_of_plan_mode(args, invocation.place) if invocation.harness.unattended.mode else args

    def runs_hooks(self, invocation: Invocation) -> bool:
        return injection.runs_hooks(list(invocation.place.args), invocation)

    def before_launch(self, args: list[str], invocation: Invocation) -> None:
        from .cost import note_restart

        note_restart(invocation.paths, invocation.harness.name, invocation.place)

    def deliver(self, text: str, session: str | None, invocation: Invocation) -> None:
        mode = reports.read(invocation.paths, invocation.harness.name).permission_mode
        if invocation.harness.unattended.mode and mode == "plan" and self.starting_mode(invocation) != "plan":
            raise Refusal("Claude Code is in plan mode, which only a person or a restart ends")
        plugin.deliver(invocation.paths, invocation.harness.name, text)

    def opens_a_session(self, args: Sequence[str]) -> bool:
        return not injection.is_service(list(args))

    def without_work(self, args: Sequence[str]) -> list[str]:
        from . import inspection

        return inspection.without_work(args)

    def for_its_dialogs(self, args: Sequence[str]) -> list[str]:
        from . import inspection

        return inspection.for_its_dialogs(args)

    def may_yet_change_mode(self, screen: str) -> bool:
        from . import inspection

        return not inspection.shows_a_mode_that_asks_nobody(screen)

    def inspect(self, invocation: Invocation, words: list[str], screen: str, report: Report) -> Inspection:
        from . import inspection

        return inspection.inspect(invocation, words, screen, report)

    def recent_sessions(self, place: Place, since: datetime) -> list[str]:
        return [path.stem for path in sessions.transcripts_in(place) if (modified(path) or since) >= since]

    def entries(self, place: Place, session: str) -> Iterator[Entry]:
        if transcript := sessions.transcript_of(session, place):
            yield from entries_backwards(transcript)

    def cost(self, place: Place, session: str, day: Day, cursor: str, told: Totals) -> Cost:
        from .cost import cost_on

        return cost_on(sessions.transcript_of(session, place), day, cursor, told)

    def starting_mode(self, invocation: Invocation) -> str | None:
        # With no hooks, no change of mode would be reported.
        return settings.starting_mode(invocation.place) if self.runs_hooks(invocation) else None

    def narrate(self, line: str) -> list[str]:
        return narrate_json(line, _tell)

    def report_in(self, line: str, now: datetime) -> Report:
        return usage.report_in(parse(line) or {}, now)

    def account(self, place: Place) -> Path:
        return Path(os.path.realpath(sessions.config_folder(place)))


def _tell(record: Record) -> list[str]:
    match text(record, "type"):
        case "system" if text(record, "subtype") == "init":
            return [f"session {text(record, 'session_id')}, model {text(record, 'model')}"]
        case "system" if text(record, "subtype") == "api_retry":
            return [short(f"retrying after an API error: {text(record, 'error')}")]
        case "assistant" | "user":
            indent = "  " if field(record, "parent_tool_use_id") else ""  # a subagent
            blocks = items(record, "message", "content")
            return [indent + line for block in blocks for line in _tell_block(block, record)]
        case "result":
            return _tell_result(record)
    return []


def _tell_block(block: object, record: Record) -> list[str]:
    match text(block, "type"):
        case "text" if field(record, "is_api_error_message"):
            return [short(f"error: {text(block, 'text')}")]
        case "text" if text(record, "type") == "assistant":
            return text(block, "text").splitlines()
        case "tool_use":
            return [tool_call(text(block, "name"), field(block, "input"))]
        case "tool_result" if field(block, "is_error"):
            detail = text(block, "content") or " ".join(text(part, "text") for part in items(block, "content"))
            return [short(f"tool error: {detail}")]
    return []


def _tell_result(record: Record) -> list[str]:
    # The subtype is "success" even at a usage limit; only is_error tells.
    failed = bool(field(record, "is_error"))
    figures = []
    if (turns := number(record, "num_turns")) is not None:
        figures.append(f"{turns:.0f} turn{'' if turns == 1 else 's'}")
    if (milliseconds := number(record, "duration_ms")) is not None:
        figures.append(f"{milliseconds / 1000:.1f} s")
    if (cost := number(record, "total_cost_usd")) is not None:
        figures.append(f"${cost:.4f}")
    summary = ", ".join(["failed" if failed else "finished", *figures])
    reason = "; ".join(map(text, items(record, "errors"))) or text(record, "result")
    return [short(f"{summary}: {reason}") if failed and reason else summary]
