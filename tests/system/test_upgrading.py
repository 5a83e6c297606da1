"""An upgrade from the first release, under running agents."""

import subprocess
import tempfile
from pathlib import Path

import artifacts
import pytest
from real_agents import script
from tables import harness, table

FIRST_RELEASE = "3384040"
VENV = "/opt/upgraded"


@pytest.fixture
def binds(run_folder, wheel):
    def build(folder):
        with tempfile.TemporaryDirectory() as source:
            archive = subprocess.check_output(["git", "-C", artifacts.ROOT, "archive", FIRST_RELEASE])
            subprocess.run(["tar", "-xC", source], input=archive, check=True)
            artifacts.build_wheel(Path(source), folder)

    released = artifacts.once(run_folder / "first-release", build)
    return [f"{released}:/mnt/old", f"{wheel.parent}:/mnt/new", f"{artifacts.wheelhouse()}:{artifacts.WHEELHOUSE}"]


def pip_install(host, folder, *options):
    pip = f"{artifacts.WHEELHOUSE}/{max(artifacts.wheelhouse().glob('pip-*.whl')).name}/pip"
    command = f"{VENV}/bin/python {pip} install --compile {' '.join(options)} {folder}/*.whl"
    host.root("sh", "-c", command, env=artifacts.OFFLINE)


def test_an_upgrade_restarts_no_agent_and_loses_sight_of_none(agent_host):
    host = agent_host
    claude, jobs, codex = host.account("claude-code"), host.account("claude-code", "jobs"), host.account("codex")
    host.root("python3", "-m", "venv", "--without-pip", VENV)
    pip_install(host, "/mnt/old")
    host.root("ln", "-sf", f"{VENV}/bin/harnessgen", "/usr/local/bin/harnessgen")
    winds_down = script({**claude.shell("ls"), "until": "spent"}, {**claude.shell("touch late"), "until": "paused"}, {})
    host.install(
        table("limits", mode="pause"),
        claude.harness("claude", args=["--dangerously-skip-permissions"], first_prompt=winds_down),
        codex.harness("codex", first_prompt=script({"until": "never"}), resume_prompt="carry on " + script({})),
        jobs.harness("job", prompt=script({"text": "job done", "until": "go"})),
        harness("plain"),
        harness("stopped"),
    )
    host.cli("stop", "stopped")
    for name, account in (("claude", claude), ("codex", codex), ("job", jobs)):
        account.wait_calls(1)
        host.wait_for(lambda name=name: "session" in host.describe(name))
    host.cli("tick")
    before, controller = host.listing(), host.pid("harnessgen.service")

    pip_install(host, "/mnt/new", "--force-reinstall", "--no-deps")
    host.wait_up("harnessgen.service", other_than=controller)
    host.wait_for(lambda: host.property("claude", "IgnoreOnIsolate") == "yes", "the new units")

    after = host.listing()  # which may have more fields
    assert {name: {key: row.get(key) for key in before[name]} for name, row in after.items()} == before
    assert [row["activity"] for row in before.values() if "activity" in row] == ["working"] * 3

    # The old relay still reports, the old hook commands still wind an agent down, and an old run's turn is resumed.
    jobs.update(go=True)
    host.wait_state("job", "stopped", last_outcome="success")
    host.wait_for(lambda: "job done" in host.cli("logs", "job").stdout)
    host.run("kill", "-KILL", before["codex"]["pid"])
    codex.wait_calls(1, "carry on")
    claude.update(five_hour={"used": 98, "resets_in": 3600}, spent=True)
    host.wait_event("claude", "paused")
    claude.update(paused=True)
    assert host.wait_state("claude", "paused")["cut_turn"] == {"by": "pause", "resumes": True}
    assert not host.exists("work/claude/late") and not host.exists("/run/user/1000/harnessgen/claude-claude")
    assert (host.starts("plain"), host.describe("codex")["session"]) == (1, before["codex"]["session"])
