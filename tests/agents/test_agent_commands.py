import subprocess
import sys
from pathlib import Path

import pytest

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.model.config import Harness

NO_UPDATE = "--config=check_for_update_on_startup=false"
CODEX = ["--no-daemon", NO_UPDATE]
REOPENED = ["resume", "ID", *CODEX, "--config=tui.resume_cwd=session"]
RESIDENT = {
    "claude as given": ("claude-code", "--model x", None, None, ["--model", "x"]),
    "claude after a variadic flag": ("claude-code", "--add-dir a", None, "-x", ["--add-dir", "a", "--", "-x"]),
    "claude with a subcommand's name": ("claude-code", "", None, "doctor", ["--", "doctor "]),
    "claude resumed": ("claude-code", "-d", "ID", "go on", ["--resume", "ID", "-d", "--", "go on"]),
    "claude with its own dashes": ("claude-code", "--", None, "go on", ["--", "go on"]),
    "codex stays in the unit": ("codex", "", None, "resume", [*CODEX, "--", "resume"]),
    "codex is told once": ("codex", "-m x --no-daemon", None, None, [NO_UPDATE, "-m", "x", "--no-daemon"]),
    "codex resumed": ("codex", "-C a --search", "ID", "-x", [*REOPENED, "-C", "a", "--search", "--", "-x"]),
    "codex is sent nothing twice": ("codex", "task -i a b -mx --image=c", "ID", None, [*REOPENED, "-mx"]),
    "codex has its worktree": ("codex", "-C a --worktree -- task", "ID", None, REOPENED),
    "codex has its fork": ("codex", "-m x fork --last", "ID", None, [*REOPENED, "-m", "x"]),
    "codex resuming by itself": ("codex", "resume --last", None, "x", [*CODEX, "resume", "--last", "--", "x"]),
    "codex with two prompts": ("codex", "-m x one", None, "two", [*CODEX, "-m", "x", "--", "one\n\ntwo"]),
    "codex on a server": ("codex", "--remote unix://", None, None, [NO_UPDATE, "--remote", "unix://"]),
    "codex as a service": ("codex", "app-server", None, None, ["app-server"]),
    "crush takes no prompt": ("crush", "-y", "ID", "x", ["--session=ID", "-y"]),
}


@pytest.mark.parametrize(("agent", "args", "session", "prompt", "expected"), RESIDENT.values(), ids=list(RESIDENT))
def test_resident_args(agent, args, session, prompt, expected):
    assert AGENTS[agent].terminal_args(tuple(args.split()), session=session, prompt=prompt) == expected


@pytest.mark.parametrize(
    ("agent", "args", "chooses"),
    [
        *[("claude-code", args, True) for args in ("-c", "--continue", "-r ID", "--resume=ID", "--session-id ID")],
        *[("claude-code", args, False) for args in ("", "--chrome", "--remote-control", "-- --continue")],
        *[("codex", args, True) for args in ("resume --last", "-m x fork", "--search resume", "--cloud")],
        *[("codex", args, False) for args in ("", "fork ID", "-c a=b", "--profile resume", "-i a resume", "-- resume")],
        *[("crush", args, True) for args in ("--continue", "-C", "-s ID", "-yC", "--session=ID")],
        ("crush", "-c folder", False),
    ],
)
def test_chooses_session(agent, args, chooses):
    assert AGENTS[agent].chooses_session(args.split()) is chooses


EVERYTHING = Harness(
    name="a",
    model="m",
    auto_accept=True,
    max_turns=3,
    quiet=False,
    system_prompt_file=Path("/s"),
    mcp_config=Path("/m"),
    allowed_tools=("Read", "Edit"),
)
PLAIN = Harness(name="a")
ONE_SHOTS = [
    ("claude-code", PLAIN, None, "-p --verbose --output-format stream-json"),
    (
        "claude-code",
        EVERYTHING,
        "ID",
        "-p --verbose --output-format stream-json --dangerously-skip-permissions --resume=ID --model=m --max-turns=3"
        " --append-system-prompt-file=/s --mcp-config=/m --strict-mcp-config --allowedTools=Read --allowedTools=Edit",
    ),
    ("codex", PLAIN, None, "exec --json --skip-git-repo-check"),
    ("codex", EVERYTHING, "ID", "exec --json --skip-git-repo-check --sandbox=workspace-write --model=m resume ID"),
    ("crush", PLAIN, None, "run --quiet"),
    ("crush", EVERYTHING, "ID", "run --model=m --session=ID"),
]


@pytest.mark.parametrize(("agent", "harness", "session", "expected"), ONE_SHOTS)
def test_one_shot_args(agent, harness, session, expected):
    assert AGENTS[agent].one_shot_args(harness, "-x y", session=session) == [*expected.split(), "--", "-x y"]


def test_codex_is_not_sent_to_standard_input():
    assert AGENTS["codex"].one_shot_args(PLAIN, "-")[-1] == "- "


def test_only_keys_that_are_set_are_unsupported():
    claude_only = {"max_turns", "system_prompt_file", "mcp_config", "allowed_tools"}
    found = {name: set(agent.unsupported(EVERYTHING)) for name, agent in AGENTS.items()}
    assert found == {"claude-code": set(), "codex": claude_only, "crush": claude_only, "opencode": claude_only}
    assert not any(agent.unsupported(PLAIN) for agent in AGENTS.values())
    assert set(AGENTS["crush"].unsupported(Harness(name="a", first_prompt="x"))) == {"first_prompt"}


def test_the_launcher_pays_for_no_heavy_import():
    code = "import sys, harnessgen.controller.agents.registry; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sqlite3", "uuid", "subprocess"} & set(loaded)
