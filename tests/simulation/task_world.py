"""The world, with agents that keep transcripts, take prompts from a queue of their own, and run errands."""

from dataclasses import dataclass, field
from datetime import timedelta
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace

from wiring import Unused
from world import World

from harnessgen.controller.agents.shared.entries import Entry
from harnessgen.controller.base.values import replace
from harnessgen.controller.facts.transcripts import awaited, find_delivery, read_transcript
from harnessgen.controller.facts.work_facts import WorkReader
from harnessgen.controller.model.asks import Ask
from harnessgen.controller.model.facts import LONG_AGO, LaunchFacts
from harnessgen.controller.model.inputs import LaunchCheck, Launching, PutAway, Send
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.program_config import Place
from harnessgen.controller.model.readings import Report, Usage
from harnessgen.controller.model.tasks import Task
from harnessgen.controller.model.work import Findings, RequestResult, Subject
from harnessgen.controller.rules import asks
from harnessgen.controller.rules.tasks import deliveries, queue
from harnessgen.controller.rules.work import launches
from harnessgen.controller.store import asks_file, task_files
from harnessgen.controller.unit import request_runner
from harnessgen.controller.views import tasks

PLACE = Place(workdir=Path("/work"), home=Path("/home"), env={})


@dataclass
class Agent:
    """What outlives its process, and the report of its run."""

    conversations: dict = field(default_factory=dict)  # oldest entry first
    inbox: list = field(default_factory=list)  # of (session, text), as Codex's
    result: RequestResult = RequestResult()
    takes_prompts: bool = True  # while it runs
    typed_at: object = LONG_AGO
    attached: bool = False

    def entries(self, place, session):
        return reversed(self.conversations.get(session, []))

    def recent_sessions(self, place, since):
        return [session for session, entries in self.conversations.items() if entries and entries[-1].at >= since]

    def prompts(self):
        return [entry.text for entries in self.conversations.values() for entry in entries if entry.kind == "prompt"]


class TaskWorld(World):
    """`watcher.hears(name, text)` is told of each prompt, just before an agent takes it.

    Only the harnesses in `takers`, by default all, have such agents.
    """

    mode = "bypassPermissions"
    leaves_changes = False  # a task that does not pass, in the workdir

    def __init__(self, folder, monkeypatch, harnesses, watcher=None, takers=None):
        super().__init__(folder, monkeypatch, harnesses, SimpleNamespace(ends=lambda name, cause: None))
        self.agents = {name: Agent() for name in takers or harnesses}
        self._reader, self._over = WorkReader(self.paths), set()
        self.hears = watcher.hears if watcher else lambda name, text: None
        self.checks = lambda id, status: None  # is told of each check of a task, as it runs
        monkeypatch.setattr(request_runner, "signal", Unused())
        monkeypatch.setattr(request_runner, "reports", SimpleNamespace(read=self._read_report, add=self._add_to_report))
        monkeypatch.setattr(request_runner, "_do", self._do_errand)

    def _takers(self):
        return {self.units[name].name: agent for name, agent in self.agents.items()}

    def read_work(self, facts, names):
        names = [name for name in self._takers() if name in names]
        return self._reader.add_to(facts, names) if names else facts

    def read_agents(self, facts, names):
        typed_at = {name: agent.typed_at for name, agent in self._takers().items()}
        attached = frozenset(name for name, agent in self._takers().items() if agent.attached)
        return replace(super().read_agents(facts, names), typed_at=typed_at, attached=attached)

    def _run_facts(self, name, facts, left=None):
        run = super()._run_facts(name, facts, left)
        if name not in self.agents:
            return run
        agent, unit = self.agents[name], self.units[name]
        run = replace(run, report=replace(run.report, result=agent.result))
        known = facts.state.record(unit.name).conversation
        # After a power cut, nothing says which conversation a run had.
        session = (known and known.session) if unit.phase in (Phase.DOWN, Phase.QUEUED) else unit.session
        if not agent.conversations.get(session):
            return LaunchFacts(launched_at=run.launched_at, report=run.report)
        transcript = read_transcript(
            agent, self.harness(name), PLACE, session, sought=awaited(facts.state, unit.name), words=True
        )
        return replace(run, transcript=transcript, conversation=replace(run.conversation, session=session))

    def _launching(self, name, context, at):
        if name not in self.agents:
            return super()._launching(name, context, at)
        agent, case = self.agents[name], context.preview(LaunchCheck()).case
        agent.result = RequestResult()
        for unheard in case.record.work.to_take_back:
            self.take_back(agent, unheard)
        task, delivery = launches.next_up(case)
        last, transcript = find_delivery(agent, case.harness, PLACE, launches.conversation_for(case), delivery, task)
        return Launching(
            at=at,
            workdir="/work",
            account=f"account-{name}",
            permission_mode=self.mode,
            conversation=last,
            status="free" if last and agent.conversations.get(last.session) else "missing",
            usage=self.units[name].transcript,
            transcript=transcript,
        )

    def _open(self, name, opening, at):
        if name not in self.agents:
            super()._open(name, opening, at)
            return
        unit = self.units[name]
        unit.session = opening.session or f"session-{next(self._numbers)}"
        unit.transcript = unit.transcript if opening.session else Usage()
        unit.phase, unit.launched_at, unit.working, unit.last_active = Phase.RUNNING, at, False, None
        if opening.prompt:
            self.prompt(name, opening.text or "its own prompt")

    def take_back(self, agent, delivery):
        agent.inbox = [each for each in agent.inbox if delivery.first_words not in " ".join(each[1].split())]

    def _record(self, name, kind, text=""):
        self.now += timedelta(milliseconds=10)
        unit = self.units[name]
        self.agents[name].conversations.setdefault(unit.session, []).append(Entry(self.now, kind, text))
        unit.working, unit.last_active = kind in ("prompt", "call"), self.now

    # What an agent does

    def prompt(self, name, text):
        self.hears(name, text)
        self._record(name, "prompt", text)

    def call_a_tool(self, name):
        self._record(name, "call")
        self.answer(name)

    def finish(self, name, words="done"):
        self._record(name, "words", words)
        self.answer(name)

    def interrupt(self, name):
        self._record(name, "interruption")

    def meet_the_limit(self, name, reading):
        self._record(name, "error")
        self.reject(name, replace(reading, observed_at=self.now))

    def look_in_the_inbox(self, name):
        agent, unit = self.agents[name], self.units[name]
        own = [each for each in agent.inbox if each[0] == unit.session]
        if own and unit.phase is Phase.RUNNING and not unit.working:
            agent.inbox.remove(own[0])
            self.prompt(name, own[0][1])

    def run_request(self, name, status=0, output="", **found):
        """Returns the kind of the request, if there was one to do. A check ends with `status`, `output` and `found`."""
        unit = self.units[name]
        if unit.phase is not Phase.RUNNING or unit.in_a_hook:
            return None
        self._check_result = RequestResult(status=status, output=output, findings=Findings(**found))
        self._errand_done = None
        with self._hook(name):
            request_runner.main(self.paths, unit.name)
        return self._errand_done

    def _do_errand(self, context, case, task):
        name, work = self._keys[case.name], case.record.work
        self._errand_done = work.check.subject.value if work.check else "deliver"
        if work.check is None:
            self.arrange(case)
            return self._deliver(self.agents[name], case)
        if work.check.subject is Subject.LEFTOVERS:
            self.put_away(context, case)
            return RequestResult(status=0)
        if work.check.subject is Subject.IDLING:
            return self._check_result
        return self.finish_task(name, case, task)

    def _deliver(self, agent, case):
        delivery = case.record.work.delivery
        if not (agent.takes_prompts and delivery.session):
            return RequestResult(status=1)
        agent.inbox.append((delivery.session, deliveries.text_of(case, delivery)))
        return RequestResult(status=0)

    def finish_task(self, name, case, task):
        result, check = self._check_result, queue.check_of(case, task)
        if not (check and (result.findings.changed or task.said_done)):
            return RequestResult(status=0, findings=result.findings)
        self.checks(task.id, result.status)
        return replace(result, findings=replace(result.findings, check=check))

    def put_away(self, context, case):
        if left := case.record.work.left:
            context.step(PutAway(left.key, self.leaves_changes), or_keep=True)
            context.look_again()

    def _read_report(self, paths, name):
        return Report(result=self._takers()[name].result)

    def _add_to_report(self, paths, name, report):
        self._takers()[name].result = report.result

    def ask(self, name):
        question = f"Question {next(self._numbers)}?"
        draft = Ask(harness=self.units[name].name, question=question, asked_at=self.now, blocking=True)
        policy = self.harness(name).unattended
        rule = lambda book: asks.raise_asks(book, [draft], policy, self.now, braked=False)  # noqa: E731
        return asks_file.change(self.paths, rule).asks[0].id

    # What its owner does

    def send(self, name, text, **keys):
        draft = Task(id=0, assignee=self.units[name].name, text=text, queued_at=self.now, **keys)
        (task,) = task_files.add(self.paths, draft.assignee, [draft], lambda: self.state)
        self.step(name, Send())
        return task.id

    def answer_asks(self):
        for ask in asks_file.read(self.paths).book.open:
            asks_file.change(self.paths, lambda book, id=ask.id: asks.answer(book, id, f"Yes to {id}", self.now))

    def task(self, name, id):
        return tasks.find(self.paths, self.units[name].name, self.state, id)

    def open_tasks(self, name, ids):
        """As `harnessgen tasks` shows them. One that is over is not looked up again."""
        for task in (self.task(name, id) for id in ids if id not in self._over):
            if task.ended_at:
                self._over.add(task.id)
            else:
                yield task

    def shown_as(self, state, name, ids):
        begun = takewhile(lambda task: task.state != "queued", self.open_tasks(name, ids))
        return [task.id for task in begun if task.state == state]

    def has_work(self, name):
        case = self.preview(name).case
        return queue.has_work(case) or bool(case.tasks.blocked)

    def settle(self):
        for _ in range(30):
            queued = self.tick()
            if not any([self.advance(name) for name in self.units]) and not queued:
                return
        raise AssertionError("the ticks never come to rest")
