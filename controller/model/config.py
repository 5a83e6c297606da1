"""A validated config."""

from datetime import time, timedelta, tzinfo
from pathlib import Path
from typing import Literal

from ..base.values import field, frozen
from .days import DayStart
from .hours import DaysOff, Hours
from .schedule import Schedule
from .spending import Price
from .webhooks import Webhook

DEFAULT_TIMEOUT = timedelta(hours=1)
# As the Harness project names them.
NOTIFY_EVENTS = (
    *("failed", "flapping", "loop_stopped", "session_rotated", "intent_lost", "parked", "stalled", "health"),
    *("recovered", "run_failed"),
)


@frozen(kw_only=True)
class Limits:
    mode: Literal["off", "warn", "pause"] = "pause"
    paid_usage: bool = False
    pause_at_percent: float = 97.0
    weekly_pause_at_percent: float = 97.0
    wait_max_hours: float = 5.0
    long_wait: Literal["hold", "resume"] = "hold"
    resume_margin_minutes: float = 5.0
    keep_awake: bool = False
    weekly_percent_per_day: float | None = None
    pace: Literal["off", "even"] = "off"

    @property
    def paces(self) -> bool:
        return self.mode != "off" and (self.weekly_percent_per_day is not None or self.pace != "off")


@frozen(kw_only=True)
class Budget:
    """For all harnesses together."""

    daily_cost_usd: float | None = None
    day_starts: DayStart = DayStart()
    max_concurrent: int | None = None
    prices: dict[str, Price] = field(default_factory=dict)  # by model


@frozen(kw_only=True)
class Unattended:
    mode: bool = False
    answer: Literal["recommendation", "default"] = "recommendation"
    permission_timeout: timedelta | None = None


@frozen()
class Trigger:
    name: str  # of its [path.NAME] or [webhook.NAME]
    watch: Path | None = None  # None: a webhook

    @property
    def source(self) -> str:
        return f"{'path' if self.watch else 'webhook'}.{self.name}"


@frozen(kw_only=True)
class Notify:
    command: tuple[str, ...] = ()
    events: tuple[str, ...] = ()  # all
    timeout: timedelta = timedelta(seconds=15)
    cooldown: timedelta = timedelta(minutes=15)


@frozen(kw_only=True)
class Harness:
    name: str
    adapter: str = "generic"
    cmd: str | None = None
    args: tuple[str, ...] = ()
    argv: tuple[str, ...] = ()
    workdir: Path | None = None
    worktree: bool = False
    worktree_name: str | None = None
    setup: str | None = None
    check: str | None = None
    confine: bool = False
    confine_read: tuple[Path, ...] = ()
    confine_write: tuple[Path, ...] = ()
    env_file: tuple[Path, ...] = ()
    description: str = ""
    enabled: bool = False
    hosts: tuple[str, ...] = ()  # none: every one
    restart: Literal["no", "always", "on-failure"] = "always"
    restart_delay: timedelta = timedelta(0)
    backend: Literal["native", "tmux"] = "native"
    operating_hours: Hours | None = None
    hours_shutdown: Literal["graceful", "immediate"] = "graceful"
    hours_shutdown_timeout: timedelta = timedelta(minutes=15)
    wind_down: timedelta | None = None
    prompt: str | None = None
    prompt_file: Path | None = None
    prompt_template: str | None = None
    prompt_template_file: Path | None = None
    prompt_delivery: Literal["argv", "stdin", "file"] | None = None
    untrusted_inline: bool = False
    pre_run: tuple[str, ...] = ()
    post_run: tuple[str, ...] = ()
    workdir_retain: int | None = None
    model: str | None = None
    auto_accept: bool = False
    allow_commits: bool | None = None
    max_turns: int | None = None
    quiet: bool | None = None
    system_prompt_file: Path | None = None
    mcp_config: Path | None = None
    allowed_tools: tuple[str, ...] = ()
    first_prompt: str | None = None
    resume: bool = True
    resume_prompt: str | None = None
    idle_prompt: str | None = None
    max_idle_prompts: int = 20
    done_when: tuple[str, ...] = ()
    schedule: Schedule | None = None
    triggers: tuple[Trigger, ...] = ()
    timeout: timedelta | None = None
    on_overlap: Literal["skip", "queue", "replace"] = "skip"
    catch_up: bool | None = None  # None: a trigger's firings are, and a schedule's are not
    keep_runs: int = 20
    daily_tokens: int | None = None
    max_runs_per_day: int | None = None
    daily_cost_usd: float | None = None
    max_cost_usd: float | None = None
    max_tokens: int | None = None
    stall_timeout: timedelta = timedelta(minutes=30)  # zero is off
    stall_action: Literal["notify", "restart", "none"] = "notify"
    limits: Limits = Limits()
    unattended: Unattended = Unattended()

    @property
    def checkout_name(self) -> str:
        """What its checkout and its branch are named after. A conversation is tied to its folder, which cannot move."""
        return self.worktree_name or self.name

    @property
    def one_shot(self) -> bool:
        return bool(self.prompt or self.prompt_file or self.prompt_template or self.prompt_template_file)

    @property
    def fired(self) -> bool:
        return self.schedule is not None or bool(self.triggers)

    @property
    def watches(self) -> tuple[Trigger, ...]:
        return tuple(trigger for trigger in self.triggers if trigger.watch)

    @property
    def time_limit(self) -> timedelta | None:
        return self.timeout or (DEFAULT_TIMEOUT if self.fired else None)

    @property
    def is_plain_one_shot(self) -> bool:
        """One with no schedule or trigger."""
        return self.one_shot and not self.fired

    @property
    def is_job(self) -> bool:
        """It ends by itself, and stopping it half-way would waste what it has spent."""
        return self.one_shot or self.fired

    @property
    def closed_on(self) -> DaysOff:
        return self.operating_hours.closed_on if self.operating_hours else ()

    @property
    def has_budget(self) -> bool:
        """One that starts afresh each day."""
        return any(key is not None for key in (self.daily_tokens, self.max_runs_per_day, self.daily_cost_usd))


@frozen()
class Profile:
    name: str = ""
    description: str = ""
    harnesses: tuple[str, ...] = ()
    autostart: bool = False


@frozen()
class Config:
    harnesses: dict[str, Harness] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)
    watch_config: bool = True
    resident: bool = True
    notify_command: tuple[str, ...] = ()
    report_at: time | None = None
    budget: Budget = field(default_factory=Budget)
    notify: Notify = Notify()
    webhooks: dict[str, Webhook] = field(default_factory=dict)
    webhook_listen: str | None = None  # as systemd's ListenStream= takes it
    # The top-level tables. Each harness has them merged in already; a project's harnesses start from them.
    limits: Limits = Limits()
    unattended: Unattended = Unattended()


def zone_of(harness: Harness, local: tzinfo) -> tzinfo:
    """A harness's times are told in the zone that its hours are written in."""
    hours = harness.operating_hours
    return hours.zone if hours and hours.zone else local


def is_capped(harness: Harness, budget: Budget) -> bool:
    keys = (harness.daily_tokens, harness.daily_cost_usd, harness.max_tokens, harness.max_cost_usd)
    return any(key is not None for key in (*keys, budget.daily_cost_usd))
