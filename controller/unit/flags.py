"""What in a task's changes a reviewer should know of, as it could make a check pass that should not."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ..git.program import Git
from ..model.tasks import Flag

MOST_TEST_FILES = 500
_IS_A_TEST = re.compile(
    r"(^|/)((tests?|specs?|__tests__)/|test[^/]*$)|[._-](tests?|spec)\.\w+$|[a-z](Tests?|Spec)\.\w+$|\.(bats|feature)$"
)
_ONE_TEST = re.compile(
    r"\s*((async )?def test|func Test|(it|test)(\.each|\.only)?\s*[(\"']|#\[(\w+::)?test|@Test\b|@test "
    r"|\[(Test|Fact)\b)"
)
_ONLY_LOOKS = re.compile(r"(?:^|(?<=[;&|(!\n]))\s*(?:test|\[|grep|cat|ls|diff|cmp|stat|wc)\s[^;&|\n]*")
# The programs whose arguments name a part of a file.
_READ_BY = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile"), "tox": ("tox.ini",)}


def named_by(check: str) -> set[str]:
    """The paths from the workdir that its words may name, also after a `cd`."""
    words = re.findall(r"""[^\s;&|<>()"'`=:]+""", check)
    words += [quoted for _, quoted in re.findall(r"""(["'])(.+?)\1""", check)]
    words += [name for word in words for name in _READ_BY.get(word, ())]
    folders = ["", *re.findall(r"""(?:\bcd|-C) +["']?([^\s;&|"']+)""", check)[:10]]
    return {os.path.normpath(PurePosixPath(folder, word)) for folder in folders for word in words}


def run_by(check: str) -> set[str]:
    """Those of them that it may run, and does not only look at."""
    return named_by(_ONLY_LOOKS.sub("", check))


def is_a_test(path: str) -> bool:
    return _IS_A_TEST.search(path) is not None


def of_files(check: str, edited: Iterable[str], added: Iterable[str], removed: Iterable[str]) -> tuple[Flag, ...]:
    """The paths are from the workdir. `edited` has the removed too. A new file may be just what was asked for."""
    found = {
        Flag.CHECK_CHANGED: not (named_by(check).isdisjoint(edited) and run_by(check).isdisjoint(added)),
        Flag.TESTS_REMOVED: any(map(is_a_test, removed)),
    }
    return tuple(flag for flag, is_found in found.items() if is_found)


def of_commits(git: Git, old: str, new: str, within: PurePosixPath, check: str) -> tuple[Flag, ...]:
    listed = git.run("diff-tree", "-r", "-z", "--name-status", old, new).split("\0")[:-1]
    is_new = {path: how == "A" for how, path in zip(listed[::2], listed[1::2], strict=True)}
    edited, added = (
        [os.path.relpath(f"/{path}", f"/{within}") for path in is_new if is_new[path] == each] for each in (False, True)
    )
    flags = of_files(check, edited, added, ())
    tests = [path for path in is_new if is_a_test(path) or path.endswith(".rs")][:MOST_TEST_FILES]
    if not tests:
        return flags
    only_tests = ("--", *(f":(literal){path}" for path in tests))
    # A test that is moved to a file that is no test's is removed too.
    gone = git.run("diff-tree", "-r", "-z", "--name-only", "-M", "--diff-filter=D", old, new, *only_tests).split("\0")
    lines = git.run("diff-tree", "-r", "-U0", "--no-textconv", "--no-ext-diff", old, new, *only_tests).split("\n")
    signs = [line[0] for line in lines if line and _ONE_TEST.match(line, 1)]
    has_fewer = any(map(is_a_test, gone)) or signs.count("-") > signs.count("+")
    return (*flags, Flag.TESTS_REMOVED) if has_fewer else flags
