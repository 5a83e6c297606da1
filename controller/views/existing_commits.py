"""What has become of commits. A reflog keeps those that were rebased or reset away, and names no branch."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..git import branches, history
from ..git.history import Logged
from ..git.program import Git
from . import commits
from .commits import Commit

HEAD = "HEAD"
REMOTES = "refs/remotes/"
_SET_ASIDE = (*(branches.HEADS + each for each in branches.OURS if each != branches.LANDING), REMOTES)


class Held(NamedTuple):
    commit: Commit  # with the id and the subject that it has now
    identity: str
    branch: str  # HEAD if only a detached head has it


def find(folder: Path, made: Sequence[Commit], preferred: Iterable[str]) -> dict[str, Held]:
    """Those that still exist, by the id that they were made with. Raises Refusal if git fails."""
    if not made:
        return {}
    git = commits.reader(folder)
    tips = branches.tips(git, branches.HEADS, REMOTES)
    if not commits.branch_of(folder) and (detached := git.find(HEAD)):
        tips[HEAD] = detached
    now = _as_they_are_now(git, made, {id for ref, id in tips.items() if not ref.startswith(_SET_ASIDE)})
    first = [ref for name in preferred if (ref := branches.HEADS + name) in tips and not ref.startswith(_SET_ASIDE)]
    holders = _holders(git, [each.id for each in now.values()], tips, first)
    return {
        each.id: Held(Commit(one.id, one.subject, each.at), one.identity, holders[one.id])
        for each in made
        if (one := now[each.id]).id in holders
    }


def _as_they_are_now(git: Git, made: Sequence[Commit], tips: Collection[str]) -> dict[str, Logged]:
    """Each commit, or the copy that has taken its place."""
    logged = {each.id: each for each in history.log(git, "--no-walk", *(each.id for each in made))}
    now = {each.id: logged[each.id] for each in made}
    if tips and (gone := _outside(git, now, tips)):
        since = min(each.at for each in made if each.id in gone)
        newer = history.log(git, "--no-merges", f"--max-age={int(since.timestamp())}", *tips)
        copies = {each.identity: each for each in newer}
        for id in gone:
            now[id] = copies.get(now[id].identity) or _rewritten(git, now[id], newer) or now[id]
    return now


def _rewritten(git: Git, was: Logged, newer: Iterable[Logged]) -> Logged | None:
    """A commit that is reworded, or has others squashed into it, keeps its author's date."""
    alike = (
        each for each in newer if (each.email, each.date) == (was.email, was.date) and {*each.files} & {*was.files}
    )
    return next((each for each in alike if not git.is_ancestor(each.id, was.id)), None)


def _holders(git: Git, ids: Sequence[str], tips: Mapping[str, str], first: list[str]) -> dict[str, str]:
    """A branch for each that any has. Git is asked about each branch that it names, and not about each commit."""
    lost = _outside(git, ids, tips.values())
    left, found = [id for id in ids if id not in lost], dict[str, str]()
    while left:
        ref, tip = (first[0], tips[first.pop(0)]) if first else _best_holder(git, left[-1])
        others = _outside(git, left, [tip])
        found |= {id: ref.removeprefix(branches.HEADS).removeprefix(REMOTES) for id in left if id not in others}
        left = [id for id in left if id in others]
    return found


def _best_holder(git: Git, id: str) -> tuple[str, str]:
    refs = branches.tips(git, f"--contains={id}", branches.HEADS, REMOTES)
    best = min(refs, key=lambda ref: (ref.startswith(_SET_ASIDE), ref.startswith(REMOTES), len(ref)), default=HEAD)
    return best, refs.get(best, id)


def _outside(git: Git, ids: Iterable[str], tips: Iterable[str]) -> set[str]:
    """Those that none of the tips reaches."""
    wanted = set(ids)
    lines = "".join(f"{each}\n" for each in (*wanted, *(f"^{tip}" for tip in tips)))
    return wanted & set(git.run("rev-list", "--stdin", input=lines).split())
