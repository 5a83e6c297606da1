"""A task with no worktree: nothing is touched, and the workdir is only compared with how the task found it."""

import os
from collections.abc import Callable

from ..base.values import field, frozen, replace
from ..model.tasks import Task
from ..model.work import Findings, RequestResult
from ..store import catalog, documents
from . import flags, workdir_files
from .spawning import Spawner

MOST_REMEMBERED = 1000  # tasks
MOST_WATCHED = 2000  # files


@frozen(kw_only=True)
class Before:
    task: str = ""  # the key of the one that has the workdir
    retries: int = 0
    workdir: str = ""
    checksum: str = ""
    watched: dict[str, tuple[int, ...]] = field(default_factory=dict)  # its tests, and what its check names
    changed_by: dict[str, bool] = field(default_factory=dict)  # by key, for the tasks that had it earlier


def _read(spawner: Spawner) -> Before:
    return documents.read(catalog.WORKDIR_BEFORE, spawner.paths, Before, spawner.name) or Before()


def _write(spawner: Spawner, before: Before) -> None:
    catalog.WORKDIR_BEFORE.parent(spawner.paths).mkdir(mode=0o700, exist_ok=True)
    documents.write(catalog.WORKDIR_BEFORE, spawner.paths, before, spawner.name)


def begin(spawner: Spawner, task: Task, check: str) -> None:
    before = _read(spawner)
    if (before.task, before.retries) == (task.key, task.retries):
        return
    checksum, files = workdir_files.survey(spawner)
    # Between a task's end and its retry, any change is its owner's.
    changed_by = before.changed_by if before.task == task.key else _changed_by(before, spawner, checksum)
    if task.session and task.key not in changed_by:  # it has begun, and how it found the workdir is not known
        changed_by = changed_by | {task.key: True}
    named = flags.named_by(check)
    paths = [*(path for path in files if path in named), *filter(flags.is_a_test, files)][:MOST_WATCHED]
    watched: dict[str, tuple[int, ...]] = {path: files[path] for path in paths}
    _write(
        spawner,
        Before(
            task=task.key,
            retries=task.retries,
            workdir=spawner.workdir,
            checksum=checksum,
            watched=watched,
            changed_by=changed_by,
        ),
    )


def _changed_by(before: Before, spawner: Spawner, checksum: str) -> dict[str, bool]:
    if not before.task:
        return before.changed_by
    has_changed = before.changed_by.get(before.task) or (before.workdir, before.checksum) != (spawner.workdir, checksum)
    return dict([*(before.changed_by | {before.task: has_changed}).items()][-MOST_REMEMBERED:])


def release(spawner: Spawner, key: str) -> bool:
    """Notes that no task has the workdir. Returns whether the one with that key changed it."""
    before = _read(spawner)
    if before.task:
        spawner = replace(spawner, workdir=before.workdir)
        checksum = workdir_files.survey(spawner).checksum if os.path.isdir(before.workdir) else before.checksum  # noqa: PTH112
        _write(spawner, before := Before(changed_by=_changed_by(before, spawner, checksum)))
    return before.changed_by.get(key, False)


def finish(spawner: Spawner, task: Task, check: str, run_check: Callable[[], tuple[int, str]]) -> RequestResult:
    before, (checksum, files) = _read(spawner), workdir_files.survey(spawner)
    changed = before.task != task.key or _changed_by(before, spawner, checksum)[task.key]
    watched = before.watched if before.task == task.key else {}
    edited = [path for path, was in watched.items() if files.get(path) != was]
    added = files.keys() - watched.keys() if before.task == task.key else ()
    found = Findings(changed=changed, flags=flags.of_files(check, edited, added, set(edited) - files.keys()))
    if not (check and (changed or task.said_done)):
        return RequestResult(status=0, findings=found)
    status, output = run_check()
    if not changed:  # what the check itself has written is not the agent's doing
        _write(spawner, replace(before, checksum=workdir_files.survey(spawner).checksum))
    return RequestResult(status=status, output=output, findings=replace(found, check=check))
