"""A prompt for a terminal Codex, through its queue. That outlives the process, and runs as the thread is reopened."""

import os
from collections.abc import Sequence
from contextlib import suppress

from ...base.errors import Refusal
from ...model.program_config import Place
from ..interface import Invocation
from ..shared.arguments import option_value
from ..shared.records import field, items, parse, text
from . import app_server, arguments, instructions, settings

_OURS = "harnessgen-"  # the id of each prompt that we queue begins so
_OPENING = {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": "Run by harnessgen."}]}
# A thread that is made beforehand is the same as the terminal's own only with these options.
# fmt: off
_FIT_A_MADE_THREAD = {
    "-a", "--ask-for-approval", "-c", "--config", "-C", "--cd", "-m", "--model", "-s", "--sandbox", "--add-dir",
    "--disable", "--enable", "--no-daemon", "--no-alt-screen", "--search", "--approve-for-me",
    "--dangerously-bypass-approvals-and-sandbox", "--yolo", "--dangerously-bypass-hook-trust", "--strict-config",
}
# fmt: on


def deliver(prompt: str, thread: str, invocation: Invocation) -> None:
    id, content = f"{_OURS}{os.urandom(16).hex()}", [{"type": "text", "text": prompt}]
    with app_server.opened(invocation) as call:
        call("thread/queue/add", {"threadId": thread, "clientUserMessageId": id, "input": content})


def can_make_a_thread(args: Sequence[str], place: Place) -> bool:
    """Whether the server may make its thread. In a folder that is not yet trusted, that would save that it is."""
    if arguments.operands(args) or any(option.name not in _FIT_A_MADE_THREAD for option in arguments.options(args)):
        return False
    with suppress(*settings.UNREADABLE):
        return settings.read_files(args, place).trusted
    return False


def deliver_to_a_new_thread(prompt: str, args: Sequence[str], invocation: Invocation) -> str:
    """Makes a thread with the prompt queued, and returns it. A terminal's own has no queue before its first prompt."""
    chosen = {
        "cwd": os.path.realpath(settings.working_folder(args, invocation.place)),
        "model": option_value(args, "-m", "--model"),
        "approvalPolicy": option_value(args, "-a", "--ask-for-approval"),
        "developerInstructions": settings.overridden(args, instructions.KEY),
    }
    with app_server.opened(invocation) as call:
        thread = text(call("thread/start", chosen), "thread", "id")
        # This saves its context too. Reopened without that, it would get the tools of a much older Codex.
        call("thread/inject_items", {"threadId": thread, "items": [_OPENING]})
        call("thread/name/set", {"threadId": thread, "name": invocation.harness.name})
    deliver(prompt, thread, invocation)  # by another server, or the one that has the thread open would run it
    return thread


def take_back(thread: str, invocation: Invocation, first_words: str = "") -> None:
    """Removes from its queue every prompt that we put there, and any that has these words."""
    if ids := _queued(invocation.place, thread, first_words):
        with suppress(Refusal), app_server.opened(invocation) as call:
            for id in ids:
                call("thread/queue/delete", {"threadId": thread, "queuedSubmissionId": id})
        if _queued(invocation.place, thread, first_words):
            raise Refusal("a prompt that lies in Codex's own queue could not be taken back, and would run")


def _queued(place: Place, thread: str, first_words: str) -> list[str]:
    found = app_server.rows(place, "queue", "SELECT id, payload_json FROM queued_items WHERE thread_id = ?", thread)
    return [text(id) for id, payload in found if _is_ours(field(parse(text(payload)), "UserInput"), first_words)]


def _is_ours(queued: object, first_words: str) -> bool:
    words = " ".join(word for part in items(queued, "content") for word in text(part, "text").split())
    return text(queued, "client_id").startswith(_OURS) or bool(first_words and first_words in words)
