"""The hooks that Codex is given, and what they answer."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePath

import pytest
import tomli

from harnessgen.controller.agents.codex import hooks, injection, instructions, settings, wind_down
from harnessgen.controller.agents.hook_calls import Call
from harnessgen.controller.agents.interface import Invocation
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.agents.shared.wind_down import MOST_REFUSALS, Scope
from harnessgen.controller.model.config import Harness, Limits, Unattended
from harnessgen.controller.model.program_config import Place
from harnessgen.controller.model.readings import StopWarning
from harnessgen.controller.store import reports, stop_warnings

CODEX = AGENTS["codex"]
TOMORROW = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
SCOPE = Scope(handoff=PurePath("/notes"), executable="/bin/harnessgen", resolve=lambda path: PurePath("/work", path))


def patch(*headers):
    return "\n".join(["*** Begin Patch", *(f"*** {header}\n+text" for header in headers), "*** End Patch"])


CALLS = [
    ("Bash", "git add -- a && git commit -m 'Save it'", True),
    ("Bash", "cat /notes/handoff.md; git status", True),
    ("Bash", "cat a >b", False),
    ("Bash", "ls && make", False),
    ("Bash", "git commit --no-verify", False),
    ("apply_patch", patch("Add File: /notes/handoff.md"), True),
    ("apply_patch", patch("Update File: main.py"), False),
    ("apply_patch", patch("Add File: /notes/a", "Delete File: main.py"), False),
    ("apply_patch", patch("Update File: /notes/a", "Move to: main.py"), False),
    ("apply_patch", patch("Add File: /notes/.codex/config.toml"), False),
    ("Bash", None, True),
    ("collaborationlist_agents", None, True),
    ("collaborationspawn_agent", None, False),
    ("update_goal", None, False),
    ("mcp__tracker__update_plan", None, False),
]


@pytest.mark.parametrize(("tool", "command", "passes"), CALLS)
def test_what_passes(tool, command, passes):
    assert wind_down.passes(tool, {"command": command}, SCOPE) is passes


def refusal(paths, *, until=TOMORROW, **payload):
    stop_warnings.publish(paths, {"night": StopWarning(window="five_hour", percent=98, until=until, outlook="Soon.")})
    payload = {"cwd": "/", "tool_name": "Bash", "tool_input": {"command": "make"}, **payload}
    return hooks.answer("PreToolUse", Call(paths=paths, name="night", payload=payload, one_shot=False))


def test_no_refusal_has_a_field_that_would_let_the_command_run(paths):
    for _ in range(MOST_REFUSALS + 1):
        assert list(refusal(paths)) == ["hookSpecificOutput"]
    assert reports.read(paths, "night").refusals == MOST_REFUSALS + 1


def test_a_subagent_is_told_to_report_back(paths):
    assert "Reply now" in refusal(paths, agent_id="a")["hookSpecificOutput"]["permissionDecisionReason"]


def test_nothing_is_refused_once_the_window_has_reset(paths):
    assert refusal(paths, until=datetime.now(UTC)) is None


def invoked(paths, home, args, **keys):
    harness, place = Harness(name="night", adapter="codex", **keys), Place(workdir=home, home=home, args=tuple(args))
    return Invocation(paths=paths, harness=harness, place=place, environment=os.environ)


def hooked(paths, home, args, mode="pause", **keys):
    invocation = invoked(paths, home, args, limits=Limits(mode=mode), **keys)
    given = injection.with_hooks(list(args), invocation)
    assert CODEX.runs_hooks(invocation) is (given != list(args))
    return given


def test_the_users_own_overrides_are_kept_before_ours(paths, tmp_path):
    own = ["-c", 'hooks.Stop=[{hooks=[{command="é\\n"}]}]', "-chooks.state={theirs={enabled=false}}", "-c", "a=1"]
    ours, *rest = hooked(paths, tmp_path, own)
    merged = tomli.loads(ours.removeprefix("--config="))["hooks"]
    assert rest == ["-c", "a=1"]
    assert merged["Stop"][0] == {"hooks": [{"command": "é\n"}]}
    assert {"theirs", "/<session-flags>/config.toml:stop:1:0"} < set(merged["state"])


OFF = "[features]\nhooks = false\n"
SWITCHES = {
    "by default": ("", {}, True),
    "an option": ("--disable hooks", {}, False),
    "an override": ("-c features.hooks=false", {}, False),
    "the config": ("", {".codex/config.toml": OFF}, False),
    "an option over the config": ("--enable=hooks", {".codex/config.toml": OFF}, True),
    "an administrator": ("", {"etc/requirements.toml": "allow_managed_hooks_only = true"}, False),
    "a broken config": ("-c hooks=[", {".codex/config.toml": "["}, True),
    "another machine": ("--cloud", {}, False),
}


@pytest.mark.parametrize(("args", "files", "runs"), SWITCHES.values(), ids=list(SWITCHES))
def test_hooks_that_cannot_run_are_reported(paths, tmp_path, monkeypatch, args, files, runs):
    monkeypatch.setattr(settings, "SYSTEM_FOLDER", tmp_path / "etc")
    for name, text in files.items():
        Path(tmp_path, name).parent.mkdir()
        Path(tmp_path, name).write_text(text)
    assert (hooked(paths, tmp_path, args.split()) != args.split()) is runs
    assert reports.read(paths, "night").hooks_disabled is not runs


OWN_HOOK = {"hooks": {"PermissionRequest": [{"hooks": [{"command": "judge"}]}]}}
NO_PERSON_IS_ASKED = {
    "an option": ("-a never", {}),
    "no sandbox": ("--dangerously-bypass-approvals-and-sandbox", {}),
    "a model reviews": ("--approve-for-me", {}),
    "a model reviews, by the config": ("", {"config.toml": 'approvals_reviewer = "auto_review"'}),
    "an override": ("-c approval_policy=never", {}),
    "the user's own hook, which would wait for ours": ("", {"hooks.json": json.dumps(OWN_HOOK)}),
}


@pytest.mark.parametrize(("args", "files"), NO_PERSON_IS_ASKED.values(), ids=list(NO_PERSON_IS_ASKED))
def test_without_limits_or_a_person_to_ask_it_gets_no_hooks(paths, tmp_path, args, files):
    assert "PermissionRequest" in hooked(paths, tmp_path, [], mode="off")[0]
    (tmp_path / ".codex").mkdir()
    for name, text in files.items():
        (tmp_path / ".codex" / name).write_text(text)
    assert hooked(paths, tmp_path, args.split(), mode="off") == args.split()
    assert not reports.read(paths, "night").hooks_disabled
    assert "PermissionRequest" not in "".join(hooked(paths, tmp_path, args.split()))


def test_an_unattended_one_gets_a_hook_for_its_questions_beside_the_wind_down_s(paths, tmp_path):
    ours, *_ = hooked(paths, tmp_path, ["-a", "never"], mode="off", unattended=Unattended(mode=True))
    groups = tomli.loads(ours.removeprefix("--config="))["hooks"]["PreToolUse"]
    assert ["request_user_input" in group.get("matcher", "") for group in groups] == [False, True]


OWN_INSTRUCTIONS = {
    "none": ([], "", "You are run by harnessgen"),
    "an override": (["-c", "developer_instructions=Sing"], 'developer_instructions = "Hum"', "Sing\n\nYou are run by"),
}


@pytest.mark.parametrize(("args", "config", "begins"), OWN_INSTRUCTIONS.values(), ids=list(OWN_INSTRUCTIONS))
def test_our_instructions_follow_the_users_own(paths, tmp_path, args, config, begins):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text(config)
    (given,) = instructions.with_instructions(args, invoked(paths, tmp_path, args))
    told = tomli.loads(given.removeprefix("--config="))["developer_instructions"]
    assert told.startswith(begins) and "done --failed" in told and " ask " not in told
