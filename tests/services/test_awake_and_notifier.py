"""What keep-awake and notify_command do without a host."""

import asyncio
import fcntl
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.files import stamp
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.loop.tick import Ticker
from harnessgen.controller.model.awake_reasons import AwakeReason
from harnessgen.controller.model.notices import Notice
from harnessgen.controller.services import notify_channels
from harnessgen.controller.services.awake_holder import Holder
from harnessgen.controller.store import awake_file, catalog, spool
from harnessgen.controller.systemd.bus import CallFailed
from harnessgen.controller.systemd.logind import lock_status

WAITS = [AwakeReason("a", datetime(2027, 1, 4, tzinfo=UTC), "waiting", True), AwakeReason("b", None, "working", False)]


@pytest.fixture
def paths(tmp_path):
    (tmp_path / "run").mkdir()
    return Paths(config=tmp_path / "config", state=tmp_path, data=tmp_path, units=tmp_path, runtime=tmp_path / "run")


class Jobs(list):
    async def queue(self, *job):
        self.append(job)


def test_only_a_change_of_waits_is_written_or_reaches_the_bus(paths):
    jobs = Jobs()

    def reconcile(waits):
        asyncio.run(Ticker(paths, jobs).keep_awake(waits))
        return stamp(catalog.AWAKE_REASONS.path(paths))

    assert reconcile([]) is None
    written = reconcile(WAITS)
    assert awake_file.read(paths) == tuple(WAITS)
    assert reconcile(WAITS[::-1]) == written
    assert reconcile(WAITS[:1]) != written
    assert jobs == []
    assert reconcile([]) is reconcile([]) is None
    assert jobs == [("StopUnit", "harnessgen-awake.service")]


@pytest.mark.parametrize("damage", ["", "7", '{"a": 1}', '[{"harness": 1}]'])
def test_a_damaged_file_of_waits_is_written_again(paths, damage):
    catalog.AWAKE_REASONS.path(paths).write_text(damage)
    awake_file.write(paths, WAITS)
    assert awake_file.read(paths) == tuple(WAITS)


def test_with_no_system_bus_the_status_says_so_even_inside_an_event_loop(tmp_path, monkeypatch):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/none")

    async def command():
        return lock_status()

    status = asyncio.run(command())
    assert not status.blocks_sleep and "logind" in status.problem


def test_a_file_in_the_place_of_the_spool_loses_no_notification(paths):
    catalog.NOTIFICATION.parent(paths).write_text("in the way")
    spool.add(paths, Notice("failed", "a", "It failed.", notify=True))
    assert len(spool.waiting(paths)) == 1


def test_a_notifier_that_hangs_is_ended_with_its_children(paths, tmp_path):
    lock = tmp_path / "lock"
    with pytest.raises(Refusal, match="did not finish"):
        asyncio.run(notify_channels.run_notifier(paths, ("flock", str(lock), "sleep", "infinity"), "{}", 0.5))
    with lock.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)


@pytest.mark.parametrize(
    ("text", "mode", "problem"),
    [
        ("#!/bin/sh\nkill -9 $$", 0o700, "died of signal 9"),
        ("#!/no/such/interpreter", 0o700, "cannot be run"),
        ("#!/bin/sh", 0o600, "not executable"),
    ],
)
def test_a_broken_notifier_is_explained(paths, tmp_path, text, mode, problem):
    program = tmp_path / "notifier"
    program.write_text(text)
    program.chmod(mode)
    with pytest.raises(Refusal, match=problem):
        asyncio.run(notify_channels.run_notifier(paths, (str(program),), "{}", 15))


def test_a_refused_lock_is_told_once_for_a_wait_however_often_the_holder_starts(paths, journalled, monkeypatch):
    reasons, refused = [SimpleNamespace(harness="a")], {"sleep": CallFailed("Inhibit", "AccessDenied", "no")}
    monkeypatch.setattr(awake_file, "read", lambda paths: reasons)
    for waits in (1, 2):
        for _ in range(2):
            Holder(paths)._warn(reasons, refused)
        assert [entry["HARNESS_EVENT"] for entry in journalled] == ["keep-awake-refused"] * waits
        awake_file.forget(paths)
