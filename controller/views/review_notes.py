"""What a reviewer should know of a repository, beyond its tasks."""

import os
import shlex
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress

from ..base.errors import Refusal
from ..git.branches import saved_of
from ..git.replaying import name_files
from ..git.standing import Standing

# In place of a program that the repository's config names, which a view does not run.
_PLAIN_MERGE = "git merge-file --quiet %A %O %B"


def of(standing: Standing, landings: Collection[str], known_branches: Collection[str]) -> Iterator[str]:
    """Sentences. `known_branches` are those of all the tasks that are on record."""
    graph, yours = standing.graph, next(iter(standing.yours), "HEAD")
    of_tasks = graph.copies_of(each for work in standing.works.values() for each in work.commits)
    taken = graph.copies_of(graph.listed(standing.your_commits))
    for landing in sorted(name for name in landings if name in standing.branches):
        with suppress(Refusal):
            if files := _conflicts(standing, landing):
                yield (
                    f"{landing} does not merge cleanly with {yours} ({name_files(files)}), so tasks go on without your"
                    " newer commits. That ends once the work that conflicts is rejected, or merged by hand."
                )
        if loose := standing.not_squashed(graph.listed(standing.reach(landing) & ~of_tasks & ~taken)):
            what = "a commit that is" if len(loose) == 1 else f"{len(loose):,} commits that are"
            command = shlex.join(["git", "log", f"{yours}..{landing}"])
            yield f"{landing} has {what} no task's, which `accept` leaves there. See `{command}`."
    for saved in sorted({*map(saved_of, landings)} & standing.branches.keys()):
        command = shlex.join(["git", "show", saved])
        yield f"{saved} holds uncommitted changes that were no task's. See `{command}`, and then delete the branch."
    if left := [name for name in standing.branches if name.startswith("harness-task/") and name not in known_branches]:
        yield f"No task on record has {name_files(left)}. Such a branch is kept until you delete it."


def _conflicts(standing: Standing, landing: str) -> list[str]:
    git, current = standing.git, standing.current
    if current is None or current not in standing.yours:
        return []
    ours, theirs = standing.reach(current), standing.reach(landing)
    if not (ours & ~theirs and theirs & ~ours):
        return []
    keys = git.ask("config", "--name-only", "--get-regexp", r"^merge\..*\.driver$") or ""
    settings = {"merge.renormalize": "false", **dict.fromkeys(filter(None, keys.split("\n")), _PLAIN_MERGE)}
    variables = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    objects = str(git.path_of("--git-common-dir") / "objects").replace("\\", "\\\\").replace('"', '\\"')
    with tempfile.TemporaryDirectory() as scratch:  # for the objects that a merge writes
        variables |= {"GIT_OBJECT_DIRECTORY": scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{objects}"'}
        sides = (standing.branches[current], standing.branches[landing])
        answer = git.answer("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides, **variables)
    return list(filter(None, os.fsdecode(answer.output).split("\0")[1:])) if answer.status == 1 else []
