"""Ask the agent modules about the runs that are up."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from ..agents import programs
from ..agents.interface import Agent, LiveLaunch, Observation
from ..agents.registry import AGENTS
from ..agents.shared.entries import Entry
from ..agents.shared.processes import live_process
from ..agents.shared.trails import running_call, tail_of
from ..base.moments import rfc3339
from ..base.paths import Paths
from ..base.text import gist, masked, plain
from ..base.values import replace
from ..model.facts import Facts
from ..model.readings import PermissionRequest
from ..model.tasks import TaskFiles
from ..model.turns import Turn
from ..store import catalog, known_secrets, launch_notes, pipes, reports
from ..systemd.terminal_clients import is_attached

LONGEST_CALL = 200


class RunningAgent(NamedTuple):
    agent: Agent
    launch: LiveLaunch
    adapter: str


Agents = dict[str, RunningAgent]


def note_of(paths: Paths, name: str, facts: Facts | None) -> launch_notes.LaunchNote | None:
    """Where the note of a run that is up is lost or is another run's, the state has what it takes to follow it."""
    note, record = launch_notes.read(paths, name), facts.state.harnesses.get(name) if facts else None
    harness = facts.applied.find(name) if facts else None
    if not (record and harness and record.launch and record.launch.pid):
        return note
    if note and (note.pid == record.launch.pid or (note.started_at > record.launch.at and live_process(note.pid))):
        return note
    return launch_notes.LaunchNote(
        invocation="",
        pid=record.launch.pid,
        started_at=record.launch.at,
        adapter=harness.adapter,
        one_shot=harness.one_shot,
        workdir=record.conversation.workdir if record.conversation else str(programs.workdir_of(harness)),
        args=tuple(programs.expand(harness, harness.args)),
        locations=record.usage.locations,
    )


def running_agents(paths: Paths, running: Iterable[str], facts: Facts | None = None) -> Agents:
    """Each as it was launched, whatever the config has said since."""
    notes = {name: note for name in running if (note := note_of(paths, name, facts)) and note.adapter in AGENTS}
    sharing = Counter((note.adapter, note.workdir) for note in notes.values())
    return {
        name: RunningAgent(
            AGENTS[note.adapter],
            LiveLaunch(
                pid=note.pid,
                started_at=note.started_at,
                place=note.place(),
                rivals=sharing[note.adapter, note.workdir] > 1,
                one_shot=note.one_shot,
            ),
            note.adapter,
        )
        for name, note in notes.items()
    }


def observe(paths: Paths, name: str, running: RunningAgent, *, at_screen: bool) -> Observation:
    """`at_screen`: if it shows no session yet, look for a dialog on its terminal."""
    seen = _observe(paths, name, running, at_screen)
    if seen.at_dialog or not isinstance(seen.turn, Turn) or seen.turn.activity not in ("idle", "waiting"):
        return seen
    return replace(seen, since=seen.turn.last_active or running.launch.started_at)


def _observe(paths: Paths, name: str, running: RunningAgent, at_screen: bool) -> Observation:
    seen = running.agent.observe(running.launch)
    if hidden := next((prompt for prompt in _prompts(paths, name) if prompt.hides_dialog), None):
        return _as_waiting(seen, hidden)
    if not at_screen or running.launch.one_shot or seen.session or seen.waiting_for:
        return seen
    from ..systemd.terminal import Terminal

    title = running.agent.dialog_on(Terminal(paths, name).screen())
    return replace(seen, at_dialog=True, waiting_for=f'the first-run dialog "{title}"') if title else seen


def oldest_prompt(paths: Paths, name: str) -> PermissionRequest | None:
    """The oldest permission request that our hooks wait at, so that no newer takes its place under the user's eyes."""
    return next(iter(_prompts(paths, name)), None)


def _prompts(paths: Paths, name: str) -> list[PermissionRequest]:
    if not (posted := reports.read(paths, name).prompts):
        return []
    from ..agents.shared.permission_prompts import live

    return live(posted)


def _as_waiting(seen: Observation, prompt: PermissionRequest) -> Observation:
    last_active = seen.turn.last_active if isinstance(seen.turn, Turn) else None
    turn = Turn(activity="waiting", last_active=last_active or prompt.since)
    return replace(seen, turn=turn, at_dialog=False, waiting_for=prompt.detail)


def client_checks(paths: Paths, agents: Agents) -> dict[str, Callable[[], bool]]:
    """For each terminal that has a client: asking whether anyone is at it takes a process."""
    from ..systemd.terminal import Terminal

    return {name: Terminal(paths, name).has_client for name in agents if is_attached(paths, name)}


def key_checks(paths: Paths, facts: Facts, agents: Agents) -> dict[str, Callable[[], datetime]]:
    """For each idle agent that has anything waiting: asking when someone last typed takes a process."""
    from ..systemd.terminal import Terminal

    idle = (name for name in agents if isinstance(turn := facts.turns.get(name), Turn) and turn.activity == "idle")
    return {name: Terminal(paths, name).last_key for name in idle if _has_anything_waiting(facts, name)}


def _has_anything_waiting(facts: Facts, name: str) -> bool:
    harness, said, work = facts.applied.find(name), facts.from_agents.get(name), facts.state.record(name).work
    if harness is None or harness.one_shot:
        return False
    queues = facts.applied.queues_of(harness)
    has_tasks = any(facts.state.tasks_of(each).open or facts.task_files.get(each, TaskFiles()).sent for each in queues)
    has_answers = said and any(question.news for question in said.questions.values())
    return bool(has_tasks or has_answers or harness.idle_prompt or work.delivery or work.left)


def unreachable(paths: Paths, facts: Facts, agents: Agents) -> frozenset[str]:
    """Those that have a request and nothing to run it, as when their agent has killed the shell that would."""
    return frozenset(
        name
        for name, running in agents.items()
        if facts.state.record(name).work.request
        and not running.launch.one_shot
        and not pipes.has_reader(catalog.REQUEST_PIPE.path(paths, name))
    )


def activity_of(seen: Observation) -> str:
    return "waiting" if seen.at_dialog else seen.turn.activity if isinstance(seen.turn, Turn) else "unknown"


def activity_fields(seen: Observation) -> dict[str, object]:
    optional = {"at_dialog": seen.at_dialog, "activity_since": seen.since and rfc3339(seen.since), "tool": seen.tool}
    return {"activity": activity_of(seen), **{key: value for key, value in optional.items() if value}}


def observe_closely(paths: Paths, name: str, running: RunningAgent) -> Observation:
    seen, (agent, launch, _) = observe(paths, name, running, at_screen=True), running
    if activity_of(seen) != "working":
        return seen
    trail = agent.trail(launch)
    call = running_call(map(tail_of, trail.threads), trail.agent) if trail else None
    began = None if launch.one_shot else agent.turn_began(launch)
    since = max(began or launch.started_at, launch.started_at)
    return replace(seen, since=since, tool=call_words(paths, name, call) if call else "")


def call_words(paths: Paths, name: str, call: Entry) -> str:
    """One short line with no secret, as `Bash npm test`. Only the tool's name if the run's secrets cannot be known."""
    secrets = known_secrets.of_run(launch_notes.read(paths, name))
    words = call.tool if secrets is None else f"{call.tool} {call.text}"
    return gist(masked(plain(words), secrets or ()), LONGEST_CALL)
