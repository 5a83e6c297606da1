"""Carries out the request that the state has for this run, once, and reports how it went."""

import os
import signal
from contextlib import suppress
from datetime import timedelta
from functools import partial

from ..agents import programs
from ..agents.interface import Invocation
from ..agents.registry import AGENTS
from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.values import replace
from ..config.env_file import read_env_files
from ..facts import observing
from ..facts.masking import fit_to_tell
from ..model.inputs import Exit, LaunchCheck
from ..model.phases import Phase
from ..model.readings import Report
from ..model.tasks import Stage, Task
from ..model.work import Findings, RequestResult, Subject
from ..rules.case import Case
from ..rules.tasks import deliveries, requests
from ..rules.work import idling
from ..store import brake, catalog, pipes, reports
from ..store.launch_notes import LaunchNote
from ..store.state_file import StateFile
from ..systemd.datagrams import ask_for_a_minute
from . import checks, spawning
from .confining import as_launched
from .context import Context
from .landing import NotWanted
from .workplace import Workplace

STAYS_FOR = 2.0  # seconds: a task's check is followed by the next task, and Python is slow to start
CLEAN_EXIT = Exit(0, clean=True, ran_for=timedelta(0), is_foreseen=True)


def main(paths: Paths, name: str) -> int:
    # A shell's background job ignores these, and a check would inherit that.
    for ignored in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(ignored, signal.SIG_DFL)
    with suppress(Refusal):  # the tick asks again, or for a one-shot its stop hook
        _carry_out(context := Context(paths, name, Phase.RUNNING))
        while pipes.wait(catalog.REQUEST_PIPE.path(paths, name), STAYS_FOR):
            _carry_out(context := Context(paths, name, Phase.RUNNING))
        if len(context.facts.applied.queues_of(context.harness)) > 1:
            Workplace.of(context).rest_if_free()
    return 0


def _carry_out(context: Context) -> None:
    paths, name, decision = context.paths, context.name, context.step(LaunchCheck(), or_keep=True)
    case, number, known = decision.case, decision.case.record.work.request, reports.read(paths, name).result
    if not number or case.record.stopping:
        return
    if known.number == number:
        if known.status is None:
            reports.add(paths, name, Report(result=requests.killed(number)))
        return
    task, is_for_its_check = case.tasks.in_hand, requests.is_checking(case)
    if is_for_its_check and case.harness.one_shot:
        # Its turn is judged only when its unit ends, so the rules are asked now: what will fail must not land.
        task = context.preview(CLEAN_EXIT).case.tasks.in_hand
    is_early = is_for_its_check and not (task and task.stage is Stage.CHECKING)
    if not (is_early or (requests.is_delivering(case) and decision.holds)):
        reports.add(paths, name, Report(result=RequestResult(number=number)))
        if result := _do(context, case, task):
            reports.add(paths, name, Report(result=replace(result, number=number)))


def _do(context: Context, case: Case, task: Task | None) -> RequestResult | None:
    """None if it is no longer wanted."""
    paths, harness, check = context.paths, case.harness, case.record.work.check
    wanted = partial(_is_still_wanted, paths, case.name, case.record.work.request)
    try:
        note = observing.note_of(paths, case.name, case.facts)
        if note is None:
            raise Refusal("its run cannot be found")
        os.chdir(note.workdir)  # the agent's, whatever the config has said since
        harness = as_launched(harness, note)
        program_config, values = programs.config_of(harness), read_env_files(harness.env_file).values
        program, spawner = spawning.prepare(
            paths,
            case.name,
            program_config.program,
            note.workdir,
            values,
            confinement=program_config.confinement,
            args=note.args,
            has_terminal=program_config.has_terminal,
        )
        workplace = Workplace(harness=harness, spawner=spawner, may_set_up=check is not None)
        if check is None:
            workplace.arrange(task)
            _deliver(paths, case, note, program, spawner)
            return RequestResult(status=0)
        if check.subject is Subject.LEFTOVERS:
            workplace.put_away(context, case)
            return RequestResult(status=0)
        if check.subject is Subject.IDLING:
            status, output = checks.run_done_when(spawner, harness.done_when, wanted)
            return RequestResult(status=status, output=output)
        return workplace.finish(task, wanted) if task else None
    except NotWanted:
        return None
    except (Refusal, OSError) as error:
        problem = fit_to_tell(harness, error.problem if isinstance(error, Refusal) else str(error))
        return RequestResult(status=idling.CANNOT_RUN, output=problem, findings=Findings(problem=problem))


def _deliver(paths: Paths, case: Case, note: LaunchNote, program: str, spawner: spawning.Spawner) -> None:
    delivery = case.record.work.delivery
    assert delivery
    agent = AGENTS[note.adapter]
    locations = {name: value for name, value in note.locations.items() if name in agent.location_variables}
    invocation = Invocation(
        paths=paths,
        harness=case.harness,
        place=note.place(),
        program=program,
        environment=spawner.given_environment | locations,
        entrance=spawner.entrance,
    )
    agent.deliver(deliveries.text_of(case, delivery), delivery.session, invocation)


def _is_still_wanted(paths: Paths, name: str, request: int) -> bool:
    """Whether the state still has this request. A task that is sent does not wait for done_when."""
    ask_for_a_minute()  # in the stop hook, which no stop reaches
    return StateFile(paths).read().state.record(name).work.request == request and not brake.is_on(paths)
