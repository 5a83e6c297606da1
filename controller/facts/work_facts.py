"""The facts about work that come from our own files: the queues, and what agents have asked or said."""

from contextlib import suppress

from ..base.errors import Refusal
from ..base.files import Stamp, stamp
from ..base.paths import Paths
from ..base.values import replace
from ..model.asks import EMPTY, Book, news_of
from ..model.config import Harness
from ..model.facts import Facts
from ..model.tasks import Assigned, Repository, TaskFiles, profile_of
from ..model.work import FromAgent, Question
from ..store import asks_file, catalog, handoff, task_files, worktrees
from .masking import mask_for


class WorkReader:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._asks: tuple[Stamp, Book] | None = None

    def add_to(self, facts: Facts, names: list[str], *, is_whole: bool = True) -> Facts:
        """`is_whole`: also the tasks that no harness of the config holds or can take."""
        book, from_agents = self._read_asks(), {}
        for name in names:
            own = (name, facts.applied.renamed.get(name))  # its asks get a new name only after its record has
            questions = _questions(book, own, facts.state.tasks_of(name))
            dialogs = tuple(ask.id for ask in book.open if ask.dialog and ask.harness in own)
            from_agents[name] = FromAgent(
                questions=questions, dialogs=dialogs, last_ask=book.last_id, done=asks_file.read_done(self._paths, name)
            )
        applied, harnesses = facts.applied, list(filter(None, map(facts.applied.find, names)))
        holders = [*names, *(queue for harness in harnesses for queue in applied.queues_of(harness))]
        if is_whole:
            holders += {task.holder for task in facts.state.tasks} - {*applied.renamed.values()}
        files = {holder: self._files_of(facts, holder) for holder in dict.fromkeys(holders)}
        if (
            is_whole
            and (strays := task_files.strays(facts.state, self._paths, [*files, *applied.renamed.values()])).sent
        ):
            files[""] = strays
        repositories = {each.name: found for each in harnesses if (found := self._repository_of(facts, each))}
        return replace(facts, task_files=files, repositories=repositories, from_agents=from_agents)

    def _files_of(self, facts: Facts, holder: str) -> TaskFiles:
        files = task_files.read_for(facts.state, self._paths, holder, facts.applied.renamed.get(holder))
        texts = dict(files.texts)
        for task in filter(None, map(facts.state.tasks_by_id.get, files.texts)):
            first = facts.applied.find(task.handed_on_by) if task.handed_on_by and texts[task.id] else None
            if first and (note := handoff.newest_note(self._paths, first.name, task.started_at or task.queued_at)):
                texts[task.id] += f"\n\nThe agent that began this task left a note:\n{mask_for(first)(note)}"
        return replace(files, texts=texts)

    def _repository_of(self, facts: Facts, harness: Harness) -> Repository | None:
        if (tree := worktrees.of(self._paths, harness)) is None:
            return None
        landings = {
            queue: worktrees.branch_of(profile_of(queue) or harness.checkout_name)
            for queue in facts.applied.queues_of(harness)
        }
        return Repository(top=str(tree.repository), landings=landings)

    def _read_asks(self) -> Book:
        version = stamp(catalog.ASKS.path(self._paths))
        if self._asks is None or self._asks[0] != version:
            self._asks = version, self._asks[1] if self._asks else EMPTY
            with suppress(Refusal):  # the tick reports that when it settles asks
                self._asks = version, asks_file.read(self._paths).book
        return self._asks[1]


def _questions(book: Book, names: tuple[str, str | None], tasks: Assigned) -> dict[str, Question]:
    """A dialog that is open holds up the turn itself, and blocks no task."""
    awaited = {id for task in tasks.blocked for id in task.asks}
    return {
        ask.id: Question(news=news_of([ask]).get(ask.id, ""), delivered=ask.delivered, wakes=ask.wakes)
        for ask in book.asks
        if ask.id in awaited or (ask.harness in names and not ask.delivered and (ask.ruling or not ask.dialog))
    }
