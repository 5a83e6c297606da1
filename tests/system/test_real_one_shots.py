"""One-shots of the real agents: their command lines, their logs and their budgets."""

import re

import pytest
from host import HOME
from real_agents import script

ADAPTERS = ("claude-code", "codex", "crush")


def test_each_agent_does_its_task_outside_git_and_leaves_a_readable_log(agent_host):
    host = agent_host
    accounts = {adapter: host.account(adapter) for adapter in ADAPTERS}
    host.write("style.md", "Be brief.\n")
    host.write("mcp.json", '{"mcpServers": {}}')
    options = {
        "claude-code": {
            "model": "claude-haiku-4-5",
            "max_turns": 5,
            "system_prompt_file": f"{HOME}/style.md",
            "mcp_config": f"{HOME}/mcp.json",
            "allowed_tools": ["Bash(touch *)", "Read"],
        },
        "codex": {"model": "gpt-5.5", "auto_accept": True},
        "crush": {"model": "m", "auto_accept": True},
    }
    tables = []
    for name, account in accounts.items():
        task = "--help me " + script(account.shell("touch made"), {"text": "first line\nall done"})
        host.write(f"{name}.md", "doomed " + script({"status": 400}))
        tables.append(account.harness(name, prompt=task, **options[name]))
        tables.append(account.harness(f"{name}-failing", prompt_file=f"{HOME}/{name}.md", auto_accept=True))
    host.install(*tables)

    for name, account in accounts.items():
        host.wait_state(name, "stopped", last_outcome="success", last_exit_code=0)
        assert host.exists(f"work/{name}/made")
        assert [call["model"] for call in account.calls("--help me")] == [options[name]["model"]] * 2
        logs = host.cli("logs", name).stdout
        assert re.search(r" first line\n.* all done\n", logs)
        assert '"type"' not in logs
        assert name == "crush" or re.search(r"> .*touch made", logs)

        host.wait_for(lambda name=name: host.describe(f"{name}-failing").get("last_outcome") == "failed")
        assert "mock error" in host.cli("logs", f"{name}-failing").stdout


@pytest.mark.long
def test_daily_tokens_closes_a_resident_agent_until_it_is_raised(agent_host):
    host = agent_host
    claude, codex = host.account("claude-code"), host.account("codex")
    accounts = {"claude": claude, "codex": codex}

    def config(budget):
        # The API charges 15 tokens for each answer.
        tasks = {name: script(account.shell("ls"), account.shell("pwd"), {}) for name, account in accounts.items()}
        return [
            claude.harness("claude", first_prompt=tasks["claude"], daily_tokens=budget),
            codex.harness("codex", first_prompt=tasks["codex"], daily_tokens=budget),
        ]

    host.install(*config(40))
    sessions = {}
    for name in accounts:
        sessions[name] = host.wait_state(name, "over-budget", tokens_today=45)["session"]
        assert "daily_tokens" in host.cli("start", name, status=1).output
    assert [len(claude.calls()), len(codex.calls())] == [3, 3]

    host.reload(*config(80))
    for name in ("claude", "codex"):
        host.wait_state(name, "running", activity="idle", session=sessions[name], tokens_today=45)
