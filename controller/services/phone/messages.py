"""A notification as it is read on a phone: what happened, and what each button will do."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from ...base.text import gist, one_line, some_of
from ...model.asks import Ask
from ...model.phone import Action, Button, Kind, Subject
from ...model.readings import PermissionRequest
from ...model.tasks import Stage, Task
from ...rules.asks import PLAN
from ...store.spool import Notification
from .subjects import Found

MOST_BYTES = 3800  # the server takes 4,095
MOST_BUTTONS, LONGEST_LABEL = 3, 24
LONGEST_COMMAND, MOST_LINES = 400, 6  # a phone shows about this much beside the buttons
# These are news. Any other needs its reader, and makes a sound.
QUIET = (
    *("paused", "resumed", "limit-near", "over-budget", "week-short", "stall-restart", "forced-stop"),
    *("done", "idle-prompts-spent", "run-skipped", "report"),
)
# After the harness's name. Any other event is spelt as it is.
_HEADLINES = {
    **dict.fromkeys(("ask", "task-blocked"), "has a question"),
    "ask-refused": "has a question that was not saved",
    "needs-input": "waits for you",
    "signed-out": "is signed out",
    "api-error": "gets API errors",
    "turn-cut": "was cut off",
    "stalled": "has stalled",
    "stall-restart": "stalled, and is restarted",
    "queue-stopped": "has stopped its queue",
    "failed": "has failed",
    "run-end": "had a run go wrong",
    "run-skipped": "skipped a run",
    "done": "has finished",
    "idle-prompts-spent": "has had today's idle prompts",
    "forced-stop": "was stopped in a turn",
    "paused": "is paused",
    "long-wait": "is paused for long",
    "resumed": "has resumed",
    "resume-failed": "could not resume",
    "limit-near": "is near its usage limit",
    "over-budget": "is over budget",
    "run-capped": "has reached its cap",
    "week-short": "will run out this week",
    "cannot-start": "cannot start",
}


class Message(NamedTuple):
    title: str
    text: str
    is_loud: bool
    buttons: tuple[Button, ...] = ()


def plain(notification: Notification, found: Found = None) -> Message:
    name, event, host = notification.harness or "harnessgen", notification.event, notification.host
    what = f" {_HEADLINES[event]}" if event in _HEADLINES else f": {event.replace('-', ' ')}"
    if isinstance(found, Task):
        what = f": task {found.id} {'changed nothing' if found.stage is Stage.UNCHANGED else 'failed'}"
    text = notification.message.removeprefix(f"{name} on {host}: ")
    if not _fits(text):
        rest = "…\n`harnessgen report` has the rest." if event == "report" else "…"
        while not _fits(text + rest):
            text = text.rpartition("\n")[0] or text[:-50]
        text += rest
    return Message(one_line(f"{gist(name, 60)}{what} ({host})"), text, event not in QUIET)


def with_buttons(notification: Notification, subject: Subject, found: Found, *, may_allow: bool) -> Message:
    """Buttons go only with the whole of what they settle."""
    message = plain(notification, found)
    if isinstance(found, Ask):
        lines, buttons = _of_an_ask(found)
    elif isinstance(found, PermissionRequest):
        lines, buttons = _of_a_prompt(found, may_allow)
    elif isinstance(found, Task):
        lines = [message.text, "", "Retry queues it again, on its own branch."]
        buttons = [Button(action=Action.RETRY, label="Retry")]
    elif subject.kind in (Kind.STALL, Kind.SPENDING):
        lines, buttons = _to_stop(message.text, subject.harnesses)
    else:
        return message
    if notification.title and isinstance(found, Ask | PermissionRequest):
        lines.insert(0, f'Task {notification.task} "{notification.title}"')
    text = "\n".join(lines)
    return message._replace(text=text, buttons=tuple(buttons)) if _fits(text) else message


def _of_an_ask(ask: Ask) -> tuple[list[str], list[Button]]:
    lines, buttons = [f"Ask {ask.id}: {_quoted(ask.question)}", ""], []
    for number, option in enumerate(ask.options, 1):
        lines.append(f"{number}. {_quoted(option)}")
        buttons.append(Button(action=Action.ANSWER, label=gist(f"{number}. {option}", LONGEST_LABEL), answer=option))
    if ask.recommendation in ask.options[MOST_BUTTONS:]:
        buttons[MOST_BUTTONS - 1] = buttons[ask.options.index(ask.recommendation)]
    offers = {text: offer for offer, text in reversed(ask.offers.items()) if text and not ask.options}
    for offer, label in (("recommendation", "Recommended"), ("default", "Default")):
        if offers.get(text := ask.offers[offer]) == offer:
            lines.append(f"{label}: {_quoted(text)}")
            buttons.append(Button(action=Action.ANSWER, label=label, offer=offer))
    if ask.dialog and ask.question.startswith(PLAN) and not ask.question.endswith("…"):
        buttons = [Button(action=Action.ANSWER, label=word, answer=word) for word in ("Yes", "No")]
    by_hand = f"`harnessgen answer {ask.id} TEXT`"
    lines.append(f"A tap sends that answer; any other needs {by_hand}." if buttons else f"It needs {by_hand}.")
    return lines, buttons[:MOST_BUTTONS]


def _quoted(text: str) -> str:
    """An agent's lines, so that none can pass for one of ours."""
    return "\n> ".join(map(one_line, text.split("\n")))


def _of_a_prompt(request: PermissionRequest, may_allow: bool) -> tuple[list[str], list[Button]]:
    command = _quoted(request.text)
    is_whole = request.is_whole and len(command) <= LONGEST_COMMAND and command.count("\n") < MOST_LINES
    lines = [f"It asks for {command if is_whole else one_line(request.detail)}", ""]
    lines.append("Deny refuses that, and it goes on without.")
    buttons = [Button(action=Action.DENY, label="Deny")]
    if may_allow and is_whole:
        lines.append("Allow runs that command, this once.")
        buttons.append(Button(action=Action.ALLOW, label="Allow"))
    elif may_allow:
        lines.append("There is no Allow, as this does not show all that it would do.")
    return lines, buttons


def _to_stop(text: str, names: Sequence[str]) -> tuple[list[str], list[Button]]:
    stops = f"Stop cancels any task in hand, and keeps {some_of(names)} down until `harnessgen start`."
    brakes = "Brake stops every harness until `harnessgen brake off`."
    buttons = [Button(action=Action.STOP, label="Stop"), Button(action=Action.BRAKE, label="Brake")]
    return [text, "", stops, brakes], buttons


def _fits(text: str) -> bool:
    return len(json.dumps(text, ensure_ascii=False).encode(errors="replace")) <= MOST_BYTES
