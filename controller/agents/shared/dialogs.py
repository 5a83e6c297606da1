"""An agent's own questions and plans, as asks: ruled on, shown to a person, or put aside so that its turn can end."""

import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ...base import machine
from ...base.errors import Refusal
from ...base.files import stamp
from ...base.values import replace
from ...model.asks import QUESTION_REMINDER, Ask
from ...model.config import Harness
from ...model.notices import Notice, Priority
from ...rules import asks
from ...store import asking, asks_file
from ...store.announcing import announce
from ...systemd.terminal import Terminal
from ..hook_calls import Call
from .entries import PUT_ASIDE
from .permission_prompts import LOOK_EVERY, LiveConfig, is_abandoned
from .records import items, text

_ASKED = (
    f"{PUT_ASIDE} Nobody is at the terminal, so it has gone to the user as ask {{ids}}. Do not ask again, and do not "
    "guess the answer. End your turn now; you will be given the answer in a later prompt."
)
_NOT_ASKED = (
    f"{PUT_ASIDE} Nobody is at the terminal, and it could not be recorded, as {{problem}}. "
    "Put it in your reply, and end your turn."
)


class Outcome(NamedTuple):
    """What takes the place of a dialog: one of these two."""

    answers: Mapping[str, str]  # by question, as it was put
    put_aside: str = ""  # what the agent is told instead


def questions_in(call: Call, given: object) -> list[Ask]:
    """The questions in a tool's input. The agents differ only in what they call the text, and in having bare labels."""
    drafts = []
    for each in items(given, "questions"):
        labels = tuple(text(option) or text(option, "label") for option in items(each, "options"))
        draft = _draft(call, text(each, "question") or text(each, "title"))
        drafts.append(replace(draft, recommendation=asks.recommended(labels), options=labels))
    return drafts


def plan_of(call: Call, plan: str) -> Ask:
    return _draft(call, f"{asks.PLAN}\n{plan}".strip())


def _draft(call: Call, question: str) -> Ask:
    return Ask(harness=call.name, question=question, asked_at=machine.now(), dialog=True)


def is_alone(call: Call, harness: Harness | None) -> bool:
    """Whether it is unattended, and nobody is there who could answer a dialog."""
    if harness is None or not harness.unattended.mode:
        return False
    return call.one_shot or not Terminal(call.paths, call.name).has_typist()


def settle(call: Call, drafts: Sequence[Ask], *, supervised: bool, only_alone: bool = False) -> Outcome | None:
    """Raises them as asks. None leaves the dialog to be shown; with `only_alone`, nothing is then recorded."""
    harness = LiveConfig(call).harness()
    alone = is_alone(call, harness)
    if harness is None or not drafts or (only_alone and not alone):
        return None
    try:
        raised = asking.raise_dialog(call.paths, harness, drafts, supervised=supervised, alone=alone)
    except Refusal as refusal:
        attach = f"`harnessgen attach {shlex.quote(call.name)}`"
        message = f"It has a question that was not recorded, as {refusal.problem}; {attach}."
        notice = Notice("ask-refused", call.name, message, refusal.problem, priority=Priority.WARNING, notify=True)
        announce(call.paths, notice)
        return Outcome({}, _NOT_ASKED.format(problem=refusal.problem)) if alone else None
    rulings = [asking.for_asker(harness, ask, draft).ruling for draft, ask in zip(drafts, raised, strict=True)]
    if all(rulings):
        return Outcome({draft.question: each.text for draft, each in zip(drafts, rulings, strict=True) if each})
    return Outcome({}, _ASKED.format(ids=", ".join(ask.id for ask in raised))) if alone else None


def as_refusal(outcome: Outcome) -> str:
    """An outcome in words, for a tool that can only be refused and not answered."""
    lines = (f"{question[:QUESTION_REMINDER]}\nThe answer: {answer}" for question, answer in outcome.answers.items())
    return outcome.put_aside or "\n".join((f"{PUT_ASIDE} It is answered, so go on.", *lines))


def is_approved(call: Call, plan: Ask) -> bool:
    """Whether the user has said yes to this very plan. One that starts in plan mode has to put it a second time."""
    harness = LiveConfig(call).harness()
    return harness is not None and asking.is_approved(call.paths, harness, plan)


def wait(call: Call, drafts: Sequence[Ask], is_over: Callable[[], bool] = lambda: False) -> Outcome | None:
    """Waits beside a dialog that is up, until `answer` has settled it or nobody is there any more."""
    config, seen = LiveConfig(call), object()
    while drafts and not is_abandoned() and not is_over() and (harness := config.harness()):
        is_news = seen != (seen := stamp(asks_file.path_of(call.paths)))
        if is_alone(call, harness) or (is_news and asking.is_answered(call.paths, harness, drafts)):
            return settle(call, drafts, supervised=True)
        time.sleep(LOOK_EVERY)
    return None


def note_answers(call: Call, given: Mapping[str, object]) -> None:
    """Records what a person chose in the dialog itself, by question."""
    if (harness := LiveConfig(call).harness()) is None:
        return
    clean = asking.cleaner(harness)
    answers = {
        clean(question): clean(answer)[: asks.MAX_TEXT]
        for question, answer in given.items()
        if isinstance(answer, str) and not answer.startswith(asks.AUTO_PREFIX)
    }
    if answers:
        asks_file.change(call.paths, lambda book: asks.answer_in_dialog(book, call.name, answers, machine.now()))
