"""Every key that the config acts on. To add one, add a row here and a field, with its default, to the model."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import get_args

from ..base.values import frozen
from ..model.config import NOTIFY_EVENTS, Budget, Config, Harness, Limits, Notify, Profile, Unattended
from ..model.notices import NOTIFIED
from ..model.webhooks import Verify, Webhook
from . import kinds, webhook_kinds
from .kinds import Kind, choice, count, number


class Applies(Enum):
    """The harnesses on which a key means something."""

    ALWAYS = auto()
    WITH_HOURS = auto()
    ONE_SHOT = auto()
    AGENT = auto()
    TERMINAL_AGENT = auto()
    FIRED = auto()


@frozen()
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
    # The default in words, where it depends on other keys and the model's value would mislead.
    default_text: str = ""

    @property
    def field(self) -> str:
        return self.stored_in or self.name


def _by_name(*keys: Key) -> dict[str, Key]:
    return {key.name: key for key in keys}


# A harness may have these from a profile or from [defaults].
HOURS_KEYS = _by_name(
    Key("operating_hours", kinds.HOURS, "The weekly windows in which it may run, or false to inherit none."),
    Key("closed_on", kinds.DAYS_OFF, "Days off: dates, and ranges written FIRST..LAST."),
    Key(
        "hours_shutdown",
        choice("graceful", "immediate"),
        "Whether the agent may finish its turn when its time is up.",
        Applies.WITH_HOURS,
    ),
    Key(
        "hours_shutdown_timeout",
        kinds.DURATION,
        "The longest that it may take to finish that turn.",
        Applies.WITH_HOURS,
    ),
)

HARNESS_KEYS = _by_name(
    # Any text here: the loader checks it against the agents, which unit hooks should not have to import.
    Key(
        "harness",
        kinds.TEXT,
        "The kind of program: an agent, generic or command.",
        launch=True,
        stored_in="adapter",
        default_text="from cmd",
    ),
    Key("cmd", kinds.PROGRAM, "The program to run, in place of the agent's own.", launch=True),
    Key("args", kinds.STRINGS, "Arguments, given at every start. {workdir} is replaced.", launch=True),
    Key("argv", kinds.STRINGS, "The program and arguments of a command harness.", launch=True),
    Key("workdir", kinds.PATH, "The folder to run in.", launch=True, default_text="home, or the project's folder"),
    Key("worktree", kinds.BOOLEAN, "Work in a git worktree of its own, on the branch harness/NAME.", launch=True),
    Key(
        "worktree_name",
        kinds.NAME,
        "The NAME of its checkout and its branch. `harnessgen rename` sets it, so that they stay as they are.",
        launch=True,
        default_text="its own",
    ),
    Key("setup", kinds.SHELL_COMMAND, "A shell command, run in its worktree when that is new or a lock file changes."),
    Key("check", kinds.SHELL_COMMAND, "A shell command that must pass for each task that names none.", Applies.AGENT),
    Key("confine", kinds.BOOLEAN, "Keep it out of your home folder, and of all else but its workdir.", launch=True),
    Key("confine_read", kinds.PATHS, "More files and folders that it may read while confined.", launch=True),
    Key("confine_write", kinds.PATHS, "More files and folders that it may change while confined.", launch=True),
    Key("env_file", kinds.PATHS, "Files of NAME=value lines, read at each start.", launch=True),
    Key("description", kinds.STRING, "A note for people."),
    Key(
        "enabled",
        kinds.BOOLEAN,
        "Whether it should run, when first seen and whenever this is edited.",
        default_text="false; true in a project",
    ),
    Key("hosts", kinds.TEXTS, "The machines on which it exists, by host name.", default_text="all"),
    Key(
        "restart",
        choice("no", "always", "on-failure", aliases={"unless-stopped": "always"}),
        "Which exits are followed by a new start.",
        default_text="always; no with a prompt, schedule or triggers",
    ),
    Key("restart_delay", kinds.SECONDS, "Seconds to wait before a restart."),
    Key("backend", choice("native", "tmux"), "tmux gives any harness a terminal.", launch=True),
    *HOURS_KEYS.values(),
    Key(
        "wind_down",
        kinds.DURATION_OR_OFF,
        "How long before a forced stop or a run's timeout the agent is told to save its work.",
        Applies.AGENT,
        default_text="off",
    ),
    Key("prompt", kinds.TEXT, "A task to run once, with no terminal.", launch=True),
    Key("prompt_file", kinds.PATH, "A file that holds the prompt.", launch=True),
    Key("prompt_template", kinds.TEXT, "A prompt with {{placeholders}} for the run and its event.", launch=True),
    Key("prompt_template_file", kinds.PATH, "A file that holds that template.", launch=True),
    Key("untrusted_inline", kinds.BOOLEAN, "Let a prompt template hold an event's own text.", launch=True),
    Key(
        "prompt_delivery",
        choice("argv", "stdin", "file"),
        "How a command gets its prompt.",
        launch=True,
        default_text="argv",
    ),
    Key("pre_run", kinds.COMMAND, "A program and its arguments, run before each run.", launch=True),
    Key("post_run", kinds.COMMAND, "A program and its arguments, run after each run."),
    Key("workdir_retain", count(1), "How many of the folders that were made for its runs to keep.", default_text="all"),
    Key("model", kinds.TEXT, "The model to ask for.", Applies.ONE_SHOT, launch=True),
    Key("auto_accept", kinds.BOOLEAN, "Use tools without asking.", Applies.ONE_SHOT, launch=True),
    Key(
        "allow_commits",
        kinds.BOOLEAN,
        "Let Codex's sandbox write in the git folder of its workdir.",
        Applies.AGENT,
        launch=True,
        default_text="false",
    ),
    Key(
        "max_turns",
        kinds.COUNT_OR_NO_LIMIT,
        "The most turns, or 0 for no limit.",
        Applies.ONE_SHOT,
        launch=True,
        restricts=True,
    ),
    Key("quiet", kinds.BOOLEAN, "Leave out Crush's progress output.", Applies.ONE_SHOT, launch=True),
    Key("system_prompt_file", kinds.PATH, "A file of standing instructions.", Applies.ONE_SHOT, launch=True),
    Key("mcp_config", kinds.PATH, "A file of MCP servers to use.", Applies.ONE_SHOT, launch=True, restricts=True),
    Key("allowed_tools", kinds.TEXTS, "Tools that need no approval.", Applies.ONE_SHOT, launch=True, restricts=True),
    Key("first_prompt", kinds.TEXT, "Sent when a new conversation starts.", Applies.TERMINAL_AGENT, launch=True),
    Key("resume", kinds.BOOLEAN, "Return to the last conversation.", Applies.AGENT, launch=True),
    Key(
        "resume_prompt",
        kinds.TEXT,
        "Sent once after a turn was interrupted.",
        Applies.AGENT,
        launch=True,
        default_text="says what interrupted it",
    ),
    Key("idle_prompt", kinds.TEXT, "Sent whenever it is idle, may run and has no task.", Applies.TERMINAL_AGENT),
    Key("max_idle_prompts", count(1), "The most idle prompts in a day.", Applies.TERMINAL_AGENT),
    Key(
        "done_when",
        kinds.COMMAND,
        "A program and its arguments. While it exits 0, no idle prompt is sent.",
        Applies.TERMINAL_AGENT,
    ),
    Key("schedule", kinds.SCHEDULE, "When to run: cron's five fields, a shorthand such as @daily, or @every 90m."),
    Key("triggers", kinds.TRIGGERS, "What starts a run, as a list of path.NAME and webhook.NAME."),
    Key("timeout", kinds.TIMEOUT, "The longest that a run may take.", default_text="1h with a schedule or triggers"),
    Key(
        "on_overlap",
        choice("skip", "queue", "replace"),
        "What happens when a run is due and the last one has not ended.",
        Applies.FIRED,
        default_text="skip; queue with triggers",
    ),
    Key(
        "catch_up",
        kinds.BOOLEAN,
        "Make up later for runs that were missed, or were not allowed when they were due.",
        Applies.FIRED,
        default_text="true for a trigger's, false for a schedule's",
    ),
    Key("keep_runs", count(1), "How many runs to keep in its history.", Applies.FIRED),
    Key("daily_tokens", kinds.TOKENS, "Stop it for the day once it has used this many tokens."),
    Key("max_runs_per_day", count(0), "Start it at most this many times in a day."),
    Key("daily_cost_usd", kinds.DOLLARS, "Stop it for the day once it has spent this many dollars."),
    Key("max_cost_usd", kinds.DOLLARS, "Stop a one-shot's run once it has spent this many dollars."),
    Key("max_tokens", kinds.TOKENS, "Stop a one-shot's run once it has used this many tokens, cache reads aside."),
    Key("stall_timeout", kinds.DURATION_OR_ZERO, 'How long an agent may work with no progress. "0" is off.'),
    Key("stall_action", choice("notify", "restart", "none"), "What to do about an agent that is stuck."),
)

DEFAULTS_KEYS = HOURS_KEYS | _by_name(
    Key("env_file", kinds.PATHS, "Files of NAME=value lines, for each harness that names none."),
    Key("args", kinds.STRINGS_BY_NAME, "For each agent, the arguments of a terminal agent that has none."),
)

PROFILE_KEYS = _by_name(
    Key("description", kinds.STRING, "A note for people."),
    Key("harnesses", kinds.TEXTS, "The names of its members."),
    Key("autostart", kinds.BOOLEAN, "Count every member as enabled."),
)

DAEMON_KEYS = _by_name(
    Key("watch_config", kinds.BOOLEAN, "Reload when a config file changes."),
    Key("resident", kinds.BOOLEAN, "Keep harnessgen's own process running. If false, each check starts a new one."),
    Key("notify_command", kinds.COMMAND, "A program and its arguments, given each notification as JSON on stdin."),
    Key("report_at", kinds.TIME_OF_DAY, "When the report is sent as a notification, each day."),
)

LIMITS_KEYS = _by_name(
    Key("mode", choice("off", "warn", "pause"), "What to do as the account nears its usage limit."),
    Key("paid_usage", kinds.BOOLEAN, "Go on past the usage limit, on credits that are paid for."),
    Key("pause_at_percent", number(1, 100), "The share of the five-hour window at which to act."),
    Key("weekly_pause_at_percent", number(1, 100), "The share of the weekly window at which to act."),
    Key("wait_max_hours", number(0, 366 * 24), "A reset further off than this is a long wait."),
    Key("long_wait", choice("hold", "resume"), "Whether a long wait needs you to end it, or ends by itself."),
    Key("resume_margin_minutes", number(0, 7 * 24 * 60), "How long after the reset to resume."),
    Key("keep_awake", kinds.BOOLEAN, "Keep the machine from sleeping through the wait and the resumed work."),
    Key(
        "weekly_percent_per_day",
        kinds.or_off(number(0, 100)),
        "Stop it for the day once the account's weekly figure has risen by this much.",
        default_text="off",
    ),
    Key("pace", choice("off", "even"), 'With "even", stop it while weekly usage runs ahead of the week.'),
)

BUDGET_KEYS = _by_name(
    Key("daily_cost_usd", kinds.DOLLARS, "Stop every agent for the day once they have spent this many dollars in all."),
    Key("day_starts", kinds.DAY_START, "When each budget's day begins: HH:MM, after an optional TZ=Zone."),
    Key("max_concurrent", count(1), "The most scheduled and triggered runs at once. The others wait."),
)

PRICE_KEYS = _by_name(
    Key("input_per_mtok", number(0, 10**6), "Dollars for a million tokens of input."),
    Key("output_per_mtok", number(0, 10**6), "Dollars for a million tokens of output."),
    Key(
        "cache_write_per_mtok",
        number(0, 10**6),
        "The same for input written to the cache.",
        default_text="input_per_mtok",
    ),
    Key(
        "cache_read_per_mtok",
        number(0, 10**6),
        "The same for input read from the cache.",
        default_text="input_per_mtok",
    ),
)

UNATTENDED_KEYS = _by_name(
    Key("mode", kinds.SWITCH, "Settle an agent's routine questions at once."),
    Key("answer", choice("recommendation", "default"), "Which of a question's suggested answers to prefer."),
    Key(
        "permission_timeout",
        kinds.DURATION_OR_OFF,
        "Deny a permission prompt that nobody has answered for this long.",
        default_text="off",
    ),
)

# Tables that stand at the top level, and under a harness to override it key by key.
POLICY_TABLES = {"limits": LIMITS_KEYS, "unattended": UNATTENDED_KEYS}

SERVER_KEYS = _by_name(
    Key("harness_d", kinds.PATH, "A folder of *.toml files with more harnesses and webhooks, read in name order."),
    Key("webhook_listen", webhook_kinds.ADDRESS, "The IP address and port at which webhooks are received."),
)

WEBHOOK_KEYS = _by_name(
    Key("verify", choice(*get_args(Verify)), "How a request proves who sent it."),
    Key("secret", webhook_kinds.SECRET, "${NAME}: the variable that holds the secret.", stored_in="secret_variable"),
    Key("env_file", kinds.PATH, "The file of NAME=value lines that sets that variable."),
    Key("enabled", kinds.BOOLEAN, "Whether it takes requests."),
    Key("description", kinds.STRING, "A note for people."),
    Key("events", kinds.TEXTS, "The events that start a run: NAME, or NAME.ACTION.", default_text="all"),
    Key("signature_header", webhook_kinds.HEADER, "For hmac-sha256: the header that holds the signature."),
    Key("signature_prefix", kinds.STRING, "For hmac-sha256: what stands before the signature."),
    Key("event_header", webhook_kinds.HEADER, "For bearer and hmac-sha256: the header that names the event."),
    Key("delivery_header", webhook_kinds.HEADER, "For bearer and hmac-sha256: the header that holds the event's id."),
    Key("max_body", webhook_kinds.SIZE, "The largest body, up to 25MiB.", default_text="1MiB"),
    Key("rate_limit", webhook_kinds.RATE, 'The most events in a second, minute or hour; "0" is no limit.'),
    Key(
        "trusted_actors",
        kinds.TEXTS,
        'The logins whose events start a run; ["*"] is anyone.',
        default_text="for an agent, the repository's owner, members and collaborators",
    ),
)

NOTIFY_KEYS = _by_name(
    Key("command", kinds.COMMAND, "A program and its arguments, told of events as the Harness project's hook is."),
    Key("events", kinds.some_of(*sorted({*NOTIFY_EVENTS, *NOTIFIED})), "The events to tell it of.", default_text="all"),
    Key("timeout", kinds.DURATION, "The longest that it may take."),
    Key("cooldown", kinds.DURATION_OR_ZERO, "The least time between two like events from one harness."),
)

PATH_KEYS = _by_name(
    Key("watch", kinds.PATH, "The file or folder whose change starts a run."),
)

PROJECT_KEYS = _by_name(
    Key("name", kinds.TEXT, "What its harnesses' names start with.", default_text="the folder's name"),
)


@frozen()
class Section:
    """A kind of table, as the schema and the manual describe it."""

    name: str
    help: str
    keys: Mapping[str, Key]
    # A value of the model that has its defaults.
    blank: object = None
    # Written [name.NAME], any number of times.
    named: bool = False

    @property
    def header(self) -> str:
        return f"[{self.name}.NAME]" if self.named else f"[{self.name}]"

    def default_of(self, key: Key) -> object:
        """A key's default as JSON. None if it is unset by default, or if its default_text tells instead."""
        value = getattr(self.blank, key.field, None)
        return None if key.default_text or value in (None, (), "") else key.kind.dump(value)


SECTIONS = (
    Section("harness", "One supervised program.", HARNESS_KEYS, Harness(name=""), named=True),
    Section("profile", "Harnesses that are enabled together.", PROFILE_KEYS | HOURS_KEYS, Profile(), named=True),
    Section("defaults", "Settings for each harness that does not set its own.", DEFAULTS_KEYS),
    Section("limits", "What happens near a usage limit. A harness may have its own.", LIMITS_KEYS, Limits()),
    Section("unattended", "How questions are settled. A harness may have its own.", UNATTENDED_KEYS, Unattended()),
    Section("budget", "What all harnesses may spend together, and what tokens cost.", BUDGET_KEYS, Budget()),
    Section("path", "A watched file or folder, which triggers can name.", PATH_KEYS, named=True),
    Section("webhook", "A webhook, which triggers can name.", WEBHOOK_KEYS, Webhook(), named=True),
    Section("notify", "A hook for notifications, with a filter.", NOTIFY_KEYS, Notify()),
    Section("daemon", "Settings of harnessgen itself.", DAEMON_KEYS, Config()),
    Section("server", "Where more config is, and where webhooks arrive.", SERVER_KEYS),
    Section("project", "Only in a project's file.", PROJECT_KEYS),
)


def written_keys(names: Iterable[str], applies: Applies) -> list[str]:
    return [name for name in names if name in HARNESS_KEYS and HARNESS_KEYS[name].applies is applies]
