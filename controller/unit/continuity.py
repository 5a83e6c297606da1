"""An agent's launch: what the rules need to know of it, and their choice as a command line."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from ..agents.interface import Agent, Invocation
from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.values import replace
from ..facts.isolation import read_apart
from ..facts.transcripts import find_delivery
from ..model.asks import news_of
from ..model.inputs import LaunchCheck, Launching
from ..model.readings import WITH_A_KEY, Usage
from ..rules import asks
from ..rules.decision import Decision
from ..rules.turns.opening import Opening, Prompt
from ..rules.work import launches
from ..store import asking, asks_file, faults, reports
from ..store.handoff import handoff_folder
from .context import Context

# Linux takes at most 128 KiB in one argument, which a terminal's prompt may have to be part of.
MAX_ARGUMENT_BYTES = 127 * 1024


def launch(context: Context, agent: Agent, invocation: Invocation, at: datetime) -> Decision:
    """Records the launch. It has no opening if the run turns out to be held."""
    reports.reset(context.paths, context.name)
    faults.clear(context.paths, faults.subject_of_run(context.name))
    return context.step(lambda: _launching(context, agent, invocation, at))


def _launching(context: Context, agent: Agent, invocation: Invocation, at: datetime) -> Launching | LaunchCheck:
    paths, harness, place = invocation.paths, invocation.harness, invocation.place
    if context.harness != harness:
        return LaunchCheck()  # which opens nothing, so a tick starts it again as the edit says
    case = context.preview(LaunchCheck()).case
    task, delivery = launches.next_up(case)
    for unheard in case.record.work.to_take_back:
        agent.take_back(unheard, invocation)

    def read_launch() -> Launching:
        last, transcript = find_delivery(agent, harness, place, launches.conversation_for(case), delivery, task)
        folder, own = agent.account(place.unconfined()), last if last and last.adapter == harness.adapter else None
        return Launching(
            at=at,
            pid=os.getpid(),
            workdir=str(place.workdir),
            account=f"{folder}{WITH_A_KEY if agent.is_given_a_key(invocation) else ''}" if folder else None,
            locations=place.env,
            permission_mode=agent.starting_mode(invocation),
            chooses_session=agent.chooses_session(place.args),
            conversation=last,
            status=agent.session_status(own.session, place) if own else "missing",
            usage=agent.session_usage(place, own.session) if own else Usage(),
            transcript=transcript,
            handoff=str(handoff_folder(paths, harness.name)),
        )

    read, errors = read_apart({"launch": read_launch})
    if errors:
        # To go on would begin a new conversation, and pay for its task again.
        raise Refusal(f"its agent's files cannot be read ({errors['launch']})")
    launching = read["launch"]
    if launching.account and harness.limits.mode != "off":
        accounts = read_apart({launching.account: lambda: agent.account_usage(place.unconfined())}).values
        context.facts = replace(context.facts, accounts=accounts)
    return launching


def agent_args(agent: Agent, invocation: Invocation, opening: Opening) -> list[str]:
    harness = replace(invocation.harness, args=invocation.place.args)  # with {workdir} replaced
    if harness.one_shot:
        args = agent.one_shot_args(harness, session=opening.session)
    else:
        args = agent.terminal_args(harness.args, session=opening.session)
    args = agent.with_model(args, opening.model) if opening.model else args
    return agent.with_budget(args, opening.dollars_left) if opening.dollars_left else args


def prompt_of(agent: Agent, invocation: Invocation, opening: Opening, own_prompt: Callable[[], str]) -> str:
    """The prompt that it is launched with, or empty for none."""
    if not (invocation.harness.one_shot or agent.terminal_takes_prompt):
        return ""
    prompt = own_prompt() if opening.prompt is Prompt.OWN else opening.text
    if opening.then_task:
        prompt = f"{prompt}\n\nWhen that is finished, this run has a task of its own:\n\n{own_prompt()}"
    # Our hooks tell an agent of later answers themselves, and know when one has reached the model.
    if not prompt or opening.prompt is Prompt.WORK or (agent.hooks_handle_asks and agent.runs_hooks(invocation)):
        return prompt
    return _with_later_answers(invocation.paths, invocation.harness.name, prompt)


def _with_later_answers(paths: Paths, name: str, prompt: str) -> str:
    told = []
    with suppress(Refusal):  # trouble with asks keeps no agent from starting; at worst it is told twice
        for id, news in news_of(asking.for_any_prompt(paths, name)).items():
            longer = f"{prompt}\n\n{news}"
            if len(os.fsencode(longer)) > MAX_ARGUMENT_BYTES:
                break
            prompt = longer
            told.append(id)
        if told:
            asks_file.change(paths, lambda book: asks.deliver(book, told))
    return prompt
