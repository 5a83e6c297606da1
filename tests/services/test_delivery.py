"""From the spool to real hooks, by our notifier and by the backstop's."""

import asyncio
import json
import os
import shutil
import subprocess
import time
from datetime import timedelta
from importlib.resources import files
from types import SimpleNamespace

import pytest

from harnessgen.controller.base import machine
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.model.config import Config, Harness, Notify
from harnessgen.controller.model.facts import Applied
from harnessgen.controller.model.notices import Notice
from harnessgen.controller.model.records import Attention, Need, Record
from harnessgen.controller.model.state import State
from harnessgen.controller.rules import notifications
from harnessgen.controller.services import notifying
from harnessgen.controller.store import backstop, catalog, documents, last_good, spool
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.store.trouble import report_trouble
from harnessgen.controller.systemd import desktop, journal
from harnessgen.controller.views.doctor.notifications import failing

# It refuses whatever has a line of the file NAME.refuses in it.
HOOK = """line=$(cat); echo >>"$0.tries"
printf %s "$line" | grep -qsf "$0.refuses" && exit 7
printf '%s\\n' "$line" >>"$0"
"""


class Hook:
    def __init__(self, file):
        self.file, self.argv = file, ("sh", "-c", HOOK, str(file))

    def refuse(self, *words):
        self.file.with_suffix(".refuses").write_text("".join(f"{word}\n" for word in words))

    @property
    def tries(self):
        return len(documents.read_text(self.file.with_suffix(".tries")) or "")

    @property
    def lines(self):
        return [json.loads(line) for line in (documents.read_text(self.file) or "").split("\n")[:-1]]

    @property
    def told(self):
        return [line["message"].partition(": ")[2] for line in self.lines]


@pytest.fixture
def one(tmp_path):
    return Hook(tmp_path / "one")


@pytest.fixture
def other(tmp_path):
    return Hook(tmp_path / "other")


@pytest.fixture
def paths(tmp_path, monkeypatch, one, other):
    async def no_desktop(*_, **__):
        return False

    paths = Paths(
        config=tmp_path / "config", state=tmp_path / "state", data=tmp_path, units=tmp_path, runtime=tmp_path / "run"
    )
    paths.make_private_folders()
    config = Config({"a": Harness(name="a")}, notify_command=one.argv, notify=Notify(command=other.argv))
    last_good.write(paths, Applied(config=config))
    backstop.publish_hooks(paths, config)
    monkeypatch.setattr(journal, "send", lambda notice: None)
    monkeypatch.setattr(desktop, "show", no_desktop)
    monkeypatch.setattr(desktop, "SESSIONS", (tmp_path / "sessions",))
    monkeypatch.setattr(notifications, "SHORTEST_WAIT", 0.01)
    return paths


def add(paths, *messages, kind="turn-cut", harness="a", **fields):
    for message in messages:
        spool.add(paths, Notice(kind, harness, message, "a reason", fields=fields))


def deliver(paths, until=None):
    """Each call is a new process, as after a reboot. With no `until`, it has to end by itself."""

    async def run():
        notifier = notifying.Notifier(paths)
        async with asyncio.timeout(30):
            while notifier.look():
                await asyncio.gather(asyncio.sleep(0.005), *asyncio.all_tasks() - {asyncio.current_task()})
                if until and until():
                    return

    asyncio.run(run())


def findings(paths):
    return [each.detail for each in failing(paths, SimpleNamespace(facts=SimpleNamespace(zone=None)))]


def refuse_writes(monkeypatch, folder):
    """Root may write anywhere, so the refusal is planted."""
    replace_file = documents.replace_file

    def refusing(path, text, **options):
        if path.is_relative_to(folder) and text:
            raise OSError(28, "No space left on device")
        replace_file(path, text, **options)

    monkeypatch.setattr(documents, "replace_file", refusing)


def test_a_failing_hook_holds_up_no_other_and_gets_all_in_order_after_a_reboot(paths, one, other):
    one.refuse("message")
    add(paths, "1", "2", "3")
    deliver(paths, until=lambda: one.tries >= 3 and len(other.told) == 3)
    assert one.told == []
    assert findings(paths) == [f"notify_command fails: {shutil.which('sh')} exited with 7; 3 notifications wait for it"]

    shutil.rmtree(paths.runtime)
    one.refuse()
    add(paths, "4")
    deliver(paths)
    assert one.told == other.told == ["1", "2", "3", "4"]
    assert findings(paths) == [] and not any(any(folder.iterdir()) for folder in spool.folders(paths))


def test_the_order_outlasts_a_clock_that_is_set_back(paths, one, monkeypatch):
    add(paths, "1")
    monkeypatch.setattr(time, "time_ns", lambda: 5)
    add(paths, "2", "3")
    deliver(paths)
    assert one.told == ["1", "2", "3"]


@pytest.mark.parametrize("folder", ["state", "runtime"])
def test_with_either_folder_full_a_lasting_fault_is_told_once(paths, one, other, monkeypatch, folder):
    refuse_writes(monkeypatch, getattr(paths, folder))
    for message in ("It is full.", "It is full.", "It is still full.", "", "It is full again."):
        report_trouble(paths, "state-unsaved", message)
    deliver(paths)
    assert one.told == other.told == ["It is full.", "It is full again."]


def test_one_that_a_hook_always_refuses_keeps_no_later_one_back_and_is_kept(paths, one, monkeypatch):
    monkeypatch.setattr(notifications, "TRY_OTHERS_AFTER", 0.1)
    one.refuse("too long")
    add(paths, "too long", "too long too", "3", "4")
    deliver(paths, until=lambda: len(one.told) == 2)
    assert one.told == ["3", "4"] and "2 notifications wait" in findings(paths)[0]


def test_only_what_no_longer_matters_is_dropped(paths, one, monkeypatch):
    now = machine.now()
    waits = Attention(kind=Need.PERMISSION, detail="rm", since=now)
    StateFile(paths).save(State(harnesses={"a": Record(), "b": Record(attention=waits)}))
    add(paths, "answered", kind="ask", HARNESS_ASK="1")
    add(paths, "allowed", kind="needs-input")
    add(paths, "still waits", kind="needs-input", harness="b")
    add(paths, "old news", kind="failed")
    monkeypatch.setattr(machine, "now", lambda: now + timedelta(days=30))
    deliver(paths)
    assert one.told == ["still waits", "old news"]


def test_a_hook_that_fails_for_a_week_is_given_up_on(paths, one, monkeypatch):
    now = machine.now()
    one.refuse("message")
    add(paths, "1")
    monkeypatch.setattr(machine, "now", lambda: now + timedelta(days=6))
    deliver(paths, until=lambda: one.tries >= 2)
    assert spool.waiting(paths)
    monkeypatch.setattr(machine, "now", lambda: now + timedelta(days=8))
    deliver(paths)
    assert not spool.waiting(paths)


@pytest.mark.parametrize("harnesses", [{}, {"a": Harness(name="a", cmd="true")}])
def test_if_no_last_good_config_has_a_hook_that_of_the_refused_one_is_used(paths, one, harnesses):
    last_good.write(paths, Applied(config=Config(harnesses=harnesses)))
    paths.config.write_text(f"[daemon]\nnotify_command = {json.dumps(one.argv)}\ntypo = 1\n[harness.a]\ncmd = 1\n")
    add(paths, "refused", kind="config-refused")
    deliver(paths)
    assert one.told == ["refused"]


def test_with_no_hook_it_waits_for_a_login_but_only_where_there_is_a_desktop(paths, tmp_path):
    last_good.write(paths, Applied())
    (tmp_path / "sessions").mkdir()
    (session := tmp_path / "sessions/any.desktop").touch()
    add(paths, "1")
    deliver(paths, until=lambda: findings(paths))
    assert findings(paths) == ["the desktop fails: nobody is logged in to it; 1 notification waits for it"]
    session.unlink()
    deliver(paths)
    assert not spool.waiting(paths)


def test_a_notifier_that_never_runs_is_a_finding(paths, monkeypatch):
    now = machine.now()
    add(paths, "1")
    assert findings(paths) == []
    monkeypatch.setattr(machine, "now", lambda: now + timedelta(hours=1))
    assert "no notification has been delivered" in findings(paths)[0]


@pytest.mark.parametrize(("failing_for", "wait"), [(0, 2), (60, 30), (600, 300), (86_400, 300)])
def test_the_wait_grows_to_five_minutes(failing_for, wait):
    assert notifications.wait_after(failing_for) == wait


def by_the_backstop(paths, tmp_path):
    """With a busctl of its own, so that it finds no desktop."""
    (tmp_path / "bin").mkdir(exist_ok=True)
    (tmp_path / "bin/busctl").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bin/busctl").chmod(0o700)
    spool_folder, spare = spool.folders(paths)
    variables = {
        "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
        "HOME": tmp_path,
        "SPOOL": spool_folder,
        "SPARE": spare,
        "HOOKS": catalog.NOTIFY_HOOK.parent(paths),
        "PHONE": catalog.PHONE.path(paths),
        "NAMES": "paused:parked:parked state-damaged:intent_lost:",
        "RETRY_AFTER": "0",
    }
    script = files("harnessgen.templates").joinpath("backstop-notify.sh").read_text()
    assert subprocess.run(["sh", "-c", script], env=variables, capture_output=True, check=True).stderr == b""


def test_the_backstop_keeps_the_same_spool_and_reaches_both_hooks(paths, one, other, tmp_path):
    odd = 'é "quoted", "reason": $(touch ran) %s \\n'
    one.refuse("message")
    add(paths, odd, kind="paused")
    add(paths, "2", kind="state-damaged", harness=None)
    by_the_backstop(paths, tmp_path)
    assert (one.tries, one.told, other.told) == (1, [], [odd, "2"])
    assert [(each["event"], each["harness"], each["state"], each["cause"]) for each in other.lines] == [
        ("parked", "a", "parked", "a reason"),
        ("intent_lost", "", "", "a reason"),
    ]

    one.refuse("state-damaged")
    by_the_backstop(paths, tmp_path)
    assert one.told == [odd] and len(spool.waiting(paths)) == 1
    one.refuse()
    deliver(paths)
    assert one.told == other.told == [odd, "2"]


def test_the_backstop_keeps_to_the_filter(paths, other, tmp_path):
    backstop.publish_hooks(paths, Config(notify=Notify(command=other.argv, events=("parked", "ask"))))
    for kind in ("paused", "failed", "ask"):
        add(paths, kind, kind=kind)
    by_the_backstop(paths, tmp_path)
    assert other.told == ["paused", "ask"] and not spool.waiting(paths)


def test_what_a_full_disk_refused_moves_there_once_there_is_room(paths, one, other, monkeypatch):
    one.refuse("message")
    with monkeypatch.context() as full:
        refuse_writes(full, paths.state)
        add(paths, "1", "2")
    deliver(paths, until=lambda: one.tries >= 3)
    shutil.rmtree(paths.runtime)
    one.refuse()
    deliver(paths)
    assert one.told == other.told == ["1", "2"]
