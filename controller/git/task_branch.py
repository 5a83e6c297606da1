"""A task's branch: finding its work wherever the agent left it, and putting that on top of the landing branch."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from . import branches, history, replaying
from .branches import HEADS
from .history import Logged
from .program import Git

# What our own change of branch is called in a checkout's reflog. All that follows it is the agent's.
OUR_SWITCH = "harnessgen: switch"
MOST_COMMITS = 200  # more are squashed


class Visits(NamedTuple):
    """What the agent has done to HEAD."""

    made: frozenset[str]  # the commits that it came to by anything but a checkout
    branches: list[str]  # that it switched to


class Rebased(NamedTuple):
    tip: str
    commits: Sequence[Logged] = ()  # none if the task changes nothing
    conflicts: Sequence[str] | None = None  # with these, the tip is a merge that has conflict markers


def _visits(git: Git) -> Visits:
    made, visited = set(), []
    moves = history.reflog(git, "HEAD")
    for move, before in zip_longest(moves, (each.id for each in moves[1:])):
        if move.action == OUR_SWITCH:
            break
        if move.action.startswith("checkout: "):
            visited.append(move.action.rpartition(" ")[2])
        elif move.id != before:
            made.add(move.id)
    return Visits(frozenset(made), visited)


def save(
    git: Git,
    branch: str,
    left: str | None,
    others: Sequence[str],
    landings: Sequence[str],
    users: Sequence[str],
    message: str,
) -> None:
    """Puts on the branch all that the agent has made in this checkout.

    `left` is the commit of its leftovers, and `others` are the tips of worktrees that it has made inside this one.
    """
    ref, seen, tips, head = HEADS + branch, _visits(git), branches.tips(git, HEADS), git.find("HEAD")
    names = (name for name in (*seen.branches, *landings) if name != branch)
    made = {name: tip for name in names if (tip := tips.get(HEADS + name)) and tip in seen.made}
    # What it has put on a landing branch has passed no check.
    was = {name: _before_the_agent(git, name, seen) for name in landings if name in made}
    whole = left or head
    if made or others or git.ask("symbolic-ref", "--quiet", "HEAD") != ref:
        work = (whole if left or head in seen.made else None, tips.get(ref), *made.values(), *others)
        known = [git.find(branches.base_of(branch)), *(was.get(name, tips.get(HEADS + name)) for name in landings)]
        if whole:  # so that no branch moves under it
            git.run("update-ref", "--no-deref", "-m", "commit: leftovers" if left else "checkout: HEAD", "HEAD", whole)
        whole = _gather(git, filter(None, work), [*filter(None, known), *users], message)
    if whole and whole != tips.get(ref):
        git.sync()
        branches.set_refs(git, {ref: whole}, "save the task's work")
    for name, tip in was.items():
        if tip and tip != made[name]:
            git.run("update-ref", "-m", "harnessgen: take back unchecked work", HEADS + name, tip, made[name])


def _before_the_agent(git: Git, landing: str, seen: Visits) -> str | None:
    moves = history.reflog(git, HEADS + landing)
    own = (move.id for move in moves if move.action.startswith("harnessgen: ") or move.id not in seen.made)
    return next(own, moves[-1].id if moves else None)


def _gather(git: Git, tips: Iterable[str], known: Sequence[str], message: str) -> str | None:
    """One commit that holds the work of all those tips. Where two conflict, the first wins. None if they have none."""
    whole = None
    for tip in dict.fromkeys(tips):
        if not (own := history.identities(git, tip, "--not", *known)):
            continue
        if whole is None or git.is_ancestor(whole, tip):
            whole = tip
        elif not own <= history.identities(git, whole, "--not", *known):
            merged = replaying.merge(git, whole, tip)
            tree = merged.tree if merged.conflicts is None else f"{whole}^{{tree}}"
            whole = replaying.commit(git, tree, [whole, tip], message)
    return whole


def rebase(git: Git, branch: str, onto: str, users: Sequence[str], message: str) -> Rebased:
    """Its work on top of the commit `onto`, with no merge in it. No ref is moved. `users` are not its commits."""
    tip, base = git.find(HEADS + branch) or onto, git.find(branches.base_of(branch)) or onto
    own = history.log(git, tip, "--not", base, onto, *users)
    if own and not git.is_ancestor(base, tip):  # the agent may have rebased or amended what had landed
        landed = history.log(git, "--no-merges", base, "--not", tip)
        own = [news for each in own if (news := _less_its_original(git, each, landed, message))]
    new = _replayed(git, own, onto)
    if new is None:
        # After a rejection, the landing branch no longer has all that the task was cut from.
        merged = replaying.merge(git, onto, tip, base=None if git.is_ancestor(base, onto) else base)
        if merged.conflicts is not None:
            marked = replaying.commit(git, merged.tree, [tip, onto], "Merge the landing branch, with its conflicts")
            return Rebased(marked, conflicts=merged.conflicts)
        subjects = dict.fromkeys(each.subject for each in own if not each.is_merge and each.subject != message)
        body = "".join(f"\n- {subject}" for subject in list(subjects)[:MOST_COMMITS])
        new = replaying.commit(git, merged.tree, [onto], f"{message}\n{body}".strip())
    if new == onto or git.ask("diff-tree", "--quiet", onto, new) is not None:
        return Rebased(new)
    return Rebased(new, history.log(git, f"{onto}..{new}"))


def _less_its_original(git: Git, commit: Logged, landed: Sequence[Logged], message: str) -> Logged | None:
    """Of a copy of a commit that had landed, only what it adds to that one. None if that is nothing."""
    alike = (each for each in landed if (each.email, each.date) == (commit.email, commit.date))
    original = next((each for each in alike if {*each.files} & {*commit.files}), None)
    if original is None or len(commit.parents) != 1:
        return commit
    try:
        copy = replaying.replay(git, [original], commit.parents[0])
    except replaying.Conflict:
        return None if original.identity == commit.identity else commit  # it has resolved that conflict
    if git.ask("diff-tree", "--quiet", copy, commit.id) is not None:
        return None
    (news,) = history.log(git, "-1", replaying.commit(git, f"{commit.id}^{{tree}}", [copy], message))
    return news


def place(git: Git, branch: str, tip: str, base: str) -> None:
    """In this order, a kill between the two leaves no commit of another task counted as its own."""
    wanted = {HEADS + branch: tip, branches.base_of(branch): base}
    now = branches.tips(git, *wanted)
    if tip not in (base, now.get(HEADS + branch)):
        git.sync()
    for ref, commit in wanted.items():
        if now.get(ref) != commit:
            branches.set_refs(git, {ref: commit}, "put the task on its landing branch")


def landed(git: Git, branch: str, landing: str) -> list[Logged]:
    """Its commits, if they have landed since it was last placed."""
    passed, base = git.find(branches.passed_of(branch)), git.find(branches.base_of(branch))
    found = history.log(git, "--no-merges", f"{base}..{passed}") if passed and base else []
    if not (passed and found) or git.is_ancestor(passed, landing):
        return found
    copies = history.identities(git, landing, "--not", passed)  # as after the rejection of an earlier task
    return found if all(each.identity in copies for each in found) else []


def _replayed(git: Git, own: Sequence[Logged], onto: str) -> str | None:
    if len(own) > MOST_COMMITS or any(each.is_merge for each in own):
        return None
    try:
        return replaying.replay(git, own, onto)
    except replaying.Conflict:
        return None


def files_with_markers(git: Git, onto: str, tip: str, *, of_any_merge: bool) -> list[str]:
    """Those in which it has left the markers of our merge, or of any."""
    marker = "^<<<<<<< " if of_any_merge else "^<<<<<<< [0-9a-f]{40}"
    listed = git.run(
        "diff-tree", "-r", "-z", "--name-only", "--no-textconv", "--diff-filter=d", f"-G{marker}", onto, tip
    )
    paths = [f":(literal){path}" for path in listed.split("\0") if path]
    found = git.ask("grep", "-z", "-l", "-E", marker, tip, "--", *paths) if paths else None
    return [path.removeprefix(f"{tip}:") for path in (found or "").split("\0") if path]
