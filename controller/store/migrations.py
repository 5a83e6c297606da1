"""Files as earlier versions wrote them, brought up to date. Each function takes JSON one version on."""

from datetime import UTC, datetime, timedelta
from typing import Any

from ..base import codec
from ..base.paths import Paths
from ..base.values import replace
from . import catalog

LONGEST_LEASE = timedelta(days=366)
# Where version 3 keeps the fields that stood side by side in a record.
_GROUPS = {
    "seen": "configured_enabled hours in_hours excused_until",
    "closing": "closing_since holds_told",
    "exits": "failures restart_count last_exit_code recent_exits backoff_step",
    "usage": "account locations permission_mode pause resume resume_notified warned_until",
    "budgets": "spending other_days counted_through run_spending overdraft paced forecast_told",
    "runs": "fired_by armed_at fired_through watchers_started firings run queued waiting owed_firing history past_runs",
}
_NEW_NAMES = {"closure": "manual_hold", "closing_since": "since", "firings": "count", "run": "current"}
_NEW_NAMES |= {"last_exit_code": "last_code", "recent_exits": "recent"}


def migrate_state(document: Any, version: int, paths: Paths) -> Any:
    if version < 2:
        document = _state_from_1(document)
    return _state_from_2(document, paths) if version < 3 else document


def task_from_1(document: Any) -> Any:
    sent, progress = (document["order"], document["progress"]) if "order" in document else (document, {})
    return _renamed(sent | progress, harness="assignee", state="stage")


def _state_from_1(document: Any) -> Any:
    return document | {"harnesses": {name: _record_from_1(dict(each)) for name, each in document["harnesses"].items()}}


def _record_from_1(record: dict[str, Any]) -> dict[str, Any]:
    pause = record.get("pause") or {}
    if held_by := record.pop("held_by", ""):
        # On a unit that was up it also meant that a stop was decided. On one that is down, that is forgotten at once.
        record |= {"holds_told": held_by, "stopping": "close"}
    record.pop("waiting_told", None)  # a wait that lasts is found again at once
    if record.pop("mid_turn", False):
        record["launch"] = {"prompted": True, "in_turn": True}
    elif record.get("resume", {}).get("prompted_at"):
        record["launch"] = {"prompted": True}
    if record.pop("turn_cut", False):
        ending = "pause" if pause or "resume" in record else "close"
        record["last_turn"] = {"ending": ending, "next_start": "resume"}
    if pause.get("retry"):
        del record["pause"]
        record["retry"] = {key: pause[key] for key in ("since", "due", "cancelled") if key in pause}
    return record


def _state_from_2(document: Any, paths: Paths) -> Any:
    from . import task_files  # every hook imports this module

    tasks = []
    for name, record in document["harnesses"].items():
        record.pop("judged_launch", None)
        for spending in (record.get("spending", {}), *record.get("other_days", ())):
            spending.pop("tokens_spent_at", None)
        _join_tries(record)
        if "launch" in record and "at" not in record["launch"]:
            record["launch"]["at"] = _launched_at(paths, name).isoformat()
        if "lease_until" in record:  # its length was not kept; with no boot, the next step notes this one
            record.setdefault("lease_clock", {"seconds": LONGEST_LEASE.total_seconds(), "boot": ""})
        work = record.get("work", {})
        for progress in _take_tasks(work):
            sent = replace(task_files.read_sent(paths, name, progress["id"]), text="")
            tasks.append(codec.encode(sent) | _renamed(progress, state="stage"))
        _join_delivery(work)
        document["harnesses"][name] = _grouped(record)
    return document | {"tasks": sorted(tasks, key=lambda task: task["id"])} if tasks else document


def _grouped(record: dict[str, Any]) -> dict[str, Any]:
    grouped: dict[str, Any] = {}
    for key, value in record.items():
        group = next((group for group, keys in _GROUPS.items() if key in keys.split()), None)
        (grouped.setdefault(group, {}) if group else grouped)[_NEW_NAMES.get(key, key)] = value
    return grouped


def _launched_at(paths: Paths, name: str) -> datetime:
    """The launch's time from its note or, if a reboot took that, the last save. Not the clock: reads must agree."""
    from . import launch_notes

    if note := launch_notes.read(paths, name):
        return note.started_at
    try:
        return datetime.fromtimestamp(catalog.STATE.path(paths).stat().st_mtime, UTC)
    except OSError:
        return datetime.fromtimestamp(0, UTC)


def _join_tries(record: dict[str, Any]) -> None:
    """Three counts and two due times become the turn's one of each."""
    launch, resume, retry = record.get("launch", {}), record.get("resume", {}), record.pop("retry", {})
    for turn in filter(None, (record.get("last_turn"), launch.get("resumes"))):
        if count := max(turn.pop("unanswered", 0), turn.pop("failures", 0)):
            turn["tries"] = count
    tries, answer_before = resume.pop("tries", 0), resume.pop("answer_before", None)
    owed = {"ending": "pause", "next_start": "resume"} | ({"tries": tries} if tries else {})
    if launch and answer_before:
        launch.setdefault("answer_before", answer_before)
    if retry:
        record["last_turn"] = owed | {key: retry[key] for key in ("due", "cancelled") if key in retry}
    elif tries and launch:
        launch["resumes"] = owed
    elif tries and record.get("last_turn", {}).get("next_start") == "resume":
        record["last_turn"] = owed


def _take_tasks(work: dict[str, Any]) -> list[Any]:
    """Takes out the tasks that have begun. Queued ones were only files, which the next step takes in."""
    tasks, message = [*work.pop("blocked", ()), *work.pop("ended", ())], work.get("message")
    if running := work.pop("task", None):
        stage = "checking" if message is None else "working" if message.get("arrived") else "sending"
        tasks.append(running | {"state": stage})
    return tasks


def _join_delivery(work: dict[str, Any]) -> None:
    message, offer, result = (work.pop(key, None) or {} for key in ("message", "offer", "errand"))
    if "errands" in work:
        work["requests"] = work.pop("errands")
    if message:
        message.pop("arrived", None)
        work["delivery"] = _renamed(message, mark="first_words", offered_at="sent_at", offered_to="sent_to")
    if offer and message.get("mark") == offer["mark"]:
        work["delivery"]["session"] = offer["session"]
    elif offer:
        work["withdrawn"] = {"topic": "task", **_renamed(offer, mark="first_words")}
    if result.get("kind") in ("check", "survey"):
        work["check"] = {"request": result["number"], "subject": "idling" if result["kind"] == "survey" else "task"}
    elif result and message:
        work["delivery"]["request"] = result["number"]


def _renamed(document: dict[str, Any], **names: str) -> dict[str, Any]:
    return {names.get(key, key): value for key, value in document.items()}
