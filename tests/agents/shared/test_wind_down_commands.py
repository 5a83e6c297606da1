import re
from pathlib import PurePath

import pytest
from test_shell_words import here_document

from harnessgen.controller.agents.shared.wind_down import GIT_ADVICE, Scope, command_passes, is_note

HANDOFF = PurePath("/state/hand off/a")


def scope(cwd="/src"):
    return Scope(handoff=HANDOFF, executable="/opt/bin/harnessgen", resolve=PurePath(cwd).joinpath)


# fmt: off
PASSING = [
    "git status", "git status -sb", "git status --porcelain=v2", "/usr/bin/git add -A", "git add -- 'a b' .",
    "git commit -am 'a; b && $(c)'", "git commit -m --output", "git commit -m one -m two", "git commit -F notes",
    f"git commit -m {here_document('Save')}", "git diff --cached --stat HEAD~1", "git --no-pager log --oneline -5",
    "git -C '/other repo' log -n 3", "git -C sub --no-pager diff",
    "harnessgen list", "harnessgen --json why a", "/opt/bin/harnessgen overnight status", "harnessgen logs a --lines 5",
    "harnessgen ask Ship --blocking",
    "git add x && git commit -m x", "git add x\ngit status; harnessgen list", "git diff --quiet || git commit -m x a",
    "git add -n x", "git commit -m --no-verify",
]
REFUSED = [
    "", "ls", "git", "git push", "git reset --hard", "git checkout .", "git ci", "./git status", "env git status",
    "GIT_PAGER=x git log", "git status; make", "cd a && git status", "git log | head", "git diff > x",
    'git commit -m "$(make)"', "git -c core.pager=x log", "git -C a -c b=c log", "git -C", "git --exec-path=x status",
    "git diff --output=x", "git diff --out=x", "git diff '--output' x", "git log -n --output=x", "git diff --ext-diff",
    "git log --grep -- --output=x", "git commit --amend", "git commit -c HEAD", "git commit -ae", "git add -p",
    f"git -C '{HANDOFF}/repo' status",
    "harnessgen", "harnessgen start a", "harnessgen overnight resume", "harnessgen brake off",
    "harnessgen answer 1 yes", "harnessgen logs a -f", "harnessgen events --follow", "/tmp/harnessgen list",
    "harnessgen ask Ship --wait", "harnessgen --json ask --wait --blocking Ship",
    "git add -f x", "git add -Af", "git add --force x", "git add --forc x", "git commit --no-verify -m x",
    "git commit -n", "git commit -nm x", "git commit -anmx", "git add x && git push", "git add x & git status",
]
# fmt: on


@pytest.mark.parametrize("command", PASSING + REFUSED, ids=repr)
def test_a_command(command):
    assert command_passes(command, scope()) is (command in PASSING)


def test_git_does_not_run_where_the_agent_can_write_its_config():
    assert not command_passes("git status", scope(cwd=HANDOFF / "repo"))


WRITES = {
    f"{HANDOFF}/notes/plan.md": True,
    f"{HANDOFF}": False,
    f"{HANDOFF}b/plan.md": False,
    f"{HANDOFF}/../b/plan.md": False,
    f"{HANDOFF}/.claude/settings.json": False,
    f"{HANDOFF}/a\0": False,
    f"{HANDOFF}/a\ud800": False,
    "plan.md": False,
}


@pytest.mark.parametrize(("path", "allowed"), WRITES.items(), ids=ascii)
def test_a_write(path, allowed):
    assert is_note(path, scope()) is allowed


def test_the_advice_names_files_and_passes():
    commands = re.findall(r"^ +(git .*)", GIT_ADVICE, re.MULTILINE)
    assert [command_passes(command, scope()) for command in commands] == [True] * 2
    assert "git add -- FILE" in GIT_ADVICE and "-A" not in GIT_ADVICE
