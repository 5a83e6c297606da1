import re
from datetime import UTC, datetime
from pathlib import PurePath

import pytest
from test_shell_words import here_document

from harnessgen.controller.agents.claude.permission_modes import AUTONOMOUS_MODES
from harnessgen.controller.agents.claude.wind_down import Scope, checklist, passes
from harnessgen.controller.model.readings import Crossing

HANDOFF = PurePath("/state/hand off/a")
TRIP = Crossing(
    window="seven_day", percent=97.5, until=datetime(2027, 1, 4, tzinfo=UTC), outlook="It resumes on Monday."
)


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
]
REFUSED = [
    "", "ls", "git", "git push", "git reset --hard", "git checkout .", "git ci", "./git status", "env git status",
    "GIT_PAGER=x git log", "git status; make", "git add . && git commit -m x", "git log | head", "git diff > x",
    'git commit -m "$(make)"', "git -c core.pager=x log", "git -C a -c b=c log", "git -C", "git --exec-path=x status",
    "git diff --output=x", "git diff --out=x", "git diff '--output' x", "git log -n --output=x", "git diff --ext-diff",
    "git log --grep -- --output=x", "git commit --amend", "git commit -c HEAD", "git commit -ae", "git add -p",
    f"git -C '{HANDOFF}/repo' status",
    "harnessgen", "harnessgen start a", "harnessgen overnight resume", "harnessgen brake off",
    "harnessgen answer 1 yes", "harnessgen logs a -f", "harnessgen events --follow", "/tmp/harnessgen list",
    "harnessgen ask Ship --wait", "harnessgen --json ask --wait --blocking Ship",
]
# fmt: on


@pytest.mark.parametrize("command", PASSING + REFUSED, ids=repr)
def test_a_command(command):
    assert passes("Bash", {"command": command}, scope()) is (command in PASSING)


def test_git_does_not_run_where_the_agent_can_write_its_config():
    assert not passes("Bash", {"command": "git status"}, scope(cwd=HANDOFF / "repo"))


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
    assert {passes(tool, {"file_path": path}, scope()) for tool in ("Write", "Edit", "MultiEdit")} == {allowed}


TOOLS = {
    "a read": ("Read", {"file_path": "/etc/hosts"}, True),
    "stopping a task": ("TaskStop", {}, True),
    "a new subagent": ("Agent", {}, False),
    "the web": ("WebFetch", {}, False),
    "a server's tool": ("mcp__db__Read", {}, False),
    "a call with no name": ("", {}, True),
    "a call with no input": ("Bash", None, True),
    "a command that is no text": ("Bash", {"command": ["make"]}, True),
}


@pytest.mark.parametrize(("tool", "arguments", "allowed"), TOOLS.values(), ids=list(TOOLS))
def test_a_tool(tool, arguments, allowed):
    assert passes(tool, arguments, scope()) is allowed


def test_the_checklist_asks_only_for_what_passes():
    text = checklist(TRIP, HANDOFF)
    assert "97.5% of the weekly usage limit is spent. It resumes on Monday." in text
    commands = re.findall(r"^ +(git .*)", text, re.MULTILINE)
    assert [passes("Bash", {"command": command}, scope()) for command in commands] == [True] * 3
    assert passes("Write", {"file_path": re.search(r"comes next in (.*)", text)[1]}, scope())


def test_a_session_that_may_ask_a_person_is_supervised():
    modes = ["default", "plan", None, "", "new-mode", "acceptEdits", "auto", "bypassPermissions", "dontAsk"]
    assert [mode for mode in modes if mode not in AUTONOMOUS_MODES] == modes[:5]
