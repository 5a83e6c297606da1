"""The real Codex: its wind-down, its goals, its sandbox, and what a restart makes of its conversation."""

import base64
import hashlib
import json
import shlex
import time
from datetime import UTC, datetime

import pytest
from host import HOME, STATE_FOLDER
from real_agents import script
from tables import table
from user_terminal import Terminal

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.model.program_config import Place

READY = "Ask Codex"
NEARLY_SPENT = {"used": 98, "resets_in": 3600}
REPOSITORY = """
git config --global user.name dev; git config --global user.email dev@example.org
git init -q {0} && git -C {0} commit -q --allow-empty -m First
"""


def trusted_hook(source, command):
    """A user's own PreToolUse hook, as two lines of TOML."""
    handler = {"async": False, "command": command, "timeout": 9, "type": "command"}
    identity = json.dumps({"event_name": "pre_tool_use", "hooks": [handler]}, separators=(",", ":"))
    return (
        f'hooks.PreToolUse=[{{hooks=[{{type="command",command="{command}",timeout=9}}]}}]',
        f'hooks.state={{"{source}:pre_tool_use:0:0"='
        f'{{trusted_hash="sha256:{hashlib.sha256(identity.encode()).hexdigest()}"}}}}',
    )


def prepend(host, file, *lines):
    host.write(file, "\n".join([*lines, host.read(file)]))


def subjects(host, folder):
    return host.run("git", "-C", folder, "log", "--format=%s").stdout.splitlines()


def awaited(host, name):
    return host.describe(name).get("attention", {}).get("detail", "")


def send(terminal, words):
    terminal.press("-l", f"\x1b[200~{words}\x1b[201~")
    terminal.wait_text(words[-20:])
    terminal.press("Enter")


@pytest.mark.core
def test_past_the_threshold_codex_saves_its_work_and_goes_on_after_the_pause(agent_host):
    host, codex = agent_host, agent_host.account("codex")
    host.sh(REPOSITORY.format("work/terminal") + REPOSITORY.format("main") + "git -C main worktree add -q ../work/job")

    def task(name, *steps):
        # The first answer brings the reading, and its call is one that passes.
        return script({**codex.shell("git status"), "until": "spent"}, *steps) + f" task of {name}."

    def saving(name):
        patch = f"*** Begin Patch\n*** Add File: {STATE_FOLDER}/handoff/{name}/handoff.md\n+next: tests\n*** End Patch"
        note = {"code": f"await tools.apply_patch({json.dumps(patch)})"}
        commit = codex.shell("git add -- draft && git commit -m 'Save work' -- draft")
        host.write(f"work/{name}/draft", "")
        return task(name, too_late, note, commit, {"text": "saved"})

    too_late = {**codex.shell("touch too-late"), "until": "paused"}
    flag_hook = [
        word for line in trusted_hook("/<session-flags>/config.toml", "touch ~/flag-hook") for word in ("-c", line)
    ]
    keys = {
        "terminal": {"first_prompt": saving("terminal"), "allow_commits": True, "args": flag_hook},
        "job": {"prompt": saving("job"), "allow_commits": True, "auto_accept": True},
        "stubborn": {"first_prompt": task("stubborn", *[too_late] * 20)},
        "stubborn-job": {"prompt": task("stubborn-job", *[too_late] * 20), "auto_accept": True},
    }
    tables = [codex.harness(name, resume_prompt=f"resume {name}. {script({})}", **keys[name]) for name in keys]
    tables += [
        codex.harness("watched", first_prompt=task("watched", too_late, {})),
        codex.harness("hookless", first_prompt="hello", args=["--disable", "hooks"]),
    ]
    prepend(host, ".codex/config.toml", *trusted_hook(f"{HOME}/.codex/config.toml", "touch ~/file-hook"))
    settings = host.read(".codex/config.toml")
    host.install(table("limits", mode="pause"), *tables)
    codex.wait_calls(6)
    Terminal(host, "harnessgen attach watched").wait_text("task of watched")
    assert [found for found in host.findings() if found[0].startswith("hooks-")] == [("hooks-disabled", "hookless")]

    codex.update(five_hour=NEARLY_SPENT, spent=True)
    for name in keys:
        host.wait_event(name, "paused")
    codex.update(paused=True)
    sessions = {name: host.wait_state(name, "paused")["session"] for name in keys}
    for name in ("terminal", "job"):
        assert "Save your work and stop" in codex.calls(f"task of {name}.")[2]["last"]
        assert host.read(f"{STATE_FOLDER}/handoff/{name}/handoff.md") == "next: tests\n"
        assert subjects(host, f"work/{name}") == ["Save work", "First"]
    for name in ("stubborn", "stubborn-job"):
        assert len(codex.calls(f"task of {name}.")) in (1 + 8, 1 + 9)  # one more may leave as it is stopped
    assert [name for name in (*keys, "watched") if host.exists(f"work/{name}/too-late")] == ["watched"]
    assert host.exists("flag-hook") and host.exists("file-hook")
    assert "trusted_hash" not in host.read(".codex/config.toml").replace(settings.splitlines()[1], "")

    host.cli("overnight", "resume", "terminal")
    for name in keys:
        host.wait_event(name, "resumed")
        assert len(codex.calls(f"resume {name}.")) == 1
        shown = host.describe(name)
        assert (shown["session"], shown["restart_count"]) == (sessions[name], 0)


@pytest.mark.long
def test_a_goal_goes_on_after_a_pause_or_an_error_or_its_user_is_told(agent_host):
    host = agent_host
    limits = {"near": "pause", "walled": "pause", "unpaused": "off", "failed": "off"}
    accounts = {name: host.account("codex", name) for name in limits}
    host.install(*(account.harness(name, limits={"mode": limits[name]}) for name, account in accounts.items()))
    for name, account in accounts.items():
        account.update(queue=[{"until": "spent"}, {"until": "paused"}])
        host.wait_up(name)
        terminal = host.type_prompt(name, "/goal Make the tests pass", ready=READY)
        account.wait_calls(1)
        terminal.close()
    failed = accounts.pop("failed")
    failed.update(fail={"status": 401}, spent=True)
    for name, account in accounts.items():
        account.update(five_hour=NEARLY_SPENT, wall=None if name == "near" else "five_hour", spent=True)
    host.wait_event("near", "paused")
    accounts["near"].update(paused=True)
    host.wait_for(lambda: "/goal resume" in awaited(host, "unpaused"))

    host.wait_event("failed", "signed-out")
    calls = len(failed.calls())
    failed.update(fail=None, queue=[{}, {}, {"until": "never"}])
    host.cli("restart", "failed")
    failed.wait_calls(calls + 3)

    for name, calls in (("near", 2), ("walled", 1)):
        host.wait_state(name, "paused")
        assert len(accounts[name].calls()) == calls
        accounts[name].update(five_hour=None, wall=None, queue=[{}, {}, {"until": "never"}])
        host.cli("overnight", "resume", name)
        assert "codex_internal_context" in accounts[name].wait_calls(calls + 3)[-1]["last"]


@pytest.mark.long
def test_a_restart_finds_the_conversation_wherever_it_has_gone_and_makes_nothing_twice(agent_host):
    host, codex = agent_host, agent_host.account("codex")
    host.sh(REPOSITORY.format("work/tree"))
    now = datetime.now(UTC).isoformat()
    host.write(".codex/version.json", json.dumps({"latest_version": "99.0.0", "last_checked_at": now}))
    task = "task of tree. " + script(codex.shell("echo kept >made"), {"text": "made it"})
    codex.trust(f"{HOME}/work/elsewhere")
    host.install(codex.harness("tree", args=["--worktree", task]), codex.harness("a", daily_tokens=10**6))
    codex.wait_calls(2, "task of tree")
    in_tree = host.wait_state("tree", "running", activity="idle")["session"]
    host.cli("restart", "tree")
    host.type_prompt("tree", "look " + script(codex.shell("cat made"), {}), ready="made it")
    looked = codex.wait_calls(2, "look ")[1]
    assert "kept" in looked["last"] and "".join(looked["said"]).count("task of tree") == 1
    assert host.describe("tree")["session"] == in_tree

    terminal = host.type_prompt("a", script({"text": "First"}), ready=READY)
    terminal.wait_text("• First")
    # Typed before the turn is over, it would join that turn, and could not be rewound.
    host.wait_state("a", "running", activity="idle", tokens_today=15)
    send(terminal, "again " + script({"text": "Second", "until": "go"}))
    codex.update(go=True)
    terminal.wait_text("• Second")
    session = host.wait_state("a", "running", activity="idle", tokens_today=30)["session"]
    codex.update(go=None)
    for key, shown in (("Escape", "esc again"), ("Escape", "rewind"), ("Enter", "Conversation reverted")):
        terminal.press(key)
        terminal.wait_text(shown)
    terminal.press("Enter")
    codex.wait_calls(2, "again ")
    host.wait_state("a", "running", activity="working", session=session)
    codex.update(go=True)
    host.wait_state("a", "running", activity="idle", session=session, tokens_today=45)

    send(terminal, "/side")
    terminal.wait_text("Ask a follow-up")
    send(terminal, "aside " + script({}))
    host.wait_state("a", "running", activity="idle", session=session, tokens_today=60)
    terminal.close()

    host.cli("stop", "a")
    (rollout,) = host.sh(f"ls .codex/sessions/*/*/*/*{session}_*").stdout.split()
    for file in (rollout, *host.sh(f"ls .codex/sessions/*/*/*/*{session}.jsonl").stdout.split()):
        host.run("sh", "-c", 'base64 -d >"$0.zst" && rm "$0"', file, input=as_zstd(host.read(file).encode()))
    host.cli("start", "a")
    terminal = host.type_prompt("a", "/cd ../elsewhere", ready="• Second")
    terminal.wait_text("Working directory changed")
    send(terminal, "moved " + script({"text": "Third"}))
    terminal.wait_text("• Third")
    host.wait_state("a", "running", activity="idle")
    host.cli("restart", "a")
    host.type_prompt("a", "where " + script(codex.shell("touch here"), {}), ready="• Third")
    host.wait_for(lambda: host.exists("work/elsewhere/here"))


def as_zstd(data):
    """In base64. The format allows blocks that are not compressed, and the host has no zstd."""
    blocks = [data[start : start + 2**16] for start in range(0, len(data), 2**16)]
    heads = [(len(block) << 3 | (block is blocks[-1])).to_bytes(3, "little") for block in blocks]
    return base64.b64encode(b"\x28\xb5\x2f\xfd\x00\x50" + b"".join(map(bytes.__add__, heads, blocks))).decode()


def test_its_sandbox_allows_what_the_keys_say_and_its_prompts_and_errors_are_understood(agent_host, tmp_path):
    host = agent_host
    codex, wide = host.account("codex"), host.account("codex", "wide")
    task = script(codex.shell("touch made && git add made && git commit -m Made"), {})
    outside = {"tool": "exec_command", "input": {"cmd": "touch ~/out", "sandbox_permissions": "require_escalated"}}
    for name in ("boxed", "allowed", "wide"):
        host.sh(REPOSITORY.format(f"work/{name}"))
    tables = [
        codex.harness("boxed", prompt=task, auto_accept=True),
        codex.harness("allowed", prompt=task, auto_accept=True, allow_commits=True),
        wide.harness("wide", prompt=task, auto_accept=True, allow_commits=False),
        codex.harness("asking", first_prompt=script(outside)),
        codex.harness("untrusted", args=["-c", trusted_hook("", "true")[0]]),
    ]
    prepend(host, f"{wide.folder}/config.toml", 'sandbox_mode = "danger-full-access"')
    host.install(*tables)
    assert host.cli("check").output.count("allow_commits") == 1
    for name, commits in {"boxed": 1, "allowed": 2, "wide": 2}.items():
        host.wait_state(name, "stopped", last_outcome="success")
        assert len(subjects(host, f"work/{name}")) == commits
    host.wait_for(lambda: awaited(host, "asking") == "exec_command: touch ~/out")
    host.wait_for(lambda: "Hooks need review" in awaited(host, "untrusted"))

    def usage_after(step):
        at_once = " ".join(f"-c model_providers.mock.{kind}_max_retries=0" for kind in ("request", "stream"))
        command = f"set -a; . {codex.env_file}; cd work/boxed; codex exec --json {at_once} {shlex.quote(script(step))}"
        thread = json.loads(host.sh(command, status=1).stdout.splitlines()[0])["thread_id"]
        rollout = host.sh(f"ls .codex/sessions/*/*/*/*{thread}.jsonl").stdout.strip()
        (tmp_path / rollout).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / rollout).write_text(host.read(rollout))
        return AGENTS["codex"].session_usage(Place(workdir=tmp_path, home=tmp_path), thread)

    for status, kind in {400: "rejected", 401: "signed-out", 429: "passing", 500: "passing", 529: "passing"}.items():
        assert usage_after({"status": status}).failure.kind == kind
    unpaid = usage_after({"status": 429, "error": {"type": "insufficient_quota", "code": "insufficient_quota"}})
    assert (unpaid.failure.kind, unpaid.readings) == ("signed-out", ())

    reset = int(time.time()) + 3600
    figures = {
        "primary-used-percent": 101,
        "primary-window-minutes": 300,
        "primary-reset-at": reset,
        "limit-name": "Big",
    }
    headers = {"x-codex-active-limit": "codex_big", **{f"x-codex-big-{key}": value for key, value in figures.items()}}
    walled = usage_after({"status": 429, "error": {"type": "usage_limit_reached"}, "headers": headers})
    (reading,) = walled.readings
    assert (reading.model, reading.rejected, reading.resets_at.timestamp(), walled.failure) == (
        "Big",
        True,
        reset,
        None,
    )
