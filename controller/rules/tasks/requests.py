"""What the rules ask a harness's unit to do: give its agent a delivery, or run a check."""

from ...base.values import replace
from ...model.work import Check, RequestResult, Subject
from ..case import Case
from . import queue

KILLED = 137


def ask_to_deliver(case: Case, session: str | None) -> Case:
    delivery, number = case.record.work.delivery, case.record.work.requests + 1
    return queue.change(case, delivery=delivery and replace(delivery, request=number, session=session), requests=number)


def ask_to_check(case: Case, subject: Subject = Subject.TASK) -> Case:
    number = case.record.work.requests + 1
    return queue.change(case, check=Check(request=number, subject=subject), requests=number)


def close(case: Case) -> Case:
    """Drops the open request, as the launch that was asked is over."""
    delivery = case.record.work.delivery
    return queue.change(case, delivery=delivery and replace(delivery, request=0), check=None, replacing=None)


def result_of(case: Case) -> RequestResult | None:
    """None until the open request has been taken on."""
    number, report = case.record.work.request, case.launch_facts.report.result if case.launch_facts else None
    if not number or report is None or report.number != number:
        return None
    if report.status is None and case.name in case.facts.unreachable:
        return killed(number)
    return report


def killed(number: int) -> RequestResult:
    return RequestResult(number=number, status=KILLED, output="(it was killed before it ended)")


def is_checking(case: Case) -> bool:
    """Whether a task's check runs. A close waits for that as for a turn, so that the morning knows the outcome."""
    check = case.record.work.check
    return check is not None and check.subject is Subject.TASK and case.name not in case.facts.unreachable


def is_delivering(case: Case) -> bool:
    delivery = case.record.work.delivery
    return delivery is not None and delivery.request > 0
