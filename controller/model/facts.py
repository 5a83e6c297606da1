"""What a decision may know."""

from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from ..base.values import field, frozen, replace
from .agent_traits import KnownAgents
from .config import Config, Harness
from .days import Calendar
from .phases import Phase
from .readings import Report, Usage
from .records import Conversation
from .spending import Count
from .stalls import Progress
from .state import State
from .tasks import Repository, TaskFiles, shared_queue
from .turns import Ending, Turn, Unattributed, Waiting
from .work import FromAgent, TranscriptEnd

LONG_AGO = datetime.fromtimestamp(0, UTC)


class Retired(NamedTuple):
    """A harness that left the config while its unit was up."""

    harness: Harness
    since: datetime
    successors: tuple[str, ...] = ()  # added since, in the same workdir: each may be this one under a new name


@frozen(kw_only=True)
class Applied:
    """The last good config."""

    config: Config = field(default_factory=Config)
    at: datetime = LONG_AGO
    retired: Mapping[str, Retired] = field(default_factory=dict)
    projects: Mapping[str, str] = field(default_factory=dict)  # the file of each project that is up
    renamed: Mapping[str, str] = field(default_factory=dict)  # each new name's old one, oldest first
    days_kept: Mapping[str, datetime] = field(default_factory=dict)  # see Calendar

    def find(self, name: str) -> Harness | None:
        retired = self.retired.get(name)
        return retired.harness if retired else self.config.harnesses.get(name)

    def queues_of(self, harness: Harness) -> tuple[str, ...]:
        """Those that it takes tasks from: its own, and with a worktree those of its profiles."""
        profiles = self.config.profiles.items() if harness.worktree else ()
        return (harness.name, *(shared_queue(name) for name, each in profiles if harness.name in each.harnesses))


@frozen(kw_only=True)
class LaunchFacts:
    """What an agent's launch, up or just over, has reported or recorded."""

    launched_at: datetime | None = None
    left: Turn | None = None  # of a run that is over: where its transcript ends
    conversation: Conversation | None = None
    report: Report = Report()
    session: Usage = Usage()
    counts: tuple[Count, ...] | None = None  # None: none was due
    has_room: bool = True  # whether its agent can write the records that are counted
    transcript: TranscriptEnd = TranscriptEnd()


@frozen(kw_only=True)
class Facts:
    applied: Applied = field(default_factory=Applied)
    state: State = field(default_factory=State)
    agents: KnownAgents = field(default_factory=dict)
    zone: tzinfo = UTC  # of hours that name none
    boot: str = ""
    booted_at: datetime | None = None
    phases: Mapping[str, Phase] = field(default_factory=dict)  # absent means down
    masked: frozenset[str] = frozenset()
    watched: frozenset[str] = frozenset()  # its timer or path unit is active
    braked: bool = False
    noted_stops: frozenset[str] = frozenset()  # an operator's, for which there was no lock
    cuts: Mapping[str, Ending] = field(default_factory=dict)  # the backstop's stops
    launches: Mapping[str, LaunchFacts] = field(default_factory=dict)
    recounts: Mapping[str, LaunchFacts] = field(default_factory=dict)  # of runs that ended with no whole count
    unread: frozenset[str] = frozenset()  # the read of its run failed, or did not return
    accounts: Mapping[str, Usage] = field(default_factory=dict)
    turns: Mapping[str, Turn | Unattributed] = field(default_factory=dict)
    progress: Mapping[str, Progress] = field(default_factory=dict)  # of stalls; absent where they cannot be seen
    attached: frozenset[str] = frozenset()  # agents with somebody at their terminal
    waiting: Mapping[str, Waiting] = field(default_factory=dict)
    task_files: Mapping[str, TaskFiles] = field(default_factory=dict)  # by holder
    repositories: Mapping[str, Repository] = field(default_factory=dict)
    from_agents: Mapping[str, FromAgent] = field(default_factory=dict)
    typed_at: Mapping[str, datetime] = field(default_factory=dict)  # of idle agents with anything waiting
    unreachable: frozenset[str] = frozenset()  # runs with a request, and nothing that listens for it
    stale: frozenset[str] = frozenset()  # their record, work or config changed while the rest was read

    @property
    def running(self) -> list[str]:
        return [name for name, phase in self.phases.items() if phase is Phase.RUNNING]

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.applied.config.budget.day_starts, self.zone, self.applied.days_kept)

    def phase(self, name: str) -> Phase:
        return self.phases.get(name, Phase.DOWN)

    def with_files(self, newer: "Facts") -> "Facts":
        """Takes all that comes from our own files from a later read of them."""
        names = {*self.state.harnesses, *newer.state.harnesses, *newer.applied.config.harnesses, *newer.applied.retired}
        if self.applied is newer.applied or self.applied == newer.applied:
            names = {name for name in names if self._saved_for(name) != newer._saved_for(name)}
        return replace(self, stale=self.stale | names, **{name: getattr(newer, name) for name in _FROM_FILES})

    def _saved_for(self, name: str) -> tuple[object, ...]:
        state = self.state
        return state.harnesses.get(name), state.tasks_of(name), self.task_files.get(name), self.from_agents.get(name)


_FROM_FILES = ("applied", "state", "braked", "noted_stops", "task_files", "repositories", "from_agents")
