"""What a conversation ends in, and whether a delivery has reached it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import chain, islice, takewhile
from typing import Literal

from ..agents.interface import Agent
from ..agents.shared.entries import Entry, is_our_refusal
from ..base.values import replace
from ..model.config import Harness
from ..model.program_config import Place
from ..model.records import Conversation
from ..model.state import State
from ..model.tasks import Stage, Task
from ..model.work import Delivery, TranscriptEnd
from .masking import fit_to_tell

MAX_SUMMARY = 1000
MOST_ENTRIES = 50  # in search of its last words
MOST_COUNTED = 300  # entries, of a turn whose calls are counted
MOST_DATED_BEFORE = 200  # in search of the entry that came before a delivery
_COLOURS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]?")
_NO_LETTER = re.compile(r"[\W\u115f\u1160]")  # those two are letters, and blank


def read_transcript(
    agent: Agent, harness: Harness, place: Place, session: str, *, sought: Delivery | None, words: bool
) -> TranscriptEnd:
    # First, or a prompt that arrives meanwhile would be paired with the end of the turn before it.
    found = sought is not None and _has_delivery(agent, place, session, sought.first_words, sought.after)
    entries = agent.entries(place, session)
    newest = next(entries, None)
    if newest is None:
        return TranscriptEnd()
    last_words, counted = "", []
    if words:
        turn: Iterable[Entry] = takewhile(lambda entry: entry.kind != "prompt", chain([newest], entries))
        if newest.kind == "words" or harness.one_shot:  # as its turn may be over
            turn = counted = list(islice(turn, MOST_COUNTED))
        said = (each.text for each in islice(turn, MOST_ENTRIES) if each.kind == "words")
        last_words = fit_to_tell(harness, next(said, ""), MAX_SUMMARY)
    calls = {each.call for each in counted if each.kind == "call"}
    denied = calls & {each.call for each in counted if each.denied and not is_our_refusal(each.text)}
    end: Literal["prompt", "work", "words", "interruption", "error"]
    end = "work" if newest.kind == "call" or newest.kind == "result" else newest.kind
    return TranscriptEnd(
        has_delivery=found, at=newest.at, end=end, last_words=last_words, calls=len(calls), denied=len(denied)
    )


def awaited(state: State, name: str) -> Delivery | None:
    """The delivery that has been sent, and has yet to be seen."""
    delivery, task = state.record(name).work.delivery, state.tasks_of(name).in_hand
    return delivery if delivery and delivery.sent_at and not (task and task.stage is Stage.WORKING) else None


def find_delivery(
    agent: Agent,
    harness: Harness,
    place: Place,
    last: Conversation | None,
    delivery: Delivery | None,
    task: Task | None,
) -> tuple[Conversation | None, TranscriptEnd]:
    """The conversation that has it: after a power cut, or if its agent names none, one that no tick may have seen."""
    sought, transcript = delivery if delivery and delivery.sent_at else None, TranscriptEnd()
    if last and last.adapter == harness.adapter:
        transcript = read_transcript(agent, harness, place, last.session, sought=sought, words=False)
    if sought and sought.sent_at and not transcript.has_delivery and not (task and task.stage is Stage.WORKING):
        # Crush tells the time in whole seconds.
        since_sent = replace(sought, after=sought.sent_at.replace(microsecond=0) - timedelta.resolution)
        for session in agent.recent_sessions(place, sought.sent_at):
            found = read_transcript(agent, harness, place, session, sought=since_sent, words=False)
            if found.has_delivery:
                return Conversation(session=session, adapter=harness.adapter, workdir=str(place.workdir)), found
    return last, transcript


def _has_delivery(agent: Agent, place: Place, session: str, first_words: str, after: datetime | None) -> bool:
    since = _entries_since(agent.entries(place, session), after)
    return any(entry.kind == "prompt" and has_words(entry.text, first_words) for entry in since)


def has_words(prompt: str, first_words: str) -> bool:
    """Only letters and digits count, as an agent may drop control characters, colours and whatever is invisible."""
    forms = [letters for form in (first_words, _COLOURS.sub("", first_words)) if (letters := _letters(form))]
    return any(map(_letters(prompt).__contains__, forms)) if forms else first_words in " ".join(prompt.split())


def _letters(text: str) -> str:
    return _NO_LETTER.sub("", unicodedata.normalize("NFKD", text))


def _entries_since(entries: Iterator[Entry], after: datetime | None) -> Iterator[Entry]:
    """Those that follow the entry of `after`, which with the clock set back are dated before it."""
    dated_before: list[Entry] = []
    for entry in entries:
        if entry.at == after:
            yield from dated_before
            return
        if not dated_before and (after is None or entry.at > after):
            yield entry
        elif len(dated_before) < MOST_DATED_BEFORE:
            dated_before.append(entry)
        else:
            return
