"""Codex: its command lines and its output."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from ...base.errors import Refusal
from ...base.paths import Paths
from ...model.config import Harness
from ...model.program_config import Place
from ...model.readings import Report
from ...model.turns import Unattributed
from ...model.work import Delivery
from ..interface import Agent, Inspection, Invocation, LiveLaunch, Observation
from ..shared.arguments import is_command, keys_set, options_of, valued, with_only, with_operand
from ..shared.entries import Entry
from ..shared.narration import narrate_json, short, tool_call
from ..shared.records import Record, field, items, number, parse, text
from . import arguments, confinement, rollout_files, sandbox, sessions, settings, usage
from .entries import entries_backwards

_UNSUPPORTED = {
    "max_turns": "Codex has no limit on turns",
    "system_prompt_file": "Codex takes its instructions from AGENTS.md",
    "mcp_config": "Codex takes its MCP servers from its own config.toml",
    "allowed_tools": "Codex has no list of allowed tools",
}
# Its dialog would keep a reopened conversation waiting, with "Update now" selected.
_NO_UPDATE_DIALOG = "--config=check_for_update_on_startup=false"
# After /cd, /worktree or --worktree, it would ask which folder to go on in.
_IN_ITS_OWN_FOLDER = "--config=tui.resume_cwd=session"
_FIRST_WITH_NO_DAEMON = (0, 156)


class Codex(Agent):
    program = "codex"
    location_variables = ("CODEX_HOME", "CODEX_SQLITE_HOME")
    key_variables = ("CODEX_API_KEY", "OPENAI_API_KEY")
    counts_tokens = True
    records_off_option = "--ephemeral"
    conversation_keeps_model = True
    reports_usage = True
    has_hooks = True
    hook_switches = "`hooks = false`, `--disable hooks` or `allow_managed_hooks_only`"
    # If they are missing it makes them for each command, and another Codex that sees them come or go refuses its turn.
    mount_points = (".agents", ".aws", ".codex", ".git")
    for_a_night = (
        (
            "args",
            ["--sandbox", "workspace-write", "--ask-for-approval", "never"],
            "It writes only here and in temporary folders, and never asks.",
        ),
        ("allow_commits", True, "Its sandbox lets it commit, but not change git's hooks or config."),
    )
    dialogs = (
        ("Welcome to Codex", "Sign in with ChatGPT"),
        ("Trust this folder?", "Trust and continue"),
        ("Hooks need review", "Trust all and continue"),
    )
    tested = ("0.159.2", "0.177.3")
    without_a_prompt = "No prompt provided"
    project_folders = (".agents", ".codex")

    own_files = staticmethod(confinement.own_files)
    furnish = staticmethod(confinement.furnish)
    bring_conversation = staticmethod(confinement.bring_conversation)
    is_followed = staticmethod(arguments.runs_turns_here)
    without_work = staticmethod(arguments.for_reopening)
    session = staticmethod(sessions.current_session)
    session_status = staticmethod(sessions.session_status)
    recent_sessions = staticmethod(sessions.recent_threads)
    trail = staticmethod(sessions.trail)
    turn_began = staticmethod(sessions.turn_began)
    turn_left = staticmethod(sessions.turn_left)
    account_usage = staticmethod(usage.account_usage)
    session_usage = staticmethod(usage.session_usage)
    tokens = staticmethod(usage.tokens)

    def unsupported(self, harness: Harness) -> dict[str, str]:
        reasons = keys_set(harness, _UNSUPPORTED)
        if harness.quiet:
            reasons["quiet"] = "Codex's progress is always logged"
        if harness.allow_commits and arguments.options(harness.args, "--worktree"):
            reasons["allow_commits"] = "does not reach a worktree that Codex makes; use one of your own as the workdir"
        return reasons

    def advice(self, harness: Harness) -> dict[str, tuple[str, str]]:
        key = "prompt" if harness.one_shot else "first_prompt"
        if harness.allow_commits is not None or not re.search(r"(?i)\bcommit\b", getattr(harness, key) or ""):
            return {}
        problem = "speaks of a commit, but Codex's usual sandbox keeps .git read-only"
        return {key: (problem, "set allow_commits = true; false says that this is meant")}

    def check_launch(self, invocation: Invocation) -> None:
        from .. import versions

        super().check_launch(invocation)
        # A wrapper may drop its arguments, and so would do its task.
        is_asked = not invocation.harness.one_shot and Path(invocation.program).name == self.program
        if (
            is_asked
            and (version := versions.of(invocation, self.program))
            and versions.numbers(version) < _FIRST_WITH_NO_DAEMON
        ):
            problem = f"Codex {version} refuses --no-daemon, which keeps its turns in its unit"
            raise Refusal(problem, hint=f"upgrade it to {self.tested[1]}")

    def is_given_a_key(self, invocation: Invocation) -> bool:
        return invocation.harness.one_shot and bool(invocation.environment.get("CODEX_API_KEY"))  # only `exec` reads it

    def terminal_args(self, args: Sequence[str], *, session: str | None) -> list[str]:
        if arguments.subcommand(args) in arguments.SERVICES:
            return list(args)
        ours = [_NO_UPDATE_DIALOG]
        # Otherwise turns run in a shared server, outside the unit, and outlive a stop.
        if "--no-daemon" not in options_of(args) and not arguments.runs_elsewhere(args):
            ours.insert(0, "--no-daemon")
        if session:
            return ["resume", session, *ours, _IN_ITS_OWN_FOLDER, *arguments.for_reopening(args)]
        return [*ours, *args]

    def with_prompt(self, args: list[str], prompt: str, invocation: Invocation) -> list[str]:
        from . import goals, inbox

        thread, operands = arguments.reopened_thread(args), arguments.operands(args)
        if thread:
            goals.reactivate(thread, invocation)
        if operands and arguments.subcommand(args) is None:  # Codex refuses a second prompt
            prompt, args = f"{args[operands[0]]}\n\n{prompt}", [*args[: operands[0]], *args[operands[0] + 1 :]]
        if is_command(prompt) or not arguments.runs_turns_here(args):
            return with_operand(args, prompt)
        try:
            if thread:
                self.deliver(prompt, thread, invocation)
                return args
            if inbox.can_make_a_thread(args, invocation.place):
                return ["resume", inbox.deliver_to_a_new_thread(prompt, args, invocation), _IN_ITS_OWN_FOLDER, *args]
        except Refusal:
            if thread:
                inbox.take_back(thread, invocation)  # it may have been queued all the same
        return with_operand(args, prompt)

    def chooses_session(self, args: Sequence[str]) -> bool:
        """A fork does not count: it is made once, and then reopened like any other conversation."""
        chooses = arguments.subcommand(args) is not None and not arguments.forks_one_thread(args)
        return chooses or arguments.runs_elsewhere(args)

    def one_shot_args(self, harness: Harness, *, session: str | None = None) -> list[str]:
        options = valued({"--sandbox": harness.auto_accept and "workspace-write", "--model": harness.model})
        # The user's come first, or an option that takes many values would take `resume` too.
        args = ["exec", *harness.args, "--json", "--skip-git-repo-check", *options]
        args += ["resume", session] if session else []
        return with_operand(args, "-")  # which means standard input

    def with_model(self, args: list[str], model: str) -> list[str]:
        if arguments.options(args, "-m", "--model"):
            return with_only(args, "--model", "-m", model)
        return arguments.with_options(args, f"--model={model}")

    def with_access(self, args: list[str], invocation: Invocation) -> list[str]:
        harness, place = invocation.harness, invocation.place
        if harness.auto_accept:
            args = sandbox.with_users_wider_mode(args, place)
        if not (harness.allow_commits and sandbox.writes_in_its_workspace(args, place)):
            return args
        from .repository import open_for_commits

        access = open_for_commits(settings.working_folder(args, place), invocation)
        return sandbox.with_access(args, access, place) if access else args

    def with_writable(self, args: list[str], folder: Path, place: Place) -> list[str]:
        return sandbox.with_writable(args, [folder], place)

    def runs_hooks(self, invocation: Invocation) -> bool:
        from . import injection  # only the launcher needs it

        return injection.runs_hooks(invocation.place.args, invocation)

    def with_hooks(self, args: list[str], invocation: Invocation) -> list[str]:
        from . import injection, instructions

        return injection.with_hooks(instructions.with_instructions(args, invocation), invocation)

    def before_launch(self, args: list[str], invocation: Invocation) -> None:
        if thread := arguments.reopened_thread(args):
            from . import inbox

            inbox.take_back(thread, invocation)  # what an earlier launch left there

    def clean_up(self, paths: Paths, name: str) -> None:
        from . import repository

        repository.release_commondir(paths, name)
        super().clean_up(paths, name)

    def deliver(self, text: str, session: str | None, invocation: Invocation) -> None:
        from . import inbox

        if session is None:
            raise Refusal("Codex queues nothing before its first prompt")
        if (newest := next(self.entries(invocation.place, session), None)) and newest.kind == "interruption":
            raise Refusal("Codex runs nothing from its queue after an interrupted turn")
        inbox.deliver(text, session, invocation)

    def take_back(self, delivery: Delivery, invocation: Invocation) -> None:
        from . import inbox

        if delivery.session:
            inbox.take_back(delivery.session, invocation, delivery.first_words)

    def conversation_of(self, session: str, place: Place) -> str:
        return usage.root_of(place, session)

    def observe(self, launch: LiveLaunch) -> Observation:
        if arguments.runs_elsewhere(launch.place.args):
            return Observation(turn=Unattributed("its turns run on a remote server"))
        return sessions.observe(launch)

    def entries(self, place: Place, session: str) -> Iterator[Entry]:
        for rollout in rollout_files.of_thread(place, session)[:1]:
            yield from entries_backwards(rollout)

    def opens_a_session(self, args: Sequence[str]) -> bool:
        return arguments.subcommand(args) not in arguments.SERVICES

    def inspect(self, invocation: Invocation, words: list[str], screen: str, report: Report) -> Inspection:
        from . import inspection

        return inspection.inspect(invocation, words, screen, report)

    def is_metered(self, invocation: Invocation) -> bool | None:
        from . import inspection

        return inspection.is_metered(invocation)

    def narrate(self, line: str) -> list[str]:
        return narrate_json(line, _tell)

    def report_in(self, line: str, now: datetime) -> Report:
        record = parse(line)
        return Report(session=text(record, "thread_id")) if text(record, "type") == "thread.started" else Report()

    def account(self, place: Place) -> Path:
        return Path(os.path.realpath(settings.config_folder(place)))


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
