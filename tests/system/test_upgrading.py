"""An upgrade from the first release, under running agents."""

import tomllib

import artifacts
import packages
import pytest
from real_agents import script
from tables import harness, table

VENV = "/opt/upgraded"
VERSION = tomllib.loads((artifacts.ROOT / "pyproject.toml").read_text())["project"]["version"]


def pytest_generate_tests(metafunc):
    metafunc.parametrize("kind", ["deb", "wheel"] if metafunc.config.getoption("--long") else ["deb"])


@pytest.fixture
def binds(kind, suite, run_folder, source, wheel):
    released = artifacts.once(run_folder / "first-source", artifacts.copy_first_release)
    if kind == "deb":
        old = artifacts.once(run_folder / "first-deb", lambda folder: packages.build(released, folder, "deb"))
        new = packages.this_release(run_folder, source).deb
        needs = packages.dependencies(suite, new)
    else:
        old = artifacts.once(run_folder / "first-wheel", lambda folder: artifacts.build_wheel(released, folder))
        new, needs = wheel, artifacts.wheelhouse(suite)
    return [f"{old}:/mnt/old", f"{new.parent}:/mnt/new", f"{needs}:/mnt/needs"]


def install_deb(host, folder):
    host.root("rm", "-f", "/usr/local/bin/harnessgen", "/etc/apt/sources.list")
    command = f"{packages.APT} install {folder}/*.deb /mnt/needs/*.deb"
    assert "warning" not in host.root("sh", "-c", command, env=packages.ROOT_PATH).output


def install_wheel(host, folder):
    host.root("python3", "-m", "venv", "--without-pip", VENV)
    command = f"{VENV}/bin/python $(ls /mnt/needs/pip-*.whl | tail -1)/pip install --compile {folder}/*.whl"
    host.root("sh", "-c", command, env=artifacts.OFFLINE | {"PIP_FIND_LINKS": "/mnt/needs"})
    host.root("ln", "-sf", f"{VENV}/bin/harnessgen", "/usr/local/bin/harnessgen")


def test_an_upgrade_restarts_no_agent_and_loses_sight_of_none(agent_host, kind):
    host, install = agent_host, install_deb if kind == "deb" else install_wheel
    claude, jobs, codex = host.account("claude-code"), host.account("claude-code", "jobs"), host.account("codex")
    install(host, "/mnt/old")
    assert host.cli("--version").stdout.split()[-1] == "0.1.0"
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

    install(host, "/mnt/new")
    assert host.cli("--version").stdout.split()[-1] == VERSION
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
