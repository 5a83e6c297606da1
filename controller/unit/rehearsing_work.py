"""The part of a rehearsal that needs no agent: its checkout, `setup`, a commit, and each check of its queue."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import Refusal
from ..base.files import try_remove
from ..base.text import gist, some_of
from ..base.values import replace
from ..config.env_file import assignments_in
from ..facts import repositories
from ..git.program import Answer, Git, failure
from ..model import templates
from ..model.inputs import LaunchCheck
from ..model.phases import Phase
from ..model.tasks import Task
from ..rules.tasks import findings, queue
from ..store import catalog, known_secrets, task_files, worktrees
from . import flags, own_git, own_git_config, preparing, setting_up
from .checks import run_check
from .context import Context
from .spawning import SHELL, Spawner
from .workplace import Workplace

if TYPE_CHECKING:
    from .rehearsal import Telling

SCRATCH_REF = "refs/harnessgen/rehearsal"
SIGNED_WITHIN, COPIED_WITHIN = 30, 300  # seconds
MOST_CHECKS = 20
# A linked worktree's copy would share its index and its submodules, so it is given a repository of its own.
_COPY = """set -e; cp -a --reflink=auto -- "$0/." "$1"; cd "$1"; [ -f .git ] || exit 0
find . -name .git -type f -delete
git clone -q --shared --no-checkout -- "$0" .git-new; mv .git-new/.git .; rmdir .git-new; git reset -q"""
# A copied virtual environment, for one, would have `setup` install into the original.
_WITHOUT_WHAT_WAS_BUILT = """set -e; cd "$0"; rm -rf -- "$@"
git ls-files -z --others --ignored --exclude-standard --directory | grep -z '/$' | xargs -0r rm -rf --"""


def rehearse(context: Context, tell: "Telling") -> None:
    harness, case = context.harness, context.preview(LaunchCheck()).case
    if templates.has_own_folders(harness):
        return
    is_down = context.facts.phase(harness.name) is Phase.DOWN
    if harness.worktree and is_down:
        tell.step("its checkout")
        preparing.ready_worktree(context)
    place = Workplace.of(context)
    if place.spawner.view and is_down:
        own_git_config.write(place.spawner)
    tasks = [*filter(None, [case.tasks.in_hand]), *case.tasks.blocked, *queue.waiting(case)]
    checks = list(filter(None, dict.fromkeys([queue.check_of(case, task) for task in tasks] or [harness.check or ""])))
    is_at_work = not is_down or queue.is_in_hand(case) or bool(case.record.work.left) or not place.is_free()
    repository = case.facts.repositories.get(harness.name)
    landing = repository.landings.get(tasks[0].queue, "") if repository and tasks else ""
    tell.step("its setup" if harness.setup else "its checkout")
    may_be_lent = harness.worktree and not is_at_work  # a check may rewrite files, which must not be its owner's
    try:
        with place.lent(landing) if may_be_lent else _copy_of(place, is_needed=bool(checks)) as spawner:
            for check in checks[:MOST_CHECKS]:
                tell.step(f"`{gist(check, 40)}`")
                _try_check(context, tell, spawner, check, tasks)
    except setting_up.SetupFailed as failed:
        tell.finding("setup-fails", "error", failed.problem, failed.hint)
    except _NotCopied as failed:
        tell.finding("not-rehearsed", "warning", "its checks were not tried", failed.hint, failed.problem)
    tell.step("a commit")
    _try_commit(tell, place)


class _NotCopied(Refusal):
    pass


@contextmanager
def _copy_of(place: Workplace, *, is_needed: bool) -> Iterator[Spawner]:
    """With the work in hand as it is, and all that `setup` has made."""
    from ..agents.confinement import with_paths

    spawner, tree = place.spawner, worktrees.of(place.spawner.paths, replace(place.harness, worktree=True))
    must_set_up = bool(place.harness.worktree and tree and setting_up.is_due(tree, place.harness))
    if not (is_needed or must_set_up):
        yield spawner
        return
    workdir = Path(os.path.realpath(spawner.workdir))
    is_whole = tree and (place.harness.worktree or not Path.home().is_relative_to(tree.repository))
    top = workdir.parents[len(tree.within.parts) - 1] if tree and is_whole and tree.within.parts else workdir
    if Path.home().resolve().is_relative_to(top):
        raise _NotCopied("it works in your home folder", hint="give it a workdir")
    copy = catalog.SCRATCH_COPY.path(spawner.paths, spawner.name)
    try_remove(copy)
    copy.mkdir(mode=0o700, parents=True)
    view = spawner.view and with_paths(spawner.view, read=[str(top)], write=[str(copy)])
    try:
        copying = replace(spawner, view=view, workdir="/")
        done = copying.run([SHELL, "-c", _COPY, str(top), str(copy)], COPIED_WITHIN, output="end")
        if tree and must_set_up and not done.status:
            command = [SHELL, "-c", _WITHOUT_WHAT_WAS_BUILT, str(copy), *setting_up.files_of(tree)]
            done = copying.run(command, COPIED_WITHIN, output="end")
        if done.status:
            raise _NotCopied(done.output.decode(errors="replace"), hint="they need room for a copy of its folder")
        inner = str(copy / workdir.relative_to(top))
        spawner = replace(spawner, view=view, workdir=inner, environment=spawner.environment | {"PWD": inner})
        if must_set_up:
            setting_up.try_in(spawner, place.harness)
        yield spawner
    finally:
        try_remove(copy)


def _try_check(context: Context, tell: "Telling", spawner: Spawner, check: str, tasks: Sequence[Task]) -> None:
    """It may fail, as a task may be there to make it pass. But it has to be able to run."""
    status, output = run_check(spawner, check)
    if not status:
        return
    name, which = shlex.quote(context.name), f"the check `{gist(check, 100)}`"
    lacking, tree = _lacking(context, output), worktrees.of(context.paths, context.harness)
    texts = " ".join(task_files.with_text(context.paths, task).text for task in tasks)
    is_to_come = any(
        re.search(r"\w[./]\w", path) and path in texts and not Path(spawner.workdir, path).exists()
        for path in flags.named_by(check)
    )
    if lacking and tree:
        is_named = any(Path(each).name in output for each in lacking)  # a variable may only be echoed
        include = shlex.quote(str(tree.repository / repositories.INCLUDE_FILE))
        hint = f"run `printf '%s\\n' {shlex.join(f'/{each}' for each in lacking)} >>{include}`"
        needs = "needs" if is_named else "fails, and may need"
        detail = f"{which} {needs} {some_of(lacking)}, which is ignored and so not in its checkout"
        if is_named:
            tell.finding("check-cannot-run", "error", detail, hint, output)
        else:
            tell.finding("check-fails", "warning", detail, hint, output)
    elif status in findings.CANNOT_RUN and not is_to_come:
        hint = "correct it, or install what it lacks" + (" in `setup`" if tree else "")
        hint += ", or list that in `confine_read`" if spawner.view else ""
        hint += f"; `harnessgen shell {name}` opens a shell there"
        tell.finding("check-cannot-run", "error", f"{which} exits with status {status}", hint, output)
    else:
        hint = f"nothing, if a task is to make it pass; else try it in `harnessgen shell {name}`"
        tell.finding("check-fails", "warning", f"{which} fails already, with status {status}", hint, output)


def _lacking(context: Context, output: str) -> list[str]:
    """The ignored env files that its checkout lacks, and that the output names, or names a variable of."""
    if (tree := worktrees.of(context.paths, context.harness)) is None:
        return []
    ignored = repositories.untracked_files(Git(tree.repository), "--ignored", "--exclude-standard", "--directory")
    words = set(re.findall(r"[\w.-]*\w", output))
    return [
        path
        for path in ignored
        if known_secrets.is_env_file(Path(path).name)
        and not os.path.lexists(tree.folder / path)
        and words & {Path(path).name, *(name for name, _ in assignments_in(tree.repository / path) if "_" in name)}
    ]


def _try_commit(tell: "Telling", place: Workplace) -> None:
    """Where its commits are signed: in its owner's repository, or with no worktree in its workdir."""
    tree, spawner = worktrees.of(place.spawner.paths, place.harness), place.spawner
    spawner = own_git.spawner_in(spawner, tree.repository) if tree else spawner

    def start(command: Sequence[str], variables: Mapping[str, str], input: bytes) -> Answer:
        own = replace(spawner, environment=spawner.environment | dict(variables))
        done = own.run(command, SIGNED_WITHIN, input=input, end_children=True)
        said = "error: it waited for a passphrase" if done.was_killed else done.errors.decode(errors="replace")
        return Answer(1 if done.was_killed else done.code, done.output, said)

    git = Git(tree.repository if tree else Path(spawner.workdir), start)
    with suppress(Refusal):  # there is no repository, or no git
        empty = git.run("mktree")
        arguments = ("commit-tree", empty, "-m", "Rehearsal")
        if (made := git.answer(*arguments)).status:
            hint = "set user.name and user.email with `git config --global`"
            tell.finding("git-identity-missing", "warning", "git will refuse its commits", hint, _said(made))
            return
        is_signed = git.ask("config", "--type=bool", "commit.gpgSign") == "true"
        if is_signed and (signed := git.answer(*arguments, "-S")).status:
            hint = "give its unit a key that needs no passphrase, or run `git config commit.gpgSign false` there"
            tell.finding("signing-fails", "warning", "its commits cannot be signed", hint, signed.errors)
        ref = f"{SCRATCH_REF}-{os.getpid()}"
        if (set := git.answer("update-ref", ref, made.output.decode().strip())).status:
            hint = f"see `git -C {shlex.quote(str(git.folder))} status`"
            tell.finding("git-refuses", "error", "git cannot write in its repository", hint, _said(set))
        git.answer("update-ref", "-d", ref)


def _said(answer: Answer) -> str:
    return failure("", answer).problem.partition("failed: ")[2]
