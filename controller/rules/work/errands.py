"""What is done inside a harness's unit on the controller's behalf: a delivery, a check or a survey."""

from typing import Literal

from ...model.work import Errand, ErrandReport
from ..case import Case
from . import queue

KILLED = 137


def ask(case: Case, kind: Literal["deliver", "check", "survey"]) -> Case:
    number = case.record.work.errands + 1
    return queue.change(case, errand=Errand(kind=kind, number=number, asked_at=case.now), errands=number)


def report_of(case: Case) -> ErrandReport | None:
    """None until it has been taken on."""
    errand, report = case.record.work.errand, case.run_facts.report.errand if case.run_facts else None
    if errand is None or report is None or report.number != errand.number:
        return None
    if report.status is None and case.name in case.facts.unreachable:
        return killed(errand)
    return report


def killed(errand: Errand) -> ErrandReport:
    return ErrandReport(number=errand.number, status=KILLED, output="(it was killed before it ended)")


def is_checking(case: Case) -> bool:
    """A close waits for a check as for a turn, so that the morning knows the outcome."""
    errand = case.record.work.errand
    return errand is not None and errand.kind == "check" and case.name not in case.facts.unreachable


def is_delivering(case: Case) -> bool:
    errand = case.record.work.errand
    return errand is not None and errand.kind == "deliver"
