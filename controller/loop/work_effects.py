"""What a tick does about work once its plan is on the disk. Each act can be repeated, so a kill loses none."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial

from ..base.errors import Refusal
from ..base.paths import Paths
from ..model.asks import Book
from ..model.phases import Phase
from ..rules import asks
from ..rules.decision import Decision, Plan
from ..rules.tasks import requests
from ..rules.work import handing_over
from ..store import asks_file, catalog, handoff, own_folders, pipes, task_files
from ..store.trouble import report_trouble

MOST_FILED = 50  # in one tick, as each takes two syncs
LOCK_TIMEOUT = 0.5


def carry_out(paths: Paths, plan: Plan) -> None:
    renamed = {}
    for decision in plan.decisions.values():
        case, work = decision.case, decision.case.record.work
        if case.agent is None and not work.asks_to_close:
            continue
        # At the end of a turn, so that the runner has started by the time that it is asked.
        if _has_a_request_to_begin(decision) or handing_over.turn_ends_at(case):
            pipes.wake(catalog.REQUEST_PIPE.path(paths, case.name))
        if told := work.answers_told:
            _change_asks(paths, partial(asks.deliver, ids=told))
        if work.asks_to_close:
            _change_asks(paths, partial(asks.close, ids=work.asks_to_close, now=case.now))
        was = case.facts.applied.renamed.get(case.name)
        if was and was not in plan.state.harnesses:
            renamed[was] = case.name
            _move_asks(paths, was, case.name)
    if (holders := {task.holder for task in plan.state.tasks if task.is_over}) or renamed:
        _keep_files(paths, plan, holders, renamed)


def _has_a_request_to_begin(decision: Decision) -> bool:
    case = decision.case
    if not case.record.work.request or case.phase is not Phase.RUNNING or decision.action == "stop":
        return False
    return requests.result_of(case) is None and not (decision.holds and requests.is_delivering(case))


def _change_asks(paths: Paths, rule: Callable[[Book], asks.Change]) -> None:
    with suppress(Refusal):  # the next tick tries again
        asks_file.change(paths, rule, LOCK_TIMEOUT)


def _move_asks(paths: Paths, was: str, name: str) -> None:
    with suppress(Refusal):
        if any(ask.harness == was for ask in asks_file.read(paths).book.asks):
            _change_asks(paths, partial(asks.rename, was=was, name=name))


def _keep_files(paths: Paths, plan: Plan, holders: Iterable[str], renamed: Mapping[str, str]) -> None:
    problem = ""
    try:
        for was, name in renamed.items():
            task_files.rename_owner(paths, was, name)
            handoff.rename_owner(paths, was, name)
            with suppress(Refusal):  # its launcher is doing that
                own_folders.rename_owner(paths, was, name)
        for holder in holders:
            task_files.file_away(paths, holder, plan.state.tasks_of(holder).over[:MOST_FILED])
    except OSError as error:
        problem = f"Tasks that have ended stay in the state, as the history cannot be written: {error.strerror}."
    report_trouble(paths, "history-unsaved", problem)
