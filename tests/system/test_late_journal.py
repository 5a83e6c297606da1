"""journald finds a line's unit by the writer's pid, and on a busy machine the writer may be gone by then."""

from contextlib import contextmanager

import pytest
from host import HOME
from tables import FOREVER, after, agent, harness

pytestmark = pytest.mark.both_suites


@contextmanager
def stalled_journal(host):
    host.root("systemctl", "kill", "--signal=STOP", "systemd-journald")
    try:
        yield
    finally:
        host.root("systemctl", "kill", "--signal=CONT", "systemd-journald")


def test_logs_shows_a_child_that_has_gone_and_no_namesake(host):
    host.install(harness("a", f"{after('go')}; seq -f child-%g 3; touch ~/done; {FOREVER}"))
    host.wait_up("a")
    namesake = ["--property=SyslogIdentifier=a", "--property=SyslogLevel=debug"]
    host.run("systemd-run", "--user", *namesake, "sh", "-c", f"echo stranger; {FOREVER}")
    host.wait_for(lambda: host.journal(MESSAGE="stranger"))
    with stalled_journal(host):
        host.write("go", "")
        host.wait_for(lambda: host.exists("done"))
    host.wait_for(lambda: host.journal(MESSAGE="child-3"))

    logs = host.cli("logs", "a").stdout
    assert all(text in logs for text in ("Started", "Launching", "child-1", "child-3"))
    assert "stranger" not in logs


def test_a_one_shots_last_words_stay_with_its_unit(host):
    host.write("claude", f"#!/bin/sh\n{after('go')}\necho half done\necho out of credit >&2\nexit 1\n", executable=True)
    host.install(agent("a", f"{HOME}/claude", prompt="work"))
    host.wait_up("a")
    with stalled_journal(host):
        host.write("go", "")
        host.wait_for(lambda: not host.pid("a"))
    host.wait_state("a", "failed")

    output = [entry["MESSAGE"] for entry in host.journal("a", SYSLOG_IDENTIFIER="a")]
    assert sorted(output) == ["half done", "out of credit"]
