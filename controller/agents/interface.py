"""What the controller asks of an agent program."""

import os
import shutil
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.values import field, frozen
from ..model.agent_traits import AgentTraits
from ..model.config import Harness
from ..model.days import Day
from ..model.program_config import Place
from ..model.readings import Reading, Report, Usage
from ..model.spending import Cost, Counted
from ..model.turns import SessionStatus, Turn, Unattributed
from ..model.work import Delivery
from ..store import catalog, harness_folders
from .shared.arguments import options_of, with_last_option
from .shared.entries import Entry
from .shared.trails import Trail

Totals = Iterable[tuple[datetime, float]]


@frozen(kw_only=True)
class LiveLaunch:
    """A launch whose process is up."""

    pid: int  # the unit's main process, which may be a wrapper around the agent
    started_at: datetime
    place: Place
    rivals: bool = False  # another running harness has the same adapter and workdir
    one_shot: bool = False


@frozen(kw_only=True)
class Observation:
    turn: Turn | Unattributed
    session: str | None = None  # set only once the conversation is on disk
    problem: str | None = None  # a record had a shape that we do not know
    at_dialog: bool = False  # probably waiting at a first-run trust or login dialog
    waiting_for: str = ""  # while it waits for a person: the tool and its command, or the dialog, if known
    sources: tuple[Path, ...] = ()  # if known: an agent that is idle stays so until one of these files changes
    ends_in: tuple[Path, ...] = ()  # files of which one changes when its turn ends
    since: datetime | None = None  # when its activity began; of one that works, only for views
    tool: str = ""  # the call that it is working in, masked; only for views


def _no_entrance() -> None:
    return None


@frozen(kw_only=True)
class Invocation:
    """How an agent is about to be run."""

    paths: Paths
    harness: Harness
    place: Place
    program: str = ""  # the file
    environment: Mapping[str, str] = field(default_factory=dict)
    is_capped: bool = False  # in tokens or dollars, by its own keys or those of all harnesses
    # Gives the `preexec_fn` with which a program is run as confined as the agent is.
    entrance: Callable[[], Callable[[], None] | None] = _no_entrance


@frozen(kw_only=True)
class OwnFiles:
    """How an agent is given files of its own when it is confined."""

    variables: Mapping[str, str] = field(default_factory=dict)
    moved: Mapping[Path, Path] = field(
        default_factory=dict
    )  # usual folders that no variable moves, and its own for each
    read: Sequence[Path] = ()  # its owner's settings and programs
    needed: Sequence[Path] = ()  # folders among those that it cannot start without, and so are made


@frozen(kw_only=True)
class Inspection:
    """What an agent that has started says of itself. None: it cannot be known."""

    mode: str = ""  # of its permissions, in its own words
    asks: bool = False  # a person, before it uses some tools
    is_signed_in: bool | None = None
    of_its_login: str = ""  # what it said, if it is not
    hooks_answer: bool | None = None
    start_failure: str = ""  # why it could begin no conversation
    sandbox_failure: str = ""  # what a command printed that could not be run there


class Agent(AgentTraits):
    """A folder under agents/ subclasses this in its agent.py. With `has_hooks`, its hooks.py has `answer`."""

    location_variables: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()  # with one of these set, billing may be metered
    prices_every_model: bool = False  # in the dollars that it records, under a subscription too
    clean_exit_codes: tuple[int, ...] = ()  # besides 0, what it exits with when told to stop
    mount_points: tuple[str, ...] = ()  # folders that its sandbox mounts over, in each folder that it may write
    dialogs: tuple[tuple[str, ...], ...] = ()  # for each first-run dialog, phrases that are all on its screen
    for_a_night: tuple[tuple[str, object, str], ...] = ()  # what `add` sets: each key, its value and a comment
    tested: tuple[str, str]  # the oldest version that the tests have passed with, and the newest
    without_a_prompt: str  # a one-shot prints this and exits, if it gets so far
    for_a_rehearsal: Mapping[str, str] = {}  # variables, so that it saves nothing and does not wait for the network
    hooks_fire_at_start: bool = False
    # What it runs or obeys in a project. In its owner's own folder, no confined agent may change them.
    project_folders: tuple[str, ...] = ()
    project_files: tuple[str, ...] = ()

    # Its confinement. `owners` is the place that it would have without.

    @abstractmethod
    def own_files(self, owners: Place, own: Path) -> OwnFiles:
        """`own` is a lasting folder that it alone writes."""

    def furnish(self, invocation: Invocation, owners: Place) -> None:
        """Gives it its owner's settings, and their trust in their own workdir. No credential is opened."""

    def guard_project(self, workdir: Path) -> None:
        """Makes its `project_folders`, as only what exists can be made read-only. Git shows no empty folder."""
        for name in self.project_folders:
            if not os.path.lexists(workdir / name):
                (workdir / name).mkdir()

    def bring_conversation(self, session: str, before: Place, invocation: Invocation) -> None:
        """Copies it from where it was kept before `confine` was changed. Raises Refusal or OSError."""

    # Its launch, and the clean-up after it.

    def default_environment(self, harness: Harness) -> dict[str, str]:
        """Variables that it is started with, unless the user has set them."""
        return {}

    def is_followed(self, args: Sequence[str]) -> bool:
        """False if the user's own args make it a server, or the client of one, whose turns cannot be seen."""
        return True

    def check_launch(self, invocation: Invocation) -> None:
        """Raises Refusal if it would spend where no stop or no count reaches it."""
        if invocation.is_capped and not self.is_followed(invocation.place.args):
            problem = "its args have its turns run where they cannot be counted, so its budget would not bind it"
            raise Refusal(problem, hint="change `args`, or remove the budget")
        if invocation.is_capped and (switch := self.records_are_off_by(invocation)):
            problem = f"with {switch} it keeps no record of what it spends, so its budget would not bind it"
            raise Refusal(problem, hint="remove that, or the budget")

    def records_are_off_by(self, invocation: Invocation) -> str:
        """The option or variable, if any, with which it saves no conversation."""
        return next((word for word in options_of(invocation.place.args) if word == self.records_off_option), "")

    def is_given_a_key(self, invocation: Invocation) -> bool:
        """Whether its environment has one that it prefers to the subscription that is signed in."""
        return False

    def ask_program(self, invocation: Invocation) -> dict[str, str]:
        """What the installed version can do, where versions differ. The launch's `Place.env` keeps the answer."""
        return {}

    @abstractmethod
    def chooses_session(self, args: Sequence[str]) -> bool:
        """Whether the user's own args say which conversation to open."""

    def starting_mode(self, invocation: Invocation) -> str | None:
        """The permission mode that its arguments or settings start it in, if they name one."""
        return None

    def take_back(self, delivery: Delivery, invocation: Invocation) -> None:
        """Before a launch: removes a prompt that it would otherwise run by itself. Raises Refusal if that stays."""

    @abstractmethod
    def terminal_args(self, args: Sequence[str], *, session: str | None) -> list[str]:
        """Everything after the program, for a terminal agent that opens `session`."""

    @abstractmethod
    def one_shot_args(self, harness: Harness, *, session: str | None = None) -> list[str]:
        """Everything after the program, for a run that answers the prompt on its standard input and exits."""

    def with_budget(self, args: list[str], dollars: float) -> list[str]:
        """A one-shot's command line, changed so that it exits once this process has spent that. See keeps_a_budget."""
        return args

    def with_model(self, args: list[str], model: str) -> list[str]:
        """Its whole command line, changed so that it uses this model whatever the line named before."""
        return with_last_option(args, f"--model={model}")

    def without_repeats(self, args: list[str], place: Place) -> list[str]:
        """Its whole command line, less the user's options that would create again what its conversation has."""
        return args

    def with_access(self, args: list[str], invocation: Invocation) -> list[str]:
        """Its whole command line, with what the harness's keys grant beyond the user's own settings."""
        return args

    def with_writable(self, args: list[str], folder: Path, place: Place) -> list[str]:
        """Its whole command line, changed so that its commands may write in `folder` if they run in a sandbox."""
        return args

    def runs_hooks(self, invocation: Invocation) -> bool:
        """Whether our hooks will fire in this launch. The user's own settings may turn them off."""
        return False

    def with_hooks(self, args: list[str], invocation: Invocation) -> list[str]:
        """Its whole command line, with our hooks on it.

        Files for it to read go in its folder of `catalog.AGENT_FILES`. It writes only in its `catalog.HARNESS_FOLDER`.
        """
        return args

    def before_launch(self, args: list[str], invocation: Invocation) -> None:
        """Does whatever this command line needs and cannot say."""

    def with_prompt(self, args: list[str], prompt: str, invocation: Invocation) -> list[str]:
        """A terminal's whole command line, once the prompt is left where it will take it.

        Every user can read a command line, so the prompt is on that only if the agent takes it no other way.
        """
        return args

    def clean_up(self, paths: Paths, name: str) -> None:
        """Removes what `with_hooks` and its plugin wrote, which may hold a copy of the user's secrets."""
        self.collect(paths, name)
        shutil.rmtree(catalog.AGENT_FILES.path(paths, name), ignore_errors=True)
        harness_folders.clear(paths, name)

    # A rehearsal, which has no network.

    def opens_a_session(self, args: Sequence[str]) -> bool:
        """False if the user's own args name a subcommand that has no prompt."""
        return True

    def without_work(self, args: Sequence[str]) -> list[str]:
        """The user's own args, less any prompt, and any option that would make or change a conversation."""
        return list(args)

    def for_its_dialogs(self, args: Sequence[str]) -> list[str]:
        """The args to open it with by hand. It then has the network, so no prompt may be among them."""
        return self.without_work(args)

    def may_yet_change_mode(self, screen: str) -> bool:
        """Whether a screen at its prompt may not yet show the mode that it will work in."""
        return False

    def shows_its_prompt(self, screen: str) -> bool:
        """For one that writes nothing, before its first turn, by which `observe` could know that."""
        return False

    @abstractmethod
    def inspect(self, invocation: Invocation, words: list[str], screen: str, report: Report) -> Inspection:
        """`words` is its whole command line, and `screen` is its terminal, at its prompt."""

    # A launch that is up.

    @abstractmethod
    def session(self, launch: LiveLaunch) -> str | None:
        """The same as `observe(launch).session`, for less work."""

    @abstractmethod
    def observe(self, launch: LiveLaunch) -> Observation:
        """What it is doing. Never raises or blocks, and reads a bounded amount."""

    def collect(self, paths: Paths, name: str) -> None:
        """Saves the figures in the files of `harness_folders.to_collect`, and removes those. Also once it is over."""

    def trail(self, launch: LiveLaunch) -> Trail | None:
        """Its own process, and the newest entries of what it has open, subagents included. None if it cannot say."""
        return None

    def turn_began(self, launch: LiveLaunch) -> datetime | None:
        """When the turn of a terminal agent that is working began."""
        return None

    def dialog_on(self, screen_text: str) -> str:
        """The first phrase of the first-run dialog that a captured screen shows, if any."""
        unwrapped = " ".join(screen_text.split())
        return next((dialog[0] for dialog in self.dialogs if all(phrase in unwrapped for phrase in dialog)), "")

    def deliver(self, text: str, session: str | None, invocation: Invocation) -> None:
        """Gives a prompt to a terminal agent that is up and idle, from inside its unit. Raises Refusal if it cannot."""
        raise Refusal(f"{self.program} takes a prompt only as it starts")

    @abstractmethod
    def narrate(self, line: str) -> list[str]:
        """One line of a one-shot's output, as lines for a person to read."""

    def report_in(self, line: str, now: datetime) -> Report:
        """The session id or the usage readings in one line of a one-shot's output."""
        return Report()

    def readings_on(self, screen: str, at: datetime) -> tuple[Reading, ...]:
        """The usage readings that its terminal shows, for a launch whose own reports cannot reach us."""
        return ()

    # Its conversations, running or not.

    @abstractmethod
    def session_status(self, session: str, place: Place) -> SessionStatus:
        """Whether a saved conversation can be reopened now."""

    def conversation_of(self, session: str, place: Place) -> str:
        """The conversation that a session belongs to, for an agent whose hooks also name what is opened beside one."""
        return session

    def recent_sessions(self, place: Place, since: datetime) -> list[str]:
        """The conversations of its workdir that have been written to since then, newest first."""
        return []

    def begun_between(self, place: Place, start: datetime, end: datetime) -> list[str]:
        """The conversations begun there in that time, oldest first, for an agent whose one-shot may name none."""
        return []

    def entries(self, place: Place, session: str) -> Iterator[Entry]:
        """What was said and run in a conversation, newest first and without its subagents. It reads as it goes."""
        return iter(())

    def turn_left(self, place: Place, session: str, since: datetime) -> Turn | None:
        """Where a conversation's records end, for a launch that began at `since` and is over. None if unknown."""
        return None

    # Its account, and what it spends.

    def is_metered(self, invocation: Invocation) -> bool | None:
        """Whether it pays for each token, and has no subscription's usage limit. None if that cannot be known."""
        return None

    def account(self, place: Place) -> Path | None:
        """The resolved config folder, which stands for the subscription. None if the agent reports no limits."""
        return None

    def account_usage(self, place: Place) -> Usage:
        """What the account's recently written files say, whoever's sessions they are. Nothing has expired yet."""
        return Usage()

    def session_usage(self, place: Place, session: str) -> Usage:
        """What one conversation and its subagents recorded, running or not."""
        return Usage()

    def records_folder(self, place: Place) -> Path | None:
        """Where it writes what `tokens` and `cost` read."""
        return self.account(place)

    def tokens(self, place: Place, session: str, day: Day, cursor: str) -> Counted | None:
        """All that a conversation and its subagents have used on that day, by model, and a cursor for the next call.

        A cursor that is empty, damaged, or from another session or day, starts afresh. None if nothing is recorded.
        """
        return None

    def cost(self, place: Place, session: str, day: Day, cursor: str, told: Totals) -> Cost:
        """The same for the dollars that it has recorded. `told`: the totals that its hooks saw, newest first."""
        return Cost(None, "")
