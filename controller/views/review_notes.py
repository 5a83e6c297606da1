"""What a reviewer should know of a repository, beyond its tasks."""

import shlex
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from ..base.errors import Refusal
from ..git import replaying, squashes
from ..git.branches import saved_of
from ..git.program import Answer, Git
from ..git.replaying import name_files
from ..git.standing import Standing
from ..model.tasks import TASK_BRANCHES, Task
from . import commits

# In place of a program that the repository's config names, which a view does not run.
_PLAIN_MERGE = "git merge-file --quiet %A %O %B"


def of(standing: Standing, landings: Collection[str], tasks: Collection[Task]) -> Iterator[str]:
    """Sentences. `tasks` are all that are on record."""
    graph, yours = standing.graph, next(iter(standing.yours), "HEAD")
    of_tasks = graph.copies_of(each for work in standing.works.values() for each in work.commits)
    of_tasks |= graph.copies(each.identity for task in tasks for each in task.commits)
    known_branches = {task.branch for task in tasks}
    for landing in sorted(name for name in landings if name in standing.branches):
        with suppress(Refusal):
            if files := _conflicts(standing, landing):
                yield (
                    f"{landing} does not merge cleanly with {yours} ({name_files(files)}), so tasks go on without your"
                    " newer commits. That ends once the work that conflicts is rejected, or merged by hand."
                )
        theirs = standing.reach(landing)
        loose = graph.listed(theirs & ~of_tasks)
        if loose := squashes.lacking(standing.git, graph, loose, theirs=theirs, yours=standing.your_commits):
            what = "a commit that is" if len(loose) == 1 else f"{len(loose):,} commits that are"
            command = shlex.join(["git", "log", f"{yours}..{landing}"])
            yield f"{landing} has {what} no task's, which `accept` leaves there. See `{command}`."
    for saved in sorted({*map(saved_of, landings)} & standing.branches.keys()):
        command = shlex.join(["git", "show", saved])
        yield f"{saved} holds uncommitted changes that were no task's. See `{command}`, and then delete the branch."
    if left := [name for name in standing.branches if name.startswith(TASK_BRANCHES) and name not in known_branches]:
        yield f"No task on record has {name_files(left)}. Such a branch is kept until you delete it."


def _conflicts(standing: Standing, landing: str) -> Sequence[str]:
    """The files that keep `landing_branch.with_commits_of` from bringing in the user's commits."""
    graph, current = standing.graph, standing.current
    if current is None or current not in standing.yours:
        return ()
    yours, theirs, tip = standing.reach(current), standing.reach(landing), standing.branches[current]
    landed = graph.listed(theirs & ~yours)
    if not landed or not graph.listed(yours & ~graph.copies_of(graph.listed(theirs))):
        return ()
    with _writing_elsewhere(standing.git) as git:
        conflicts = replaying.merge(git, standing.branches[landing], tip).conflicts or ()
        rest = squashes.lacking(git, graph, landed, theirs=theirs, yours=yours) if conflicts else landed
        if not conflicts or len(rest) == sum(bool(each.files) for each in landed):
            return conflicts
        try:
            replaying.replay(git, rest, tip)
        except replaying.Conflict as conflict:
            return conflict.files
    return ()


@contextmanager
def _writing_elsewhere(git: Git) -> Iterator[Git]:
    """Git for a trial merge, whose objects are thrown away."""

    def start(command: Sequence[str], more: Mapping[str, str], input: bytes) -> Answer:
        return git.start(command, {**more, **variables}, input)

    keys = git.ask("config", "--name-only", "--get-regexp", r"^merge\..*\.driver$") or ""
    settings = {"merge.renormalize": "false", "commit.gpgSign": "false"}
    settings |= dict.fromkeys(filter(None, keys.split("\n")), _PLAIN_MERGE)
    objects = str(git.path_of("--git-common-dir") / "objects").replace("\\", "\\\\").replace('"', '\\"')
    with tempfile.TemporaryDirectory() as scratch:
        variables = {"GIT_OBJECT_DIRECTORY": scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{objects}"'}
        variables |= commits.as_variables(settings)
        yield Git(git.folder, start)
