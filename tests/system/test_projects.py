"""A project's own harness.toml: up, ps and down."""

import json

from tables import OFFICE, after, agent, harness


def in_app(host, command, status=0):
    return host.sh(f"cd app/src && harnessgen {command}", status=status)


def test_a_project_runs_from_a_stored_copy_until_it_is_taken_down(host):
    host.install(harness("own"))
    host.run("mkdir", "-p", "app/src")
    assert "no project" in in_app(host, "up", status=1).stderr
    host.write("app/harness.toml", harness("web", enabled=None) + harness("idle", enabled=False))
    assert "app/web is running" in in_app(host, "up").stdout
    pid = host.pid("app-web")
    assert host.run("readlink", f"/proc/{pid}/cwd").stdout == "/home/dev/app\n"
    assert [row["name"] for row in json.loads(in_app(host, "ps --json").stdout)] == ["app/web", "app/idle"]
    assert "operator" not in host.cli("logs", "app/web").stdout

    host.write("app/harness.toml", harness("web", operating_hours=OFFICE))
    assert "operating_hours" in in_app(host, "up", status=1).stderr
    host.reload(harness("own"), harness("other", enabled=False))
    host.wait_state("app/web", "running", pid=pid)
    host.write_config(harness("own"), harness("app-web"))
    assert "share one unit" in host.cli("reload", status=1).stderr
    assert "could not be applied" in host.cli("list").stderr
    host.reload(harness("own"))
    assert "has no operating hours" in host.cli("hours", "app/web", status=1).stderr

    host.reboot()
    host.wait_starts("web", 2)
    host.systemctl("stop", "harness@app-web")
    host.wait_state("app/web", "stopped", enabled=False)
    host.write("app/harness.toml", harness("web"))
    in_app(host, "up")
    assert list(host.listing()) == ["own", "app/web"] and host.pid("app-web")

    host.run("rm", "app/harness.toml")
    assert "app is down" in in_app(host, "down").stdout
    assert list(host.listing()) == ["own"] and host.is_down("app-web")
    assert host.property("app-web", "LoadState") == "not-found"
    in_app(host, "down", status=1)


def test_a_one_shot_is_paid_for_once_through_a_second_up_and_an_exit_that_cannot_be_recorded(host):
    host.install()
    host.write("task", f"#!/bin/sh\necho >>~/task.starts; {after('go')}\n", executable=True)
    host.run("mkdir", "-p", "app/src")
    host.write("app/harness.toml", agent("task", "~/task", prompt="work"))
    in_app(host, "up")
    host.wait_starts("task", 1)
    host.sh(f"setsid -f flock $XDG_RUNTIME_DIR/harnessgen/lock sh -c 'touch go; {after('unlock')}' &>/dev/null")
    host.wait_event("app-task", "state-unsaved")
    host.write("unlock", "")
    host.wait_state("app/task", "stopped")
    in_app(host, "up")
    assert host.starts("task") == 1
