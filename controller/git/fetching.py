"""Commits and refs between an owner's repository and a clone that borrows its objects."""

import hashlib
import os
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from . import branches, history, replaying
from .branches import HEADS
from .program import Git

MIRRORED = (HEADS, "refs/tags/", "refs/remotes/", "refs/harnessgen/")
_IN_THE_REPOSITORY = ("--branches", "--tags", "--remotes", "--glob=refs/harnessgen")
_ONLY_COMMITS = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-write-commit-graph")


def fetch(owners: Git, clone: Path, commit: str) -> None:
    """No ref is moved. Git runs nothing that the config or the hooks of the repository it fetches from name."""
    variables = {"GIT_ALLOW_PROTOCOL": "file", "GIT_NO_LAZY_FETCH": "1"}
    variables |= {"GIT_CONFIG_PARAMETERS": "'protocol.version=2'"}
    owners.run("fetch", *_ONLY_COMMITS, str(clone / ".git"), commit, **variables)
    if (large := clone / ".git/lfs/objects").is_dir():
        _copy_large_files(large, owners)


def _copy_large_files(source: Path, owners: Git) -> None:
    """Those of Git LFS, each of which is named by its checksum."""
    store = owners.path_of("--git-common-dir") / (owners.ask("config", "--path", "lfs.storage") or "lfs") / "objects"
    for file in source.glob("??/??/*"):
        target = store / file.name[:2] / file.name[2:4] / file.name
        if re.fullmatch(r"[0-9a-f]{64}", file.name) and file.is_file() and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, draft := target.with_name(f".{os.getpid()}"))
            with draft.open("rb") as copy:
                is_whole = hashlib.file_digest(copy, "sha256").hexdigest() == file.name
                os.fsync(copy.fileno())
            draft.replace(target) if is_whole else draft.unlink()


def signed(owners: Git, tip: str) -> str:
    """The tip of signed copies of the new commits, if its owner signs. Their keys are out of a clone's reach."""
    if owners.ask("config", "--type=bool", "commit.gpgSign") != "true":
        return tip
    copies: dict[str, str] = {}
    for each in history.log(owners, tip, "--not", *_IN_THE_REPOSITORY):
        parents = (copies.get(parent, parent) for parent in each.parents)
        copies[each.id] = replaying.commit(owners, f"{each.id}^{{tree}}", parents, each.message, like=each)
    return copies.get(tip, tip)


def mirror(owners: Git, clone: Git, *, given_up: Collection[str] = (), but: Collection[str] = ()) -> None:
    """Gives the clone its owner's refs. One with commits that only the clone has stays, unless it is `given_up`."""
    theirs, own = refs_of(owners), refs_of(clone)
    gone = {ref: None for ref in own if ref not in theirs and _is_ours(ref)}
    changes = {ref: id for ref, id in (theirs | gone).items() if own.get(ref) != id and ref not in but}
    # Its owner's `git gc` takes away the commits that only a copy of a ref still names.
    pruned = _unknown_to(clone, {ref: id for ref, id in own.items() if id != theirs.get(ref)})
    changes |= {ref: theirs.get(ref) for ref in pruned}
    doubtful = (ref for ref in changes.keys() & own.keys() - {*given_up, *pruned} if ref.startswith(HEADS))
    for ref in _unknown_to(owners, {ref: own[ref] for ref in doubtful}):
        del changes[ref]
    # One of its agent's own branches may be in the way, as `fix` is of `fix/login`.
    for ref in [ref for ref in changes if ref not in own]:
        if any(other.startswith(f"{ref}/") or ref.startswith(f"{other}/") for other in own.keys() - theirs.keys()):
            del changes[ref]
    if changes:
        branches.set_refs(clone, changes, "as in your repository")


def refs_of(git: Git) -> dict[str, str]:
    """But for those that only name another, as origin/HEAD does."""
    lines = git.run("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *MIRRORED).splitlines()
    return {ref: id for ref, id, target in (line.split(" ") for line in lines) if not target}


def _is_ours(ref: str) -> bool:
    return ref.startswith("refs/harnessgen/") or branches.is_ours(ref.removeprefix(HEADS))


def _unknown_to(git: Git, refs: Mapping[str, str]) -> list[str]:
    """Those whose commits it lacks."""
    asked = "".join(f"{id}\n" for id in refs.values())
    lines = git.run("cat-file", "--batch-check", input=asked).split("\n") if refs else []
    return [ref for ref, line in zip(refs, lines, strict=True) if line.endswith("missing")]
