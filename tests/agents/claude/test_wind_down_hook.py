"""The hooks as Claude Code runs them: the real executable, with a captured payload on its standard input."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from harnessgen.controller.agents.claude import hooks, status_line
from harnessgen.controller.agents.hook_calls import Call
from harnessgen.controller.agents.shared.wind_down import MOST_REFUSALS
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.readings import Report, StopWarning
from harnessgen.controller.store import harness_folders, reports, stop_warnings
from harnessgen.controller.store.handoff import handoff_folder
from harnessgen.controller.systemd.terminal import Terminal

SAMPLES = Path(__file__).parents[1] / "samples/claude"
BASH, _, SUBAGENTS_BASH, *_ = map(json.loads, (SAMPLES / "hook-payloads-tool.jsonl").read_text().splitlines())
AUTONOMOUS = BASH | {"permission_mode": "bypassPermissions"}
WARNING = StopWarning(
    window="five_hour", percent=97.4, until=datetime.now(UTC) + timedelta(days=1), outlook="It resumes soon."
)
EXECUTABLE = str(Path(sys.executable).with_name("harnessgen"))


@pytest.fixture
def paths(tmp_path):
    paths = Paths(
        config=tmp_path / "none",
        state=tmp_path / "state",
        data=tmp_path,
        units=tmp_path,
        runtime=tmp_path / "harnessgen",
    )
    paths.make_private_folders()
    stop_warnings.publish(paths, {"a": WARNING})
    return paths


def hook(paths, payload, event="PreToolUse", **variables):
    environment = {**paths.pinned(), "XDG_RUNTIME_DIR": str(paths.runtime.parent), "HARNESSGEN_HARNESS": "a"}
    environment |= {"HARNESSGEN_AGENT": "claude-code", "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    done = subprocess.run(
        [EXECUTABLE, "hook", event, "a"],
        input=payload if isinstance(payload, str) else json.dumps(payload),
        env=environment | variables,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout) if done.stdout else None


def reason(answer):
    output = answer["hookSpecificOutput"]
    assert (output["hookEventName"], output["permissionDecision"]) == ("PreToolUse", "deny")
    return output["permissionDecisionReason"]


def test_an_autonomous_agent_is_refused_with_the_checklist(paths):
    answer = hook(paths, AUTONOMOUS)
    assert "97.4% of the 5-hour usage limit" in reason(answer)
    assert str(handoff_folder(paths, "a") / "handoff.md") in reason(answer)
    assert "continue" not in answer
    assert reports.read(paths, "a") == Report(
        refusing_until=stop_warnings.read(paths, "a").until,
        session=BASH["session_id"],
        permission_mode="bypassPermissions",
        refusals=1,
        hooks_fired=True,
    )


@pytest.mark.parametrize("mode", ["default", "plan", "new"])
def test_with_nobody_attached_it_is_bound_in_any_mode(paths, mode):
    assert reason(hook(paths, BASH | {"permission_mode": mode}))


@pytest.fixture
def attended(paths, monkeypatch):
    """The answer to a call, with someone at the terminal."""
    monkeypatch.setattr(Terminal, "has_client", lambda _: True)

    def answer(payload, event="PreToolUse", one_shot=False):
        return hooks.answer(event, Call(paths=paths, name="a", payload=payload, one_shot=one_shot))

    return answer


def test_someone_who_is_attached_supervises_it_unless_it_asks_nobody_or_pays(paths, attended):
    assert [attended(BASH), attended(BASH | {"permission_mode": "new"})] == [None, None]
    assert reason(attended(AUTONOMOUS)) and reason(attended(BASH, one_shot=True))
    stop_warnings.publish(paths, {"a": replace(WARNING, percent=101, paid=True)})
    assert reason(attended(BASH))


SILENT = {
    "a command that names no agent": (AUTONOMOUS, {"HARNESSGEN_AGENT": ""}),
    "a session that is no harness": (AUTONOMOUS, {"HARNESSGEN_HARNESS": ""}),
    "the wind-down, which is not granted either": (AUTONOMOUS | {"tool_input": {"command": "git status"}}, {}),
    "a report by our own path": (AUTONOMOUS | {"tool_input": {"command": f"'{EXECUTABLE}' list"}}, {}),
    "a payload that is cut short": (json.dumps(AUTONOMOUS)[:-9], {}),
}


@pytest.mark.parametrize(("payload", "variables"), SILENT.values(), ids=list(SILENT))
def test_the_gate_is_silent_for(paths, payload, variables):
    assert hook(paths, payload, **variables) is None
    assert reports.read(paths, "a").refusals == 0


def block_the_folder(paths):
    folder = harness_folders.make(paths, "a")
    folder.rmdir()
    folder.symlink_to("elsewhere")


STANDING_DOWN = {
    "only another harness has a stop warning": lambda paths: stop_warnings.publish(paths, {"b": WARNING}),
    "the stop warning is over": lambda paths: stop_warnings.publish(
        paths, {"a": replace(WARNING, until=datetime.now(UTC))}
    ),
    "the marker is damaged": lambda paths: stop_warnings.marker(paths, "a").write_text('{"window": 1}'),
    "nothing can be reported": block_the_folder,
}


@pytest.mark.parametrize("arrange", STANDING_DOWN.values(), ids=list(STANDING_DOWN))
def test_the_gate_fails_open_when(paths, arrange):
    arrange(paths)
    assert hook(paths, AUTONOMOUS) is None


def test_a_note_passes_but_not_through_a_link_that_leads_out(paths, tmp_path):
    folder = handoff_folder(paths, "a")
    folder.mkdir(parents=True)
    (folder / "out").symlink_to(tmp_path)
    write = AUTONOMOUS | {"tool_name": "Write", "cwd": str(folder)}
    assert hook(paths, write | {"tool_input": {"file_path": "handoff.md"}}) is None
    assert reason(hook(paths, write | {"tool_input": {"file_path": str(folder / "out/x")}}))


def test_the_last_refusal_also_ends_the_turn(paths):
    for _ in range(MOST_REFUSALS - 2):
        reports.count_refusal(paths, "a", WARNING.until, subagent=False)
    assert "continue" not in hook(paths, AUTONOMOUS)
    last = hook(paths, AUTONOMOUS)
    assert reason(last) and last["continue"] is False


def test_a_subagent_is_bound_by_its_parents_mode(paths, attended):
    assert attended(SUBAGENTS_BASH | {"permission_mode": "bypassPermissions"}) is None
    attended(AUTONOMOUS, event="UserPromptSubmit")
    assert "Call no more tools" in reason(attended(SUBAGENTS_BASH))
    assert reports.read(paths, "a").permission_mode == "bypassPermissions"


def test_the_figures_of_a_turn_that_began_before_an_upgrade_still_arrive(paths):
    assert hook(paths, (SAMPLES / "statusline-near-limit.json").read_text(), event="StatusLine") is None
    status_line.collect(paths, "a")
    assert [reading.percent for reading in reports.read(paths, "a").readings] == [97.4, 10]
