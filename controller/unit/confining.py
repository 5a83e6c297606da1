"""What a launch does where `confine` is not what it was at the last one."""

from ..agents.interface import Agent, Invocation
from ..base.errors import Refusal
from ..base.values import replace
from ..model.config import Harness
from ..model.state import State
from ..store.launch_notes import LaunchNote
from ..systemd.datagrams import ask_for_a_minute


def as_launched(harness: Harness, note: LaunchNote | None) -> Harness:
    """For what runs beside its program, or after it: an edit to `confine` counts from the next start."""
    return replace(harness, confine=note.is_confined) if note and note.fingerprint else harness


def bring_conversations(state: State, agent: Agent, invocation: Invocation) -> None:
    """Those that it may reopen. Raises Refusal, as to go on would begin afresh and pay for a task again."""
    name, place = invocation.harness.name, invocation.place
    record = state.record(name)
    before, last = replace(place, env=record.usage.locations), record.conversation
    if last is None or last.adapter != invocation.harness.adapter or before.is_confined == place.is_confined:
        return
    blocked = (task.session for task in state.tasks_of(name).blocked if task.session)
    for session in dict.fromkeys((last.session, *blocked)):
        ask_for_a_minute()
        agent.bring_conversation(session, before, invocation)
        if agent.session_status(session, place) == "missing" != agent.session_status(session, before):
            problem = f"its conversation {session} could not be copied, as it has to be when `confine` changes"
            raise Refusal(problem, hint=f"`harnessgen restart --fresh {name}` begins a new one")
