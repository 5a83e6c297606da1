"""`harnessgen report --json`."""

from datetime import timedelta, tzinfo

from ..base.moments import rfc3339
from . import asks, effort, task_json, usage
from .morning import Morning, Night
from .timeline import Line
from .work_done import WorkDone


def morning_json(morning: Morning, zone: tzinfo) -> dict[str, object]:
    return {
        "needs_you": [need._asdict() for need in morning.needs.now],
        "awaiting_review": morning.needs.awaiting,
        "since": rfc3339(morning.since, zone),
        "until": rfc3339(morning.until, zone),
        "events": [_line_json(line, zone) for line in morning.general],
        "accounts": [usage.account_json(use, morning.until, zone) for use in morning.accounts],
        "harnesses": [_night_json(night, zone) for night in morning.nights],
        "shared_queues": [
            {"profile": profile, "tasks": [task_json.reviewed_as_json(each, zone) for each in own]}
            for profile, own in morning.shared.items()
        ],
    }


def _night_json(night: Night, zone: tzinfo) -> dict[str, object]:
    return {
        "name": night.name,
        "state": night.state,
        "timeline": [
            {
                "state": span.state,
                "from": rfc3339(span.start, zone),
                "until": rfc3339(span.end, zone),
                "reason": span.cause.get("REASON") or None,
            }
            for span in night.spans
        ],
        "closes": [_line_json(line, zone) | {"close": line.get("CLOSE")} for line in night.closes],
        "pauses": [_line_json(line, zone) for line in night.pauses],
        "runs": [_line_json(line, zone) | {"outcome": line.get("OUTCOME")} for line in night.runs],
        "troubles": [_line_json(line, zone) for line in night.troubles],
        "tokens": night.work.tokens,
        "handoff": [
            {"path": str(note.path), "modified": rfc3339(note.modified, zone), "text": note.text, "cut": note.cut}
            for note in night.notes
        ],
        "rulings": [asks.as_json(ask, zone) for ask in night.rulings],
        **_work_json(night.work, zone),
    }


def _work_json(work: WorkDone, zone: tzinfo) -> dict[str, object]:
    def seconds(length: timedelta | None) -> int | None:
        return None if length is None else round(length.total_seconds())

    spent = work.effort
    return {
        "worked_seconds": None if spent.worked is None else seconds(effort.length(spent.worked)),
        "idle_seconds": seconds(spent.idle),
        "paused_seconds": seconds(effort.length(spent.paused)),
        "tasks": [task_json.reviewed_as_json(each, zone) for each in work.tasks],
        "branch": work.branch,
        "commits": [{"id": commit.id, "subject": commit.subject} for commit in work.commits],
        "branches": {
            branch: [id for id, holder in work.held_by.items() if holder == branch]
            for branch in dict.fromkeys(work.held_by.values())
        },
        "lines": work.lines and work.lines._asdict(),
        "git_problem": work.git_problem,
        "uncommitted": work.uncommitted,
        "last_message": work.last_message,
        "cost_usd": work.cost_usd,
        "usage": [{"window": rise.window, "from": rise.start, "to": rise.end} for rise in work.usage],
    }


def _line_json(line: Line, zone: tzinfo) -> dict[str, object]:
    reason = line.get("REASON") or None
    return {"time": rfc3339(line.time, zone), "event": line.kind, "reason": reason, "message": line.message}
