"""Every file that harnessgen writes: what it is and, after the semicolon, who writes it."""

from enum import Enum, auto
from pathlib import Path
from typing import Literal, cast

from ..base.paths import Paths, short_key
from ..base.values import frozen


class Form(Enum):
    """What a whole one is. A damaged file with a `copy`, and the asks, are set aside; any other is written afresh."""

    JSON = auto()
    TEXT = auto()
    MARKER = auto()  # only its presence counts
    LOCK = auto()
    FOREIGN = auto()  # its contents are not ours to judge


@frozen()
class File:
    folder: Literal["state", "data", "runtime", "units"]  # one in the state folder is written to survive a power cut
    pattern: str  # * stands for a harness, or for another key
    form: Form = Form.JSON
    version: int | None = None  # stored in the file, and raised with each new field: readers are strict
    copy: "File | None" = None  # in the runtime folder, for when this one is damaged, deleted or put back from a backup

    @property
    def is_untrusted(self) -> bool:
        return self.pattern.startswith(HARNESS_FOLDER.pattern)

    def path(self, paths: Paths, key: str = "") -> Path:
        return self._root(paths) / self.name_for(key)

    def name_for(self, key: str) -> str:
        return self.pattern.replace("*", short_key(key)) if key else self.pattern

    def within(self, folder: Path) -> Path:
        return folder / self.pattern.rpartition("/")[2]

    def parent(self, paths: Paths) -> Path:
        return self.path(paths).parent

    def find_all(self, paths: Paths) -> list[Path]:
        return list(self._root(paths).glob(self.pattern))

    def _root(self, paths: Paths) -> Path:
        return cast(Path, getattr(paths, self.folder))


# Copies, written after their files by the same writer. While the disk refuses the state, its copy alone has it.
STATE_COPY = File("runtime", "copies/state.json", version=3)
LAST_GOOD_COPY = File("runtime", "copies/config.json", version=3)

# The state folder.

STATE = File("state", "state.json", version=3, copy=STATE_COPY)  # every record and open task; each step, under the lock
LAST_GOOD = File("state", "config.json", version=3, copy=LAST_GOOD_COPY)  # the last good config; a reload
INSTALLATION = File("state", "installation.json")  # where the executable is, and the shell's PATH; `install`
BRAKE = File("state", "STOP", Form.MARKER)  # the brake is on; `brake`, or the user
ASKS = File("state", "asks/asks.json", version=1)  # every ask; `ask`, `answer`, an agent's hooks and the tick
# Beside the asks, as an agent's own environment may name another runtime folder.
ASKS_LOCK = File("state", "asks/asks.lock", Form.LOCK)  # held to change the asks; their writers
MOUNT_POINTS = File("state", "asks/.*", Form.FOREIGN)  # empty folders that Codex's sandbox mounts over; the launcher
# Beside the asks, as a sandboxed agent may write nowhere else.
DONE = File("state", "asks/done-*.json", version=1)  # an agent's word that it has finished; `done`
OPEN_TASK = File("state", "tasks/open/*.json", version=2)  # a task as it was sent, until it has ended; `send`
ENDED_TASK = File("state", "tasks/ended/*.json", version=2)  # a task with its outcome, for the history; the tick
# With no worktree: how the workdir was when a task began; the launcher, the runner of requests and the stop hook.
WORKDIR_BEFORE = File("state", "tasks/before-*.json", version=1)
USAGE_FIGURES = File("state", "figures/usage-*", Form.TEXT)  # an account's past readings; the step that saves one
COST_FIGURES = File("state", "figures/cost-*", Form.TEXT)  # a running cost; `Agent.collect`, and the launcher
PAST_DAYS = File("state", "figures/days-*.json", version=1)  # a harness's spending by day; the step that ends a day
PAST_RUNS = File("state", "figures/runs-*.json", version=1)  # runs that the state no longer holds; the tick
REHEARSAL = File("state", "rehearsals/*.json", version=1)  # how an agent's last went; `doctor --tonight` and `add`
PHONE = File("state", "phone/settings.json", version=1)  # its server, topics and token; `phone`
PHONE_MESSAGE = File("state", "phone/message-*.json", version=1)  # one that a tap can settle; the notifier
PHONE_MARK = File("state", "phone/message-*", Form.FOREIGN)  # what became of one, as a suffix; that, and the listener
PHONE_ALARM = File("state", "phone/alarm.json", version=1)  # when "gone silent" was last put off; the listener
PHONE_TIME = File("state", "phone/last-*", Form.TEXT)  # when a message last went, or a tap came; whoever saw to it
REPORTED = File("state", "reported.json", version=1)  # when the daily report was last sent; its unit
# A folder for each harness's runs; the webhook service and `trigger` save events, and the launcher all else.
RUN_FILES = File("state", "jobs/*", Form.FOREIGN)
SEEN_EVENTS = File("state", "webhooks/seen-*")  # the events that a webhook has taken, to know a repeat; its service
NOTIFICATION = File("state", "notifications/*.json")  # one yet to be sent; whoever announces it, and the backstop
NOTIFY_HOOK = File("state", "backstop/*", Form.TEXT)  # a notify hook, for the backstop after a reboot too; the tick
SPARE_TROUBLE = File("state", "troubles/*", Form.TEXT)  # as TROUBLE, while the runtime folder is full
HANDOFF = File("state", "handoff/*", Form.FOREIGN)  # a folder of notes to a harness's next run; the agent
EARLIER_WORKTREE = File("state", "worktrees/*", Form.FOREIGN)  # as WORKTREE, if it was made here by version 0.2

# The data folder, which holds work: deleting the state folder must lose none.

# A harness's checkout, and beside it our records of it; git for the launcher, then the agent.
WORKTREE = File("data", "worktrees/*", Form.FOREIGN)
OWN_FOLDERS = File("data", "confined/*", Form.FOREIGN)  # a confined harness's conversations, login, caches and /tmp; it
SCRATCH_COPY = File("data", "rehearsals/*", Form.FOREIGN)  # of a workdir that is in use, for a while; a rehearsal

# A harness's runtime folder: its agent's side writes here, so all of it goes through `harness_folders`.

# The folder, which is also the report's lock; plugins and the status line keep their own files in it too.
HARNESS_FOLDER = File("runtime", "harnesses/*", Form.FOREIGN)
# What this run has told us; the launcher, the agent's hooks, `Agent.collect`, the relay and the runner of requests.
REPORT = File("runtime", "harnesses/*/report.json")
RUN_FAULT = File("runtime", "harnesses/*/fault", Form.TEXT)  # which of our parts failed in this run; that hook or relay
UNSAVED_COSTS = File("runtime", "harnesses/*/unsaved-costs", Form.TEXT)  # as COST_FIGURES, while the disk refuses them

CALLS = File("runtime", "calls/*", Form.FOREIGN)  # commands that are to be run outside; a confined harness

# What an agent's side only reads.

LAUNCH_NOTE = File("runtime", "run-*")  # what was launched, where and how; the launcher
# A folder of our settings and plugins for one run, and Claude Code's next prompt; the launcher and each delivery.
AGENT_FILES = File("runtime", "agents/*", Form.FOREIGN)
STOP_WARNING = File("runtime", "warnings/*/wind-down")  # has the hooks wind the agent down; the tick
REQUEST_PIPE = File("runtime", "pipes/*", Form.FOREIGN)  # wakes the shell that runs requests; the launcher, the tick

# The rest of the runtime folder. A change at its top brings on a tick, so files that should not are in subfolders.

STATE_LOCK = File("runtime", "lock", Form.LOCK)  # held to change the state; each step
TASKS_LOCK = File("runtime", "tasks-lock", Form.LOCK)  # held to number a task; `send`
LANDING_LOCK = File("runtime", "landings/*", Form.LOCK)  # held to rebase, check and land a task; its unit
ITEMS_LOCK = File("runtime", "items-lock", Form.LOCK)  # held from looking for a backlog's items to saving them; `send`
REHEARSAL_LOCK = File("runtime", "rehearsals/lock-*", Form.LOCK)  # held to rehearse a harness; the command
REHEARSAL_FOLDER = File("runtime", "rehearsals/*", Form.FOREIGN)  # in place of our other folders; a rehearsal's unit
RELOAD_LOCK = File("runtime", "reload-lock", Form.LOCK)  # held to change the config or the units; whoever does
UNSAVED_BRAKE = File("runtime", "STOP", Form.MARKER)  # as BRAKE, when the disk refuses it; `brake`
UNSAVED_NOTIFICATION = File("runtime", "notifications/*.json")  # as NOTIFICATION, while the disk refuses it
NOTED_STOP = File("runtime", "noted-stops/stop-*", Form.TEXT)  # a stop that got no lock; `stop`, or the stop hook
LAST_RELOAD = File("runtime", "last-reload")  # how the last reload went, and what it read; a reload
UNITS_CHANGED = File("runtime", "units-changed", Form.MARKER)  # a daemon-reload is owed; a reload
ZONE = File("runtime", "zone", Form.TEXT)  # the time zone that every command must use; the controller
START_CLAIM = File("runtime", "claim-start-*", Form.TEXT)  # this start is the controller's own; the tick
STOP_CLAIM = File("runtime", "claim-stop-*", Form.TEXT)  # this stop is the controller's own; the tick
RESTART_CLAIM = File("runtime", "claim-restart-*", Form.TEXT)  # the next start ends a restart; the stop hook
START_PASS = File("runtime", "passes/start-*")  # lets a start skip its start check; the tick
TAKEN_PASS = File("runtime", "passes/taken-*")  # the same, on its way to the launcher; the shell in ExecCondition=
STOP_PASS = File("runtime", "passes/stop-*", Form.MARKER)  # lets a clean stop skip its stop hook; the tick
TERMINAL_SOCKET = File("runtime", "tmux-*", Form.FOREIGN)  # a harness's tmux server; the terminal's unit
LAST_FETCH = File("runtime", "fetches/*", Form.MARKER)  # when a clone was last looked at; a shell in its unit
SAMPLE = File("runtime", "samples/*.json")  # an agent's last progress, for the stall clock; the tick, once a minute
SEARCH = File("runtime", "searches/*.json")  # how far a search for an account's newest records got; whoever searches
LAST_LISTING = File("runtime", "listing/lines.json")  # what `list` prints while nothing has changed; the controller
REPORT_TRIED = File("runtime", "daily-report-tried", Form.TEXT)  # the daily report's last try; the tick, and its unit
NOTIFY_TIMES = File("runtime", "notify-times.json")  # when each kind was last sent, for the cooldown; the notifier
AT_WORK = File("runtime", "phone/at-work", Form.TEXT)  # the agents that have work, if there is a phone; the tick
AWAKE_REASONS = File("runtime", "waits.json")  # why the machine should stay awake; the tick
FAULT = File("runtime", "faults/*.json")  # an unexpected error, to log once and for `doctor`; whoever meets it
TROUBLE = File("runtime", "trouble-*", Form.TEXT)  # a lasting problem, so that it is told once; whoever meets it
SINCE = File("runtime", "since/*", Form.TEXT)  # since when a lock has been busy, or a start has gone nowhere; the tick
DEADLINES = File("runtime", "backstop/harness@*.service", Form.TEXT)  # when the backstop must stop a run; each step
# Which run the backstop stopped, and why; the backstop. The next start check removes it.
CUT = File("runtime", "cuts/harness@*.service", Form.TEXT)

# The unit folder.

UNITS = File("units", "harness*", Form.FOREIGN)  # the generated units; a reload

FILES = tuple(each for each in globals().values() if isinstance(each, File))
