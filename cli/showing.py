"""What the commands that report share: a survey with its warnings, and a harness in one sentence."""

from harnessgen.cli import listing
from harnessgen.cli.arguments import known
from harnessgen.cli.output import warn
from harnessgen.controller.paths import Paths
from harnessgen.controller.rows import Row
from harnessgen.controller.rules.status import status_of
from harnessgen.controller.state_file import StateFile
from harnessgen.controller.surveying import Survey, survey


def sentence(row: Row) -> str:
    status, doing = status_of(row.decision), listing.activity(row.as_json())
    doing = {"": "", "unknown": " (activity unknown)"}.get(doing, f" ({doing})")
    why = status.why.removeprefix(f"it is {status.state} because ")
    return f"{row.decision.case.name} is {status.state}{doing}: {why}."


def warned_survey() -> Survey:
    paths = Paths.from_environment()
    seen = survey(paths)
    if seen.gathered.unreadable:
        raise seen.gathered.unreadable
    for trouble in troubles(paths, seen):
        warn(f"{trouble}; run `harnessgen doctor`")
    return seen


def troubles(paths: Paths, seen: Survey) -> list[str]:
    contents = seen.gathered.contents
    possible = {
        "the controller is not ticking, so hours and leases are not being kept": not seen.health.ticking,
        "the timer is not running, so nothing restarts the controller": seen.health.ticking
        and not seen.health.timer_running,
        "the config was refused or could not be applied, and the last good one is in force": seen.config_refused,
        "the state file was damaged": contents.damage or StateFile(paths).damaged_copies(),
        "the state cannot be saved, so nothing starts": contents.unsaved,
    }
    return [trouble for trouble, present in possible.items() if present]


def row_named(name: str) -> Row:
    rows = warned_survey().rows
    return rows[known(name, rows)]
