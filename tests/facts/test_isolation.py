"""Trouble in one agent's files stays with that agent."""

import asyncio
import io
import os
import threading
from datetime import UTC

import pytest
from fake_systemd import FakeManager, record

from harnessgen.cli import entry
from harnessgen.controller.agents import hook_calls
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base import machine
from harnessgen.controller.config.hours_grammar import parse_hours
from harnessgen.controller.facts import isolation
from harnessgen.controller.loop.tick import Ticker
from harnessgen.controller.model.config import Harness, Limits
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.records import AccountUse, Record
from harnessgen.controller.model.state import State
from harnessgen.controller.model.turns import Launch
from harnessgen.controller.store import brake, faults, launch_notes, zone
from harnessgen.controller.store.state_file import StateFile

HOURS = parse_hours("09:00-13:00")
AGENT = Harness(name="agent", adapter="codex", enabled=True, operating_hours=HOURS, limits=Limits(mode="pause"))


@pytest.fixture(params=["raises", "hangs"])
def broken(request, monkeypatch):
    """Every read of Codex's files, until the event is set."""
    mended = threading.Event()

    def breaking(real):
        def read(*arguments):
            if request.param == "raises" and not mended.is_set():
                raise RecursionError("a made-up-secret")
            mended.wait()
            return real(*arguments)

        return read

    for method in ("observe", "session", "account_usage"):
        monkeypatch.setattr(AGENTS["codex"], method, breaking(getattr(AGENTS["codex"], method)))
    monkeypatch.setattr(isolation, "TIMEOUT", 0.4)
    yield mended
    mended.set()


@pytest.fixture
def manager(paths, set_clock):
    manager = FakeManager(paths, AGENT, Harness(name="other", enabled=True, operating_hours=HOURS))
    manager.phases = {"agent": Phase.RUNNING, "other": Phase.RUNNING}
    note = launch_notes.LaunchNote(
        invocation="", pid=os.getpid(), started_at=machine.now(), adapter="codex", workdir=str(paths.state)
    )
    launch_notes.write(paths, "agent", note)
    launched = Record(usage=AccountUse(account=str(paths.state)), launch=Launch(at=note.started_at, pid=note.pid))
    StateFile(paths).save(State(harnesses={"agent": launched}))
    return manager


def tick(manager):
    return asyncio.run(Ticker(manager.paths, manager).tick())


def test_the_others_close_on_time_and_its_own_turn_has_until_the_deadline(
    manager, broken, set_clock, journalled, paths
):
    for now, up in (("10:00", ["agent", "other"]), ("13:00", ["agent"]), ("13:14", ["agent"]), ("13:15", [])):
        set_clock(now)
        tick(manager)
        assert list(manager.phases) == up
    told = [entry for entry in journalled if entry["HARNESS_EVENT"] == "fault"]
    assert sorted(entry.get("HARNESS", "its account") for entry in told) == ["agent", "its account"]
    assert "made-up-secret" not in str(journalled) and record(paths, "agent").owes_resume


def test_the_brake_stops_it_at_once_and_the_fault_ends_with_its_cause(manager, broken, paths):
    brake.pull(paths)
    tick(manager)
    assert manager.phases == {} and faults.read_all(paths)
    broken.set()
    for thread in isolation._stuck.values():
        thread.join()
    tick(manager)
    assert faults.read_all(paths) == []


def test_reads_that_hang_keep_back_none_of_those_behind_them(monkeypatch):
    monkeypatch.setattr(isolation, "TIMEOUT", 0.8)
    mended = threading.Event()
    found = isolation.read_apart({"a": lambda: 1, "hung": mended.wait, "too": mended.wait, "b": lambda: 2})
    again = isolation.read_apart({"a": lambda: 3, "hung": lambda: 4})
    mended.set()
    assert (found.values, sorted(found.errors), again.values) == ({"a": 1, "b": 2}, ["hung", "too"], {"a": 3})


def test_a_hook_that_fails_lets_the_agent_go_on_and_is_logged_once(paths, journalled, monkeypatch, capsys):
    monkeypatch.setenv("HARNESSGEN_HARNESS", "night")
    monkeypatch.setenv("HARNESSGEN_AGENT", "claude-code")
    monkeypatch.setattr("harnessgen.controller.store.reports.add", lambda *_, **__: 1 / 0)
    for _ in range(3):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"{}")))
        assert hook_calls.main(paths, "PreToolUse", "night") == 0
    assert capsys.readouterr() == ("", "")
    assert ["ZeroDivisionError" in entry["MESSAGE"] for entry in journalled] == [True]
    assert faults.read_of_run(paths, "night").harness == "night"


def test_a_command_that_meets_a_fault_prints_one_line(paths, journalled, monkeypatch):
    monkeypatch.setattr("sys.argv", ["harnessgen", "list"])
    monkeypatch.setattr(entry, "_dispatch", lambda: 1 / 0)
    monkeypatch.setattr(entry.gc, "set_threshold", lambda _: None)
    with pytest.raises(SystemExit, match="^harnessgen: `harnessgen list` met an unexpected ZeroDivisionError[^\n]*$"):
        entry.main()
    assert "test_isolation.py:" in journalled[0]["MESSAGE"]


def test_a_machine_zone_that_is_junk_is_utc(paths, tmp_path, monkeypatch):
    monkeypatch.delenv("TZ", raising=False)
    monkeypatch.setattr(zone, "LOCALTIME", tmp_path / "localtime")
    zone.LOCALTIME.write_bytes(b"TZif2 junk")
    assert zone.local_zone(paths) is UTC and zone.is_machine_zone_damaged()
