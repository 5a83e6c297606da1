import pytest
from agent_fixtures import ONE, THREE, TWO, append, sample

from harnessgen.controller.agents.claude import reopening
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.program_config import Place

CLAUDE = AGENTS["claude-code"]
TURN = sample("claude/transcript-tui-turn.jsonl")


def command_line(home, args, session):
    place = Place(workdir=home, home=home, args=tuple(args.split()))
    return " ".join(CLAUDE.without_repeats(CLAUDE.terminal_args(place.args, session=session), place))


def in_worktree(folder):
    return {"type": "worktree-state", "worktreeSession": folder and {"worktreePath": str(folder)}}


@pytest.fixture
def worktree(tmp_path):
    """ONE is a conversation in it, TWO is one outside it, and THREE does not exist."""
    folder = tmp_path / ".claude/worktrees/fox"
    folder.mkdir(parents=True)
    append(tmp_path / f".claude/projects/p/{ONE}.jsonl", [in_worktree(folder), *TURN])
    append(tmp_path / f".claude/projects/p/{TWO}.jsonl", TURN)
    return folder


CASES = {
    "a first start": ("-w --fork-session --file a:b", None, "-w --fork-session --file a:b"),
    "a worktree": ("--worktree -d", ONE, f"--resume {ONE} -d"),
    "a named one": ("-w fox --model x", ONE, f"--resume {ONE} --model x"),
    "a joined name": ("-wfox --worktree=fox", ONE, f"--resume {ONE}"),
    "a name that was changed": ("-w owl", ONE, f"--resume {ONE} -w owl"),
    "a worktree asked for later": ("-w", TWO, f"--resume {TWO} -w"),
    "the user's own resume": (f"-r {ONE} -w", None, f"-r {ONE}"),
    "copies": ("--fork-session --file a:b c:d -d", TWO, f"--resume {TWO} -d"),
    "the user's own fork": (f"-r {TWO} --fork-session", None, f"-r {TWO} --fork-session"),
    "a new id": (f"--session-id {THREE} -w", None, f"--session-id {THREE} -w"),
    "an id that exists": (f"--session-id={ONE} -w", None, f"--resume {ONE}"),
    "a fork with an id": (f"-r {TWO} --fork-session --session-id {ONE}", None, f"--resume {ONE}"),
    "another tmux": ("-w --tmux=classic --tmux", None, "-w"),
    "a prompt": ("-- -w", ONE, f"--resume {ONE} -- -w"),
}


@pytest.mark.parametrize(("args", "session", "expected"), CASES.values(), ids=list(CASES))
def test_a_command_line(tmp_path, worktree, args, session, expected):
    assert command_line(tmp_path, args, session) == expected


def test_a_worktree_that_was_removed_is_made_again(tmp_path, worktree):
    worktree.rmdir()
    assert command_line(tmp_path, "-w", ONE) == f"--resume {ONE} -w"


def test_a_worktree_is_known_by_its_folder_until_it_is_left(tmp_path, worktree):
    transcript = append(tmp_path / f".claude/projects/p/{TWO}.jsonl", [TURN[0] | {"cwd": f"{worktree}/src"}])
    assert command_line(tmp_path, "-w", TWO) == f"--resume {TWO}"
    append(transcript, [in_worktree(None)])
    assert command_line(tmp_path, "-w", TWO) == f"--resume {TWO} -w"


@pytest.mark.parametrize(("args", "off"), [((), True), (("agents",), False)])
def test_the_agent_view_is_off_unless_it_is_the_harness(args, off):
    variables = CLAUDE.default_environment(Harness(name="a", args=args))
    assert ("CLAUDE_CODE_DISABLE_AGENT_VIEW" in variables) is off
    assert int(variables["CLAUDE_CODE_RESUME_THRESHOLD_MINUTES"]) > 365 * 24 * 60


PLANS = {"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "EnterPlanMode"}]}}
SKIPS = "--dangerously-skip-permissions"
MODES = {
    "it never planned": ("", ["auto"], None),
    "it began to plan": ("", ["auto", PLANS], "auto"),
    "it was prompted in plan mode": ("", ["acceptEdits", PLANS, "plan"], "acceptEdits"),
    "it has gone on since": ("", ["auto", PLANS, "default"], None),
    "its args name a mode": ("--permission-mode plan", ["auto", PLANS], None),
    "it skips permissions": (SKIPS, ["bypassPermissions", PLANS], "bypassPermissions"),
    "it no longer may": ("", ["bypassPermissions", PLANS], "manual"),
    "an unknown mode": ("", ["new", PLANS], "manual"),
}


@pytest.mark.parametrize(("args", "history", "mode"), MODES.values(), ids=list(MODES))
def test_a_conversation_that_was_planning_reopens_in_the_mode_that_it_had_before(tmp_path, args, history, mode):
    prompts = [each if each is PLANS else {"type": "user", "permissionMode": each} for each in history]
    append(tmp_path / f".claude/projects/p/{ONE}.jsonl", prompts)
    place, line = Place(workdir=tmp_path, home=tmp_path, args=tuple(args.split())), ["--resume", ONE, *args.split()]
    assert reopening.out_of_plan_mode(line, place) == [f"--permission-mode={mode}"] * bool(mode) + line
