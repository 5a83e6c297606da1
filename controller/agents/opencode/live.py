"""What a running OpenCode is doing, as our plugin says. Its database shows no process, prompt or usage limit."""

from datetime import datetime, timedelta
from pathlib import Path

from ...base.values import frozen
from ...model.program_config import Place
from ...model.readings import is_session_id
from ...model.turns import Activity, Turn
from ...store import harness_folders
from ..interface import LiveLaunch, Observation
from ..shared import records
from ..shared.activity import GONE
from ..shared.narration import whole_words
from ..shared.processes import Process, kernel_now, live_process
from ..shared.records import from_milliseconds, items, number, text
from .locations import PLUGIN_FOLDER

LOADS_WITHIN = timedelta(minutes=2)  # it first asks the npm registry for a package, and is patient with that
NOT_LOADED = "OpenCode has not loaded harnessgen's plugin"


@frozen(kw_only=True)
class Status:
    pid: int
    session: str | None
    activity: Activity
    in_turn: bool  # also while that turn only waits for a usage limit to pass
    waiting_for: str
    busy: tuple[str, ...]  # the sessions, subagents' included
    changed: datetime | None
    began: datetime | None  # its newest turn
    failed: datetime | None  # when the newest prompt met an error


def _file(place: Place) -> Path:
    return Path(place.env[PLUGIN_FOLDER], "status.json")


def read(place: Place) -> Status | None:
    record = records.parse(harness_folders.read(_file(place))) if place.env.get(PLUGIN_FOLDER) else None
    if not (pid := number(record, "pid")):
        return None
    busy, waiting, session = items(record, "busy"), items(record, "waiting"), text(record, "session")
    # A session with a busy subagent only waits for that.
    parents = {text(each, "parent") for each in busy}
    working = any(text(each, "state") != "limited" and text(each, "id") not in parents for each in busy)
    return Status(
        pid=int(pid),
        session=session if is_session_id(session) else None,
        activity="waiting" if waiting else "working" if working else "idle",
        in_turn=bool(busy),
        waiting_for=whole_words(text(waiting[0])) if waiting else "",
        busy=tuple(filter(is_session_id, (text(each, "id") for each in busy))),
        changed=from_milliseconds(record, "at"),
        began=from_milliseconds(record, "began"),
        failed=from_milliseconds(record, "failed"),
    )


def agent_of(launch: LiveLaunch, status: Status) -> Process | None:
    main = live_process(launch.pid)
    return next((each for each in main.family() if each.own_pid() == status.pid), None) if main else None


def observe(launch: LiveLaunch, session: str | None) -> Observation:
    main, status = live_process(launch.pid), read(launch.place)
    if main is None or (status and agent_of(launch, status) is None):
        return GONE
    if status:
        turn = Turn(activity=status.activity, last_active=status.changed)
        return Observation(turn=turn, session=session, waiting_for=status.waiting_for, ends_in=(_file(launch.place),))
    if kernel_now() - main.started_at < LOADS_WITHIN:
        return Observation(turn=Turn(activity="unknown"))
    return Observation(
        turn=Turn(activity="unknown"),
        problem=f"{NOT_LOADED}, so its turns cannot be followed. A wrapper in `cmd` must pass its environment on.",
        at_dialog=not launch.one_shot,
        waiting_for="" if launch.one_shot else f"something at its start: {NOT_LOADED}",
    )
