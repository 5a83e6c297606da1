"""Every key that the config acts on. To add one, add a row here and a field, with its default, to the model."""

from dataclasses import dataclass
from enum import Enum, auto

from harnessgen.controller.config import kinds
from harnessgen.controller.config.kinds import Kind, choice, number


class Applies(Enum):
    """The harnesses on which a key means something."""

    ALWAYS = auto()
    WITH_HOURS = auto()
    ONE_SHOT = auto()
    RESIDENT_AGENT = auto()


@dataclass(frozen=True)
class Key:
    name: str
    kind: Kind
    help: str
    applies: Applies = Applies.ALWAYS
    # It changes what is run, so an edit takes effect only at the next start.
    launch: bool = False
    # It bounds spending or tools, so an agent that cannot honour it is refused.
    restricts: bool = False
    # The model's name for it, where that differs.
    stored_in: str = ""

    @property
    def field(self) -> str:
        return self.stored_in or self.name


def _by_name(*keys: Key) -> dict[str, Key]:
    return {key.name: key for key in keys}


HARNESS_KEYS = _by_name(
    # Any text here: the loader checks it against the agents, which unit hooks should not have to import.
    Key("harness", kinds.TEXT, "The kind of program: an agent, generic or command.", launch=True, stored_in="adapter"),
    Key("cmd", kinds.PROGRAM, "The program to run, in place of the agent's own.", launch=True),
    Key("args", kinds.STRINGS, "Arguments, given at every start. {workdir} is replaced.", launch=True),
    Key("argv", kinds.STRINGS, "The program and arguments of a command harness.", launch=True),
    Key("workdir", kinds.PATH, "The folder to run in.", launch=True),
    Key("env_file", kinds.PATHS, "Files of NAME=value lines, read at each start.", launch=True),
    Key("description", kinds.STRING, "A note for people."),
    Key("enabled", kinds.BOOLEAN, "Whether it should run, when first seen and whenever this is edited."),
    Key(
        "restart",
        choice("no", "always", "on-failure", aliases={"unless-stopped": "always"}),
        "Which exits are followed by a new start.",
    ),
    Key("restart_delay", kinds.SECONDS, "Seconds to wait before a restart."),
    Key("backend", choice("native", "tmux"), "tmux gives any harness a terminal.", launch=True),
    Key("operating_hours", kinds.HOURS, "The weekly windows in which it may run."),
    Key(
        "hours_shutdown",
        choice("graceful", "immediate"),
        "Whether a close waits for the agent's turn to end.",
        Applies.WITH_HOURS,
    ),
    Key("hours_shutdown_timeout", kinds.DURATION, "The longest that a graceful close waits.", Applies.WITH_HOURS),
    Key("prompt", kinds.TEXT, "A task to run once, with no terminal.", launch=True),
    Key("prompt_file", kinds.PATH, "A file that holds the prompt.", launch=True),
    Key("model", kinds.TEXT, "The model to ask for.", Applies.ONE_SHOT, launch=True),
    Key("auto_accept", kinds.BOOLEAN, "Use tools without asking.", Applies.ONE_SHOT, launch=True, restricts=True),
    Key("max_turns", kinds.COUNT, "Stop after this many turns.", Applies.ONE_SHOT, launch=True, restricts=True),
    Key("quiet", kinds.BOOLEAN, "Leave out the agent's progress output.", Applies.ONE_SHOT, launch=True),
    Key("system_prompt_file", kinds.PATH, "A file of standing instructions.", Applies.ONE_SHOT, launch=True),
    Key("mcp_config", kinds.PATH, "A file of MCP servers to use.", Applies.ONE_SHOT, launch=True, restricts=True),
    Key("allowed_tools", kinds.TEXTS, "Tools that need no approval.", Applies.ONE_SHOT, launch=True, restricts=True),
    Key("first_prompt", kinds.TEXT, "Sent when a new conversation starts.", Applies.RESIDENT_AGENT, launch=True),
    Key("resume", kinds.BOOLEAN, "Return to the last conversation.", Applies.RESIDENT_AGENT, launch=True),
    Key("resume_prompt", kinds.TEXT, "Sent once after a turn was cut short.", Applies.RESIDENT_AGENT, launch=True),
)

PROFILE_KEYS = _by_name(
    Key("description", kinds.STRING, "A note for people."),
    Key("harnesses", kinds.TEXTS, "The names of its members."),
    Key("autostart", kinds.BOOLEAN, "Count every member as enabled."),
)

DAEMON_KEYS = _by_name(
    Key("watch_config", kinds.BOOLEAN, "Reload when a config file changes."),
    Key("resident", kinds.BOOLEAN, "Keep the controller running between ticks."),
    Key("notify_command", kinds.COMMAND, "A program and its arguments, given each notification as JSON on stdin."),
)

LIMITS_KEYS = _by_name(
    Key("mode", choice("off", "warn", "pause"), "What to do as the account nears its usage limit."),
    Key("pause_at_percent", number(50, 100), "The share of the five-hour window at which to act."),
    Key("weekly_pause_at_percent", number(50, 100), "The share of the weekly window at which to act."),
    Key("wait_max_hours", number(0, 366 * 24), "A reset further off than this is a long wait."),
    Key("long_wait", choice("hold", "resume"), "Whether a long wait needs you to end it, or ends by itself."),
    Key("resume_margin_minutes", number(0, 7 * 24 * 60), "How long after the reset to resume."),
    Key("keep_awake", kinds.BOOLEAN, "Keep the machine from sleeping through the wait and the resumed work."),
)

UNATTENDED_KEYS = _by_name(
    Key("mode", kinds.SWITCH, "Settle an agent's routine questions at once."),
    Key("answer", choice("recommendation", "default"), "Which of a question's suggested answers to prefer."),
)

# Tables that stand at the top level, and under a harness to override it key by key.
POLICY_TABLES = {"limits": LIMITS_KEYS, "unattended": UNATTENDED_KEYS}

SERVER_KEYS = _by_name(
    Key("harness_d", kinds.PATH, "A folder of *.toml files with more harnesses."),
)
