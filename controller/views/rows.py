"""A decision, with what is known of the launch that is up: what every report shows of one harness."""

from collections.abc import Mapping

from ..agents.interface import Observation
from ..base.moments import rfc3339
from ..base.paths import Paths
from ..base.values import field, frozen
from ..config.stored import launch_fingerprint
from ..facts import observing
from ..model.phases import Phase
from ..rules.case import Case
from ..rules.decision import Decision
from ..rules.turns import opening
from ..rules.usage import accounts, pauses
from ..rules.work import upgrades
from ..store import launch_notes
from ..store.last_listing import Line
from .checkout import Checkout, checkout_of
from .status import projection, status_of


@frozen()
class Row:
    decision: Decision
    pid: int | None = None
    config_changed: bool = False
    observation: Observation | None = None  # of a running agent
    attached: Mapping[str, object] = field(default_factory=dict)  # as JSON, where a report has looked
    checkout: Checkout | None = None

    @property
    def case(self) -> Case:
        return self.decision.case

    @property
    def activity(self) -> str | None:
        return observing.activity_of(self.observation) if self.observation else None

    def as_json(self) -> dict[str, object]:
        launch = {"pid": self.pid, "config_changed": self.config_changed} if self.pid else {}
        activity = observing.activity_fields(self.observation) if self.observation else {}
        tree = {"worktree": self.checkout.as_json()} if self.checkout else {}
        return {**projection(self.decision), **tree, **launch, **activity, **self.attached}

    def line(self) -> Line:
        case, next = self.case, status_of(self.decision).next
        pause, near = case.record.usage.pause, pauses.crossed_reading(case)
        reading = pause.reading if pause else near
        return Line(
            self.as_json(),
            upcoming=f"{next.verb} {case.say_return(next.at)}" if next else "-",
            usage=("" if pause else "near limit: ") + accounts.brief(reading) if reading else "",
            usage_seen_at=rfc3339(reading.observed_at) if reading and reading.observed_at else "",
        )


def row_of(paths: Paths, decision: Decision, observation: Observation | None = None) -> Row:
    case = decision.case
    note = observing.note_of(paths, case.name, case.facts) if case.phase in (Phase.RUNNING, Phase.STOPPING) else None
    checkout = checkout_of(paths, case.harness)
    if note is None:
        return Row(decision, checkout=checkout)
    return Row(decision, note.pid, _restart_would_change_it(case, note), observation, checkout=checkout)


def _restart_would_change_it(case: Case, note: launch_notes.LaunchNote) -> bool:
    if not note.fingerprint or upgrades.is_outdated(case):  # which is restarted anyway
        return False
    unsent = opening.is_first_prompt_unsent(case)
    # A conversation that has yet to begin is sent the first prompt at the next start.
    return note.fingerprint != launch_fingerprint(case.harness) or (opening.is_first_prompt_edited(case) and not unsent)
