"""Events from outside, and the firings that are made up for once a hold has ended."""

from typing import Literal

from ...model.run_events import Received
from ..case import Case
from ..holding.holds import all_holds, reasons
from . import firings


def receive(case: Case, event: Received) -> Case:
    """An event that its harness has already adds nothing: the sender may not have heard the first answer."""
    if any((each.source, each.event_id) == event[:2] for each in case.record.all_firings):
        return case
    if case.record.enabled and not event.unresolved:
        return firings.fire(case, event.source, event_id=event.event_id, event_under=case.name)
    case, firing = firings.new(case, event.source, case.now)
    return firings.close(
        case, firing, "skipped", unresolved(event.unresolved) if case.record.enabled else "it is stopped"
    )


def unresolved(path: str) -> str:
    return f"template_unresolved: {path} has no value"


def standing(case: Case, id: int | None) -> Literal["started", "queued", "skipped", "duplicate"]:
    """Of a firing that has just been made, if one was."""
    run = case.record.run
    if id is None:
        return "duplicate"
    if run and run.id == id:
        return "started" if firings.take_turn(case)[1] else "queued"
    return "queued" if any(each.id == id and not each.ended_at for each in case.record.all_firings) else "skipped"


def catch_up(case: Case) -> Case:
    """With the unit down: the event that has waited longest, or one run for all other firings that a hold skipped."""
    while case.record.waiting and not case.record.run and case.name not in case.facts.masked:
        first, *rest = case.record.waiting
        if (holds := firings.blocking(case, first)) and firings.keeps_events(case, holds):
            return case
        case = case.change(waiting=tuple(rest))
        case = firings.close(case, first, "skipped", f"it is {reasons(holds)}") if holds else case.change(run=first)
    source = case.record.owed_firing
    if source is None or case.record.run or all_holds(case):
        return case
    case = case.change(owed_firing=None)
    return firings.fire(case, source, catches_up=True) if case.harness.catch_up and case.record.enabled else case
