"""One file for each task, named ID_HOLDER. It is in open/, as it was sent, until it has ended, and then in ended/.

How far an open one has got, and whose it is, is in state.json, so that taking a task and saying so is one write. The
name of its file says who gets it if the state has yet to know of it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..base import codec
from ..base.errors import Refusal
from ..base.files import Stamp, locked, remove, restamp, stamp, sync_folder, try_remove
from ..base.paths import Paths, checksum_of
from ..base.values import replace
from ..model.facts import LONG_AGO
from ..model.state import State
from ..model.tasks import NOT_BEGUN, Stage, Task, TaskFiles, profile_of
from . import catalog, documents
from .catalog import File
from .migrations import task_from_1

MOST_QUEUED = 1000  # for each harness
MOST_ENDED = 1000
READ_AHEAD = 3  # as several agents may take a task in one tick
TIMEOUT = 30.0
_NAME = re.compile(r"(\d{1,12})_([0-9a-f]{16})\.json")


def owner_key(name: str) -> str:
    return checksum_of(name)


def ids_by_owner(file: File, paths: Paths) -> Mapping[str, tuple[int, ...]]:
    found = defaultdict(list)
    with suppress(OSError):
        for match in filter(None, map(_NAME.fullmatch, os.listdir(file.parent(paths)))):  # noqa: PTH208 (quicker)
            found[match[2]].append(int(match[1]))
    return {owner: tuple(sorted(ids)) for owner, ids in found.items()}


def owners(file: File, paths: Paths) -> Mapping[int, str]:
    """The owner in each file's name, by id, oldest first."""
    return _list(file, paths, stamp(file.parent(paths)))


@lru_cache(maxsize=2)
def _list(file: File, paths: Paths, version: Stamp) -> Mapping[int, str]:
    return dict(sorted((id, owner) for owner, ids in ids_by_owner(file, paths).items() for id in ids))


def _open_files(paths: Paths) -> Mapping[int, str]:
    return owners(catalog.OPEN_TASK, paths)


def _held_by(task: Task, holder: str) -> Task:
    """With the holder that the name of its file gives, which a rename may have changed since it was written."""
    profile = profile_of(holder)
    return replace(task, assignee="", profile=profile) if profile is not None else replace(task, assignee=holder)


def read_sent(paths: Paths, name: str, id: int) -> Task:
    """The task as it was sent. It has no text if its file is missing or damaged."""
    key = _key(_open_files(paths).get(id) or owner_key(name), id)
    task = _read_open(paths, key, stamp(catalog.OPEN_TASK.path(paths, key)))
    return _held_by(task if task and task.id == id else Task(id=id, assignee="", queued_at=LONG_AGO), name)


@lru_cache(maxsize=64)
def _read_open(paths: Paths, key: str, version: Stamp) -> Task | None:
    return _read(catalog.OPEN_TASK, paths, key)


def with_text(paths: Paths, task: Task) -> Task:
    return replace(task, text=read_sent(paths, task.holder, task.id).text)


def read_ended(paths: Paths, name: str, id: int) -> Task | None:
    task = _read(catalog.ENDED_TASK, paths, _key(owner_key(name), id))
    return task and _held_by(task, name)


def read_any(file: File, paths: Paths, id: int, names: Iterable[str] = ()) -> Task | None:
    """An open or ended task, whoever holds it. It is under its holder's present name, if that is among `names`."""
    owner = owners(file, paths).get(id)
    task = _read(file, paths, _key(owner, id)) if owner else None
    name = next((name for name in names if owner_key(name) == owner), None)
    return _held_by(task, name) if task and name else task


def ended_under_0_2(paths: Paths, id: int) -> bool:
    """Whether it ended under a release that had no verdicts."""
    key = _key(owners(catalog.ENDED_TASK, paths).get(id, ""), id)
    return documents.read_with(catalog.ENDED_TASK, paths, lambda _, version: version, key) == 1


def change_ended(paths: Paths, task: Task) -> None:
    """Saves a verdict in the history, where the task keeps its place. Raises OSError."""
    key = _key(owners(catalog.ENDED_TASK, paths).get(task.id) or owner_key(task.holder), task.id)
    filed = catalog.ENDED_TASK.path(paths, key).stat()
    documents.write(catalog.ENDED_TASK, paths, task, key)
    os.utime(catalog.ENDED_TASK.path(paths, key), ns=(filed.st_atime_ns, filed.st_mtime_ns))


def save_open(paths: Paths, task: Task) -> None:
    """Saves an open task anew, under its holder's name: one that is edited, moved or retried. Raises OSError.

    A retry ends when its file in the history is removed, so a kill half-way leaves it ended.
    """
    _make_folders(paths)
    was, owner = _open_files(paths).get(task.id), owner_key(task.holder)
    documents.write(catalog.OPEN_TASK, paths, task, _key(was or owner, task.id))
    if was and was != owner:
        catalog.OPEN_TASK.path(paths, _key(was, task.id)).rename(catalog.OPEN_TASK.path(paths, _key(owner, task.id)))
    if (ended := read_any(catalog.ENDED_TASK, paths, task.id)) and ended.retries < task.retries:
        remove(catalog.ENDED_TASK.path(paths, _key(owners(catalog.ENDED_TASK, paths)[task.id], task.id)))
        sync_folder(catalog.ENDED_TASK.parent(paths))
    for file in (catalog.ENDED_TASK, catalog.OPEN_TASK):
        restamp(file.parent(paths))


def _read(file: File, paths: Paths, key: str) -> Task | None:
    def convert(document: Any, version: int) -> Task:
        return codec.decode(Task, task_from_1(document) if version < 2 else document)

    return documents.read_with(file, paths, convert, key)


def has_ended(paths: Paths, name: str, id: int) -> bool:
    holders = {owner_key(name), _open_files(paths).get(id), owners(catalog.ENDED_TASK, paths).get(id)}
    return any(os.path.lexists(catalog.ENDED_TASK.path(paths, _key(owner, id))) for owner in holders if owner)


def _is_retried(paths: Paths, task: Task) -> bool:
    """Whether its file is that of a later try, as when `retry` comes before the state has let go of it."""
    return task.is_over and read_sent(paths, task.holder, task.id).retries > task.retries


def unknown_to(state: State, paths: Paths, name: str, was: str | None = None) -> list[Task]:
    """The tasks for it, or its old name, that the state lacks. A power cut or a backup can bring back ended ones."""
    keys, known = {owner_key(each) for each in (name, was) if each}, state.tasks_by_id
    ids = (id for id, owner in _open_files(paths).items() if owner in keys)
    new = (id for id in ids if id not in known or _is_retried(paths, known[id]))
    return [read_sent(paths, name, id) for id in new if not has_ended(paths, name, id)]


def strays(state: State, paths: Paths, holders: Iterable[str]) -> TaskFiles:
    """The tasks that the state lacks, and that were sent to none of those holders."""
    keys = set(map(owner_key, holders))
    ids = (id for id, owner in _open_files(paths).items() if owner not in keys and id not in state.tasks_by_id)
    found = (read_any(catalog.OPEN_TASK, paths, id) for id in ids)
    return TaskFiles(sent=tuple(task for task in found if task and not has_ended(paths, task.holder, task.id)))


def read_for(state: State, paths: Paths, name: str, was: str | None) -> TaskFiles:
    """Reads only the files that a decision can turn on. `was` is a name whose tasks it takes over."""
    sent, files = unknown_to(state, paths, name, was), _open_files(paths)
    own = [task for task in state.tasks if task.holder in (name, was)]
    waiting = [task for task in own if task.stage in NOT_BEGUN]
    gone = {task.id for task in waiting if task.id not in files}
    upcoming = _upcoming(state, [task for task in waiting if task.id not in gone], sent)
    # After a backup of the state was put back, the history may have one that is open here.
    doubtful = (task for task in own if task.is_over or task.id not in files or task in upcoming)
    gone |= {task.id for task in doubtful if task.state != "running" and has_ended(paths, name, task.id)}
    gone |= {task.id for task in own if _is_retried(paths, task)}
    begun = (task for task in own if task.stage not in NOT_BEGUN and not task.is_over)
    texts = {task.id: read_sent(paths, name, task.id).text for task in (*begun, *upcoming)}
    awaited = {id for task in (*waiting, *sent) for id in task.after if id not in files or has_ended(paths, name, id)}
    outcomes = {id: _outcome(paths, id) for id in awaited}
    return TaskFiles(sent=tuple(sent), texts=texts, gone=frozenset(gone), outcomes=outcomes)


def _upcoming(state: State, waiting: Sequence[Task], sent: Sequence[Task]) -> list[Task]:
    """The first few of each kind that may be next, as agents pass over those whose check is broken."""
    unfinished = {task.id for task in (*state.tasks, *sent) if not task.is_over}
    kinds: dict[tuple[bool, bool, str], list[Task]] = defaultdict(list)
    for task in (*waiting, *sent):
        is_free = task.stage is Stage.QUEUED and unfinished.isdisjoint(task.after)
        if is_free and task.check not in state.queue(task.queue).broken_checks:
            kinds[task.first, bool(task.check), task.not_for].append(task)
    return [task for tasks in kinds.values() for task in tasks[:READ_AHEAD]]


def _outcome(paths: Paths, id: int) -> str:
    owner = owners(catalog.ENDED_TASK, paths).get(id)
    key = _key(owner or "", id)
    return _read_outcome(paths, key, stamp(catalog.ENDED_TASK.path(paths, key)))


@lru_cache(maxsize=64)
def _read_outcome(paths: Paths, key: str, version: Stamp) -> str:
    task = _read(catalog.ENDED_TASK, paths, key)
    return task.why_it_will_not_land if task else "is no longer on record"


def add(
    paths: Paths,
    holder: str,
    drafts: Sequence[Task],
    read_state: Callable[[], State],
    *,
    chained: bool = False,
    before_each: Callable[[], None] = lambda: None,
) -> list[Task]:
    """Numbers them and saves them, all or none. If `chained`, each is after the one before. `before_each` may raise."""
    owner, saved, folder = owner_key(holder), list[Task](), catalog.OPEN_TASK.parent(paths)
    try:
        _make_folders(paths)
        paths.mend_runtime_folder()
        with locked(catalog.TASKS_LOCK.path(paths), TIMEOUT):
            # In this order, a task that ends meanwhile is seen in one or the other.
            waiting, ended = (ids_by_owner(file, paths) for file in (catalog.OPEN_TASK, catalog.ENDED_TASK))
            known = read_state().tasks
            taken = {task.id for task in known if task.stage not in NOT_BEGUN}
            queued = len(set(waiting.get(owner, ())) - taken)
            if queued + len(drafts) > MOST_QUEUED:
                name = profile_of(holder) or holder
                problem = f"{name} has {queued:,} tasks queued, and {len(drafts):,} more would pass {MOST_QUEUED:,}"
                raise Refusal(problem, hint="wait for some to end, or take some back with `harnessgen tasks --cancel`")
            last = max(
                (*(task.id for task in known), *(ids[-1] for ids in (*waiting.values(), *ended.values()))), default=0
            )
            try:
                # Writing is slow, so it is done under names that no tick takes in.
                for id, draft in enumerate(drafts, last + 1):
                    before_each()
                    saved.append(
                        replace(draft, id=id, after=(*draft.after, id - 1) if chained and saved else draft.after)
                    )
                    documents.write(catalog.OPEN_TASK, paths, saved[-1], f"unsent-{id}")
                for task in saved:
                    unsent = catalog.OPEN_TASK.path(paths, f"unsent-{task.id}")
                    unsent.rename(catalog.OPEN_TASK.path(paths, _key(owner, task.id)))
                sync_folder(folder)
            except BaseException:
                try_remove(*(catalog.OPEN_TASK.path(paths, _key(owner, task.id)) for task in saved))
                raise
            finally:
                try_remove(*folder.glob("unsent-*"))  # those of a `send` that was killed too
        restamp(folder)
    except OSError as error:
        raise Refusal(f"cannot save the task in {folder}: {error.strerror}") from error
    return saved


def file_away(paths: Paths, name: str, ended: Iterable[Task]) -> None:
    """Moves tasks to the history. Any number of processes may do so at once. Raises OSError."""
    owner = owner_key(name)
    _make_folders(paths)
    filed = set()
    for task in (task for task in ended if not _is_retried(paths, task)):
        filed.add(task.id)
        whole, sent_to = with_text(paths, task), _open_files(paths).get(task.id, owner)
        if not has_ended(paths, name, task.id):
            documents.write(catalog.ENDED_TASK, paths, whole, _key(owner, task.id))
        _retire(catalog.OPEN_TASK.path(paths, _key(sent_to, task.id)), damaged=not whole.text)
    restamp(catalog.ENDED_TASK.parent(paths))
    ids = ended_ids(paths, owner)
    # The state lets go of a task only once it has seen its file, and the highest id keeps the next from being reused.
    kept = filed | {max(ids, default=0)}
    for id in [id for id in reversed(ids) if id not in kept][: max(0, len(ids) - MOST_ENDED)]:
        remove(catalog.OPEN_TASK.path(paths, _key(owner, id)))
        remove(catalog.ENDED_TASK.path(paths, _key(owner, id)))


def ended_ids(paths: Paths, owner: str) -> list[int]:
    """Its ended tasks, the last to be filed first: one that was blocked may end long after newer ones."""
    filed_at = {}
    for id in ids_by_owner(catalog.ENDED_TASK, paths).get(owner, ()):
        with suppress(OSError):
            filed_at[id] = catalog.ENDED_TASK.path(paths, _key(owner, id)).lstat().st_mtime_ns
    return sorted(filed_at, key=lambda id: (filed_at[id], id), reverse=True)


def rename_owner(paths: Paths, was: str, name: str) -> None:
    """Gives the files of its tasks the new name. Raises OSError."""
    old, new = owner_key(was), owner_key(name)
    for file in (catalog.ENDED_TASK, catalog.OPEN_TASK):
        ids = ids_by_owner(file, paths).get(old, ())
        for id in ids:
            with suppress(FileNotFoundError):  # another tick was quicker
                file.path(paths, _key(old, id)).rename(file.path(paths, _key(new, id)))
        if ids:
            restamp(file.parent(paths))


def _retire(path: Path, *, damaged: bool) -> None:
    with suppress(FileNotFoundError):
        path.rename(path.with_suffix(".damaged")) if damaged else path.unlink()


def _key(owner: str, id: int) -> str:
    return f"{id}_{owner}"


def _make_folders(paths: Paths) -> None:
    for file in (catalog.ENDED_TASK, catalog.OPEN_TASK):
        for folder in (file.parent(paths).parent, file.parent(paths)):
            if not folder.is_dir():
                folder.mkdir(mode=0o700, exist_ok=True)
                sync_folder(folder.parent)
