"""Carries out a tap for the phone's listener, by the same step as the command that it stands for."""

import asyncio
import json
import sys
from contextlib import suppress

from ..base import machine
from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.text import gist, masked, some_of
from ..model.inputs import Stop
from ..model.notices import Notice, Priority
from ..model.phone import ACTOR, Action, Kind
from ..model.readings import Verdict
from ..services.phone import taps
from ..services.phone.subjects import Subjects
from ..services.phone.taps import Tap
from ..store import asking, brake, phone_files
from ..store.announcing import announce
from . import permissions, verdicts
from .operating import operator


def main(paths: Paths) -> int:
    """The token is on standard input. Prints whether it was done, and what to tell the phone."""
    machine.require_operator("tap a button")
    if (tap := taps.find(paths, sys.stdin.read(200))) is None:
        return 1
    try:
        is_done, words = True, asyncio.run(_carry_out(paths, tap))
    except Refusal as refusal:
        is_done, words = False, f"Nothing was done: {refusal.problem}."
    words, harness = gist(masked(words), 800), next(iter(tap.message.subject.harnesses), None)
    message, priority = f"{tap.button.label} was tapped. {words}", Priority.NOTICE if is_done else Priority.WARNING
    announce(paths, Notice("tap", harness, message, tap.button.action, None, priority, {"HARNESS_ACTOR": ACTOR}))
    phone_files.note_time(paths, phone_files.LAST_TAP)
    print(json.dumps([is_done, words]))
    return 0


async def _carry_out(paths: Paths, tap: Tap) -> str:
    subject, button = tap.message.subject, tap.button
    if machine.now() >= tap.message.expires:
        raise Refusal("that button has expired")
    # The saved state may be behind a prompt, whose hook knows it by its id. The brake is never too late.
    is_looked_up = subject.kind is not Kind.PROMPT and button.action is not Action.BRAKE
    if is_looked_up and (why := Subjects(paths).why_over(subject)):
        raise Refusal(why)
    match button.action:
        case Action.ANSWER:
            ask = asking.answer(paths, subject.id, button.answer or None, button.offer, ACTOR, subject.version)
            await _tick(paths)
            return f"Ask {ask.id} is answered: {button.answer or ask.offers[button.offer]}"
        case Action.ALLOW | Action.DENY:
            allows = button.action is Action.ALLOW
            if allows and not phone_files.read(paths).may_allow:
                raise Refusal("allowing from the phone has been turned off")
            verdict = Verdict(behavior="allow" if allows else "deny", actor=ACTOR)
            request = permissions.settle(paths, subject.harnesses[0], verdict, subject.id)
            return f"{'Allowed' if allows else 'Denied'}: {request.detail}"
        case Action.RETRY:
            async with operator(paths, lambda _: None) as acting:
                return " ".join(await verdicts.retry(acting, await acting.facts(), subject.id, ""))
        case Action.STOP:
            return await _stop(paths, subject.harnesses)
        case Action.BRAKE:
            problem = brake.pull(paths, by=ACTOR)
            await _tick(paths)
            return "The brake is on." + (f" It will not survive a reboot, as {problem}." if problem else "")
    return "Taps reach this machine."


async def _stop(paths: Paths, names: tuple[str, ...]) -> str:
    async with operator(paths, lambda _: None) as acting:
        applied = (await acting.facts()).applied
        now_named = {was: name for name, was in applied.renamed.items()}
        known = [name for each in names if applied.find(name := now_named.get(each, each))]
        if not known:
            raise Refusal(f"{some_of(names)} has left the config")
        unsaved = await acting.order_stop(known, Stop(by=ACTOR))
        with suppress(Refusal):  # the next tick finds it
            await acting.ticker.tick()
        return f"Stopping {some_of(known)}." + (f" That is not saved yet: {unsaved}." if unsaved else "")


async def _tick(paths: Paths) -> None:
    with suppress(Refusal):  # it is saved, and the next tick finds it
        async with operator(paths, lambda _: None) as acting:
            await acting.ticker.tick()
