"""Claude Code stays in its unit, its conversation and its worktree, whatever is pressed or passed."""

import json

from host import HOME, STATE_FOLDER
from real_agents import hours_from_now, script
from tables import table

UNSUPERVISED = "--dangerously-skip-permissions"
OWN_ID = "11111111-1111-4111-8111-111111111111"
REPOSITORY = "git init -q && git -c user.name=dev -c user.email=dev@example.org commit -q --allow-empty -m start"


def send(terminal, text):
    terminal.press("-l", f"\x1b[200~{text}\x1b[201~")
    terminal.wait_text(text[-20:])
    terminal.press("Enter")


def test_no_key_or_argument_takes_it_past_a_hold_or_away_from_its_work(agent_host):
    host = agent_host
    claude = host.account("claude-code")
    where = script(claude.shell("pwd >>~/folders"))
    variables = script(claude.shell("env >~/variables"))
    keys = {"args": [UNSUPERVISED], "first_prompt": variables, "env_file": [claude.env_file, f"{HOME}/own"]}
    tables = [
        claude.harness("keys", **keys),
        claude.harness("tree", args=[UNSUPERVISED, "--worktree", "--tmux", "--fork-session"], first_prompt=where),
        claude.harness("named", args=[UNSUPERVISED, "--session-id", OWN_ID]),
    ]
    claude.trust(f"{HOME}/elsewhere")
    host.write("own", "CLAUDE_CODE_RESUME_TOKEN_THRESHOLD=5000000\n")
    host.sh(f"cd work/tree && {REPOSITORY}")
    host.run("tmux", "new-session", "-d", "sleep infinity")  # the user's own server, which --tmux would join
    managed = json.dumps({"statusLine": {"type": "command", "command": "echo from the company"}})
    host.root("sh", "-c", "mkdir /etc/claude-code && cat >/etc/claude-code/managed-settings.json", input=managed)
    host.install(table("limits", mode="pause"), *tables)

    claude.wait_calls(4)
    assert "CLAUDE_CODE_RESUME_TOKEN_THRESHOLD=5000000\n" in host.read("variables")
    assert "CLAUDE_CODE_RESUME_THRESHOLD_MINUTES=1000" in host.read("variables")
    assert "managed statusLine" in host.findings()["limit-readings-blocked", "keys"]["detail"]
    host.type_prompt("named", "remember me", ready="bypass permissions").close()
    claude.wait_calls(1, "remember me")

    first = host.wait_state("keys", "running", activity="idle")["session"]
    terminal = host.type_prompt("keys", "/branch", ready="from the company")
    terminal.wait_text("Branched")
    terminal.press("Left")
    send(terminal, script(claude.shell("touch ~/begun; sleep 777")))
    host.wait_for(lambda: host.exists("begun"))
    sessions = {"keys": host.wait_state("keys", "running", activity="working")["session"], "named": OWN_ID}
    sessions["tree"] = host.wait_state("tree", "running", activity="idle")["session"]
    assert sessions["keys"] != first

    host.cli("brake", "on")
    for name in sessions:
        host.wait_down(name)
    assert host.run("pgrep", "-u", "dev", "-af", "claude|sleep 777", status=None).stdout == ""
    host.cli("brake", "off")
    for name, session in sessions.items():
        host.wait_state(name, "running", activity="idle", session=session)

    host.type_prompt("tree", "again " + where, ready="bypass permissions").close()
    claude.wait_calls(2, "again")
    before, after = host.read("folders").splitlines()
    assert before == after and "/.claude/worktrees/" in after
    assert len(host.run("git", "-C", "work/tree", "worktree", "list").stdout.splitlines()) == 2

    terminal = host.type_prompt("keys", "/clear", ready="from the company")
    host.wait_for(lambda: host.describe("keys").get("session") not in (None, sessions["keys"]), "a new conversation")
    send(terminal, f"/cd {HOME}/elsewhere")
    terminal.wait_text("Moved to")
    send(terminal, "last " + script({"until": "closed"}))
    claude.wait_calls(1, "last ")
    host.reload(claude.harness("keys", **keys, operating_hours=hours_from_now(2, 3)))
    host.wait_state("keys", "closing", activity="working")
    claude.update(closed=True)
    host.wait_down("keys")
    assert len(host.journal("keys", HARNESS_CLOSE="turn-end")) == 1


def test_what_a_subagent_spends_is_seen_while_it_works(agent_host):
    host, claude = agent_host, agent_host.account("claude-code")
    uses = claude.shell("true") | {"until": "answer", "state": {"five_hour": {"used": 42, "resets_in": 3600}}}
    helper = {"description": "help", "prompt": script(uses, {"until": "go"}), "run_in_background": False}
    keys = {"args": [UNSUPERVISED], "first_prompt": script({"tool": "Agent", "input": helper}), "confine": True}
    claude.update(output_tokens=100_000)
    # With no limits and no budget, the status line has no timer.
    host.install(claude.harness("a", limits={"mode": "off"}, **keys))

    def total():
        lines = host.sh(f"cat {STATE_FOLDER}/figures/cost-a", status=None).stdout.split("\n")
        return json.loads(lines[-1])["value"] if lines[-1] else 0

    one_answer = host.wait_for(total)
    claude.update(answer=True)
    report = "cat $XDG_RUNTIME_DIR/harnessgen/harnesses/a/report.json"
    host.wait_for(lambda: '"percent": 42' in host.sh(report).stdout, "the subagent's reading")
    host.wait_for(lambda: round(total() / one_answer) == 2, "the subagent's dollars")
    assert host.describe("a")["activity"] == "working"
