"""A project's own harness.toml: up, ps and down."""

import json

import pytest
from tables import OFFICE, harness


def in_app(host, command, status=0):
    return host.sh(f"cd app/src && harnessgen {command}", status=status)


@pytest.mark.both_suites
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
    host.reload(harness("own"))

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
