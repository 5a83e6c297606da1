"""Which conversation an agent opens, and what it is told on the way in."""

import os
from collections.abc import Callable
from contextlib import suppress

from ..agents.interface import Agent
from ..base.errors import Refusal
from ..model.config import Harness
from ..model.events import Event, Priority
from ..model.places import Place
from ..rules import asks
from ..rules.ask_news import news_of
from ..rules.case import Case
from ..rules.usage import resumes
from ..store import asks_file
from ..store.announcing import announce
from .context import Context

# Linux takes at most 128 KiB in one argument.
MAX_ARGUMENT_BYTES = 128 * 1024 - 1
MAX_PROMPT_BYTES = 120_000


def agent_args(context: Context, case: Case, agent: Agent, place: Place, *, hooked: bool) -> list[str]:
    """`hooked`: our hooks will tell it of later answers, and they know when one has reached the model."""
    harness, cut = case.harness, case.record.turn_cut
    chosen_by_user = agent.chooses_session(place.args)
    # A one-shot starts afresh, unless its last run was cut short.
    wants_back = harness.resume and agent.can_resume and not chosen_by_user and (cut or not harness.one_shot)
    session = _reopenable(context, case, agent, place) if wants_back else None
    if session or chosen_by_user:
        prompt = harness.resume_prompt if cut and harness.resume else None
    else:
        prompt = _task(harness) if harness.one_shot else harness.first_prompt

    conversation, awaits_answer = case.record.conversation if session else None, case.record.resume and prompt
    if cut or awaits_answer or conversation != case.record.conversation:
        # Args that choose a conversation most likely choose the last one, whose old answers prove nothing.
        opened = case.record.conversation if session or chosen_by_user else None
        answer_before = agent.session_usage(place, opened.session).last_answer if opened and awaits_answer else None

        def spend_prompt(case: Case) -> Case:
            case = case.change(turn_cut=False, conversation=conversation)
            return resumes.prompted(case, answer_before) if awaits_answer else case

        # Saved before the agent runs: a prompt may be lost to a crash, but is never paid for twice.
        context.change(spend_prompt)
    if session:
        told = " Its last turn was cut, so it gets the resume prompt." if prompt else ""
        announce(context.paths, Event("resume", case.name, f"Reopening conversation {session}.{told}", "resume"))

    def args_for(prompt: str | None) -> list[str]:
        if harness.one_shot:
            return agent.one_shot_args(harness, prompt or "", session=session)
        return agent.terminal_args(place.args, session=session, prompt=prompt)

    return _with_later_answers(context, prompt, args_for) if prompt and not hooked else args_for(prompt)


def _with_later_answers(context: Context, prompt: str, args_for: Callable[[str], list[str]]) -> list[str]:
    args, told = args_for(prompt), list[str]()
    with suppress(Refusal):  # trouble with asks keeps no agent from starting; at worst it is told twice
        for id, news in news_of(asks_file.read(context.paths).book.undelivered(context.name)).items():
            prompt = f"{prompt}\n\n{news}"
            longer = args_for(prompt)
            # Not every agent takes a prompt.
            if longer == args or any(len(os.fsencode(word)) > MAX_ARGUMENT_BYTES for word in longer):
                break
            args = longer
            told.append(id)
        if told:
            asks_file.change(context.paths, lambda book: asks.deliver(book, told))
    return args


def _reopenable(context: Context, case: Case, agent: Agent, place: Place) -> str | None:
    last = case.record.conversation
    if last is None:
        return None
    if (last.adapter, last.workdir) != (case.harness.adapter, str(place.workdir)):
        reason = "belongs to another agent or workdir"
    elif (status := agent.session_status(last.session, place)) == "free":
        return last.session
    else:
        reason = "is open in another process" if status == "in-use" else "no longer has a transcript"
    message = f"Starting a new conversation: the last one, {last.session}, {reason}."
    announce(
        context.paths, Event("fresh-start", case.name, message, f"the conversation {reason}", priority=Priority.WARNING)
    )
    return None


def _task(harness: Harness) -> str:
    file = harness.prompt_file
    if file is None:
        return harness.prompt or ""
    if not file.is_file():
        raise Refusal(f"the prompt_file {file} is not a file", hint="create it, or correct the config")
    if file.stat().st_size > MAX_PROMPT_BYTES:
        raise Refusal(f"the prompt_file {file} is over {MAX_PROMPT_BYTES:,} bytes", hint="have the agent read the rest")
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal(f"the prompt_file {file} is not UTF-8", hint="save it as UTF-8") from error
    if "\0" in text or not text.strip():
        raise Refusal(f"the prompt_file {file} holds no text", hint="write the task in it, and save it as UTF-8")
    return text
