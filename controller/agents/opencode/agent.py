"""OpenCode: its command lines, and which of its records answer each question."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from ...base.errors import Refusal
from ...base.paths import Paths
from ...base.values import replace
from ...model.config import Harness
from ...model.days import Day
from ...model.program_config import Place
from ...model.readings import Report, is_session_id
from ...model.spending import Cost, Counted
from ...model.turns import SessionStatus, Unattributed
from ...store import harness_folders
from ..interface import Agent, Inspection, Invocation, LiveLaunch, Observation, Totals
from ..shared.arguments import is_command, keys_set, option_value, options_of, valued, with_only
from ..shared.entries import PAUSING, Entry
from ..shared.narration import narrate_json, short
from ..shared.processes import kernel_now
from ..shared.records import Record, field, number, parse, text
from ..shared.trails import Trail
from . import confinement, first_start, live, locations, messages, outcomes, plugin, spending
from .entries import DENIALS, entries_backwards, telling
from .locations import database_of
from .outcomes import ABORTED, failure_in

MOST_THREADS = 16
_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY")
_UNSUPPORTED = {
    "system_prompt_file": "OpenCode takes its instructions from AGENTS.md",
    "mcp_config": "OpenCode takes its MCP servers from its own opencode.json",
    "allowed_tools": "OpenCode takes its permissions from its own opencode.json",
}
# With one of these it is no terminal interface, or its turns run in another process.
_SERVICES = ("attach", "serve", "web", "acp", "run")
_SESSION_OPTION = r"(?s)-[sc](=.*)?|--(session|continue)(=.*)?"
NEWEST_MAJOR = 1
# The wind-down's refusals are among them, as the rules take those off.
_DENIALS = (*DENIALS, PAUSING)


class OpenCode(Agent):
    program = "opencode"
    location_variables = locations.VARIABLES
    denies_by_default = True
    counts_tokens = True
    records_cost = True
    conversation_keeps_model = True
    reports_usage = True
    reports_only_rejections = True
    has_hooks = True
    hook_switches = "--pure"
    tested = ("1.18.34", "1.19.5")
    without_a_prompt = "You must provide a message"
    for_a_rehearsal: Mapping[str, str] = {"npm_config_fetch_retries": "0"}  # it loads no plugin until npm gives up
    project_folders = (".opencode",)
    project_files = ("opencode.json", "opencode.jsonc")

    own_files = staticmethod(confinement.own_files)
    furnish = staticmethod(confinement.furnish)
    guard_project = staticmethod(confinement.guard_project)
    bring_conversation = staticmethod(confinement.bring_conversation)
    turn_left = staticmethod(outcomes.turn_left)
    session_usage = staticmethod(outcomes.read_outcome)

    def unsupported(self, harness: Harness) -> dict[str, str]:
        reasons = keys_set(harness, _UNSUPPORTED)
        if harness.quiet:
            reasons["quiet"] = "OpenCode's progress is always logged"
        if harness.allow_commits:
            reasons["allow_commits"] = "OpenCode's own permissions say whether it may run git"
        if _has_option(harness.args, "--pure"):
            reasons["args"] = "--pure keeps harnessgen's plugin out, so it will not start"
        return reasons

    def default_environment(self, harness: Harness) -> dict[str, str]:
        # Its update dialog would cover a reopened conversation.
        return {"OPENCODE_DISABLE_AUTOUPDATE": "1", **plugin.environment(Paths.from_environment(), harness.name)}

    def is_followed(self, args: Sequence[str]) -> bool:
        return not runs_elsewhere(args)

    def check_launch(self, invocation: Invocation) -> None:
        super().check_launch(invocation)
        _check_version(invocation)

    def is_metered(self, invocation: Invocation) -> bool | None:
        return any(map(invocation.environment.get, _KEYS)) or None

    def without_work(self, args: Sequence[str]) -> list[str]:
        return [word for word in without_prompt(args)[0] if word != "--fork"]

    def inspect(self, invocation: Invocation, words: list[str], screen: str, report: Report) -> Inspection:
        from . import inspection

        return inspection.inspect(invocation, words, screen, report)

    def terminal_args(self, args: Sequence[str], *, session: str | None) -> list[str]:
        return [f"--session={session}", *without_prompt(args)[0]] if session else list(args)

    def chooses_session(self, args: Sequence[str]) -> bool:
        return chooses_session(args)

    def one_shot_args(self, harness: Harness, *, session: str | None = None) -> list[str]:
        theirs = harness.args
        ours = {
            "--format": not _has_option(theirs, "--format") and "json",
            "--model": not _has_option(theirs, "-m", "--model") and harness.model,
            "--session": not chooses_session(theirs) and session,
        }
        return ["run", *valued(ours), *(["--auto"] if harness.auto_accept else []), *theirs]

    def with_model(self, args: list[str], model: str) -> list[str]:
        return with_only(args, "--model", "-m", model)

    def runs_hooks(self, invocation: Invocation) -> bool:
        return not runs_elsewhere(invocation.place.args)

    def with_hooks(self, args: list[str], invocation: Invocation) -> list[str]:
        place = replace(invocation.place, args=tuple(args))  # which may name a task's model
        plugin.install(replace(invocation, place=place), session_in(args))
        words, theirs = without_prompt(args)
        if theirs and chooses_session(args) and not runs_elsewhere(args):
            self._leave(words, theirs, invocation)  # OpenCode would drop it
            return words
        return args

    def before_launch(self, args: list[str], invocation: Invocation) -> None:
        first_start.make_database(invocation)

    def with_prompt(self, args: list[str], prompt: str, invocation: Invocation) -> list[str]:
        if runs_elsewhere(args):
            return args
        words, theirs = without_prompt(args)
        if chooses_session(invocation.place.args):
            theirs = without_prompt(invocation.place.args)[1]
        prompt = f"{theirs}\n\n{prompt}" if theirs else prompt
        if is_command(prompt) and not chooses_session(args):
            return [f"--prompt={prompt}", *words]
        self._leave(words, prompt, invocation)
        return words

    def _leave(self, args: list[str], prompt: str, invocation: Invocation) -> None:
        if _has_option(args, "--fork"):
            raise Refusal("OpenCode drops a prompt that comes with --fork", hint="fork it once, and use --session")
        plugin.leave_prompt(
            harness_folders.path_of(invocation.paths, invocation.harness.name),
            prompt,
            session_in(args),
            new=not chooses_session(args),
            agent=option_value(args, "--agent"),
            model=option_value(args, "-m", "--model"),
        )

    def deliver(self, text: str, session: str | None, invocation: Invocation) -> None:
        if session is None:
            raise Refusal("OpenCode has no session before its first prompt")
        plugin.deliver(harness_folders.path_of(invocation.paths, invocation.harness.name), text, session)

    def recent_sessions(self, place: Place, since: datetime) -> list[str]:
        found = messages.written_since(database_of(place), locations.folders_of(place), since)
        return list(filter(is_session_id, found))

    def session_status(self, session: str, place: Place) -> SessionStatus:
        """A session of another folder counts as missing, since `run` never exits in one."""
        folder = messages.folder_of(database_of(place), session) if is_session_id(session) else None
        return "free" if folder and os.path.realpath(folder) in locations.folders_of(place) else "missing"

    def session(self, launch: LiveLaunch) -> str | None:
        status = live.read(launch.place)
        session = status.session if status else None
        return session if session and messages.folder_of(database_of(launch.place), session) else None

    def observe(self, launch: LiveLaunch) -> Observation:
        if runs_elsewhere(launch.place.args):
            return Observation(turn=Unattributed("its arguments make it a server, or the client of one"))
        return live.observe(launch, self.session(launch))

    def entries(self, place: Place, session: str) -> Iterator[Entry]:
        return entries_backwards(database_of(place), session)

    def trail(self, launch: LiveLaunch) -> Trail | None:
        status = live.read(launch.place)
        if status is None or (agent := live.agent_of(launch, status)) is None:
            return None
        sessions = list(dict.fromkeys(filter(None, (status.session, *status.busy))))
        return Trail(agent, [self.entries(launch.place, session) for session in sessions[:MOST_THREADS]])

    def turn_began(self, launch: LiveLaunch) -> datetime | None:
        status = live.read(launch.place)
        return status.began if status else None

    def narrate(self, line: str) -> list[str]:
        return narrate_json(line, _tell)

    def report_in(self, line: str, now: datetime) -> Report:
        record = parse(line)
        if text(record, "type") == "tool_use" and text(record, "part", "state", "error").startswith(_DENIALS):
            return Report(denials=(text(record, "part", "callID")[:200],))
        return Report()

    def tokens(self, place: Place, session: str, day: Day, cursor: str) -> Counted | None:
        return spending.tokens_on(database_of(place), session, day, cursor)

    def cost(self, place: Place, session: str, day: Day, cursor: str, told: Totals) -> Cost:
        return spending.cost_on(database_of(place), session, day, cursor)

    def records_folder(self, place: Place) -> Path:
        return database_of(place).parent


def chooses_session(args: Sequence[str]) -> bool:
    return runs_elsewhere(args) or any(re.fullmatch(_SESSION_OPTION, word) for word in options_of(args))


def runs_elsewhere(args: Sequence[str]) -> bool:
    return (bool(args) and args[0] in _SERVICES) or _has_option(args, "--attach")


def _has_option(args: Sequence[str], *options: str) -> bool:
    return any(word.partition("=")[0] in options for word in options_of(args))


def session_in(args: Sequence[str]) -> str | None:
    """The session that it opens, if that is known beforehand."""
    return None if _has_option(args, "--fork") else option_value(args, "-s", "--session")


def without_prompt(args: Sequence[str]) -> tuple[list[str], str | None]:
    options, kept, prompt = options_of(args), [], None
    words = iter(options)
    for word in words:
        if word == "--prompt":
            prompt = next(words, None)
        elif word.startswith("--prompt="):
            prompt = word.partition("=")[2]
        else:
            kept.append(word)
    return [*kept, *args[len(options) :]], prompt


def _check_version(invocation: Invocation) -> None:
    """Raises Refusal unless it says that it is a version whose turns end with the unit.

    From version 2 on, OpenCode runs its turns in the user's background service, and takes another kind of plugin.
    """
    from .. import versions

    if not (version := versions.of(invocation, OpenCode.program)):
        problem = (
            f"`{invocation.program} --version` names no version, so its turns might run where no stop reaches them"
        )
        raise Refusal(problem, hint="a wrapper has to pass on its arguments")
    if versions.numbers(version)[0] > NEWEST_MAJOR:
        problem = f"OpenCode {version} runs its turns in a background service, where no stop or budget reaches them"
        raise Refusal(problem, hint="install OpenCode 1 (the npm package opencode-ai), and name it in `cmd`")


def _tell(record: Record) -> list[str]:
    part = record.get("part")
    match text(record, "type"):
        case "text":
            return text(part, "text").splitlines()
        case "tool_use":
            call = short(f"> {text(part, 'tool')} {telling(field(part, 'state', 'input'))}")
            code = number(part, "state", "metadata", "exit")
            error = text(part, "state", "error") or (f"exit code {code:.0f}" if code else "")
            return [call, short(f"tool error: {error}")] if error else [call]
        case "step_finish" if text(part, "reason") != "tool-calls":
            return ["finished"]
        case "error":
            return [_tell_error(record.get("error"))]
    return []


def _tell_error(error: object) -> str:
    if text(error, "name") == ABORTED:
        return "interrupted"
    # An API's own text may quote a key that is in OpenCode's own store, which we cannot mask.
    failure = failure_in(error, kernel_now()) if text(error, "name") in ("APIError", "ProviderAuthError") else None
    return short(f"error: {failure.detail if failure else text(error, 'data', 'message') or text(error, 'name')}")
