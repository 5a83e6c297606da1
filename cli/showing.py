"""What the commands that report share: a survey with its warnings, and a harness in one sentence."""

from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.store import reloads
from ..controller.store.state_file import StateFile
from ..controller.views.rows import Row
from ..controller.views.status import attention_of, status_of
from ..controller.views.surveying import Survey, survey
from . import listing
from .output import warn


def sentence(row: Row) -> str:
    needs = attention_of(row.case)
    return f"{clause(row)}." + (f" It needs you: {needs}." if needs else "")


def clause(row: Row) -> str:
    status, doing = status_of(row.decision), listing.activity(row.as_json())
    doing = {"": "", "unknown": " (activity unknown)"}.get(doing, f" ({doing})")
    return f"{row.case.name} is {status.state}{doing}: {status.why}"


def warned_survey() -> Survey:
    paths = Paths.from_environment()
    seen = survey(paths)
    if seen.gathered.unreadable:
        raise seen.gathered.unreadable
    for trouble in troubles(paths, seen):
        warn(f"{trouble}; run `harnessgen doctor`")
    return seen


def troubles(paths: Paths, seen: Survey) -> list[str]:
    contents, errors = seen.gathered.contents, reloads.last_attempt(paths).errors
    refused = f"was refused ({errors[0]})" if errors else "could not be applied"
    possible = {
        "the controller is not working, so hours and leases are not being kept": not seen.health.ticking,
        "the timer is not running, so nothing restarts the controller": seen.health.ticking
        and not seen.health.timer_running,
        f"the config {refused}, so the last good one is in force": seen.config_refused,
        "the state file was damaged": contents.damage or StateFile(paths).damaged_copies(),
        "the state cannot be saved, so nothing starts": contents.unsaved,
    }
    return [trouble for trouble, present in possible.items() if present]


def row_named(name: str) -> Row:
    rows = warned_survey().rows
    return rows[known(name, rows)]
