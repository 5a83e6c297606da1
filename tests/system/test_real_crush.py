"""Crush's conversation is reopened only by a version that can."""

from host import HOME
from real_agents import script

# Stands in for the option of later releases, and leaves the rest to the installed one.
LATER_CRUSH = """\
#!/bin/sh
case $1 in
--help) echo '  -s --session  Continue a previous session by ID'; exit ;;
--session=*) echo "${1#*=}" >~/reopened; shift ;;
esac
exec /usr/local/bin/crush "$@"
"""


def test_crush_is_asked_whether_it_can_reopen_a_conversation(agent_host):
    host, crush = agent_host, agent_host.account("crush")
    host.write("later/crush", LATER_CRUSH, executable=True)
    host.install(crush.harness("pinned"), crush.harness("later", cmd=f"{HOME}/later/crush"))
    shown = {}
    for name in ("pinned", "later"):
        host.wait_up(name)
        terminal = host.type_prompt(name, f"{name} {script({})}", ready="ctrl+p")
        crush.wait_calls(1, name)
        shown[name] = host.wait_state(name, "running", activity="idle")["session"]
        terminal.close()
        host.cli("restart", name)
    host.wait_for(lambda: host.read("reopened").strip() == shown["later"])
    host.wait_state("pinned", "running", activity="idle", restart_count=0)
    assert host.events("pinned", "fresh-start") == []

    # Nothing can send it a prompt, so its user is told at the first failure.
    crush.update(fail={"status": 500})
    host.type_prompt("pinned", "doomed", ready="ctrl+p").close()
    host.wait_event("pinned", "turn-cut")
    attention = host.describe("pinned")["attention"]
    assert "500" in attention["detail"] and "retry_at" not in attention
