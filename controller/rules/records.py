"""What is remembered between ticks, and across reboots."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """An agent's session, and where it makes sense to reopen it."""

    session: str
    adapter: str
    workdir: str


@dataclass(frozen=True, kw_only=True)
class Record:
    """One harness. It outlives the harness's entry in the config."""

    enabled: bool = False
    lease_until: datetime | None = None

    # The config and the gate as last seen, to tell an edit or a change from a steady value.
    configured_enabled: bool | None = None
    hours: str | None = None
    in_hours: bool | None = None

    excused_until: datetime | None = None  # a lease end or a reload: a close counts from no earlier
    closing_since: datetime | None = None
    held_by: str = ""  # the holds as the journal last told them; on a live unit, a stop is pending

    # systemd forgets all of these when a unit goes down.
    failed: bool = False
    failures: int = 0
    restart_count: int = 0
    last_exit_code: int | None = None
    start_problem: str = ""
    recent_exits: tuple[datetime, ...] = ()
    backoff_step: int = 0

    conversation: Conversation | None = None
    turn_cut: bool = False


@dataclass(frozen=True, kw_only=True)
class State:
    harnesses: dict[str, Record] = field(default_factory=dict)
    profile: str | None = None
    boot: str = ""
    rebuilding: bool = False  # the records were lost: what runs is taken as enabled, the rest as stopped
