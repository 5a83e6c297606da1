"""Notifications, from the event to the desktop and to notify_command."""

import json
from pathlib import Path

import pytest
from artifacts import VENV
from host import HOME, is_near
from tables import after, harness, table

SERVICE, WATCH = "harnessgen-notify.service", "harnessgen-notify.path"
SPOOL = "/run/user/1000/harnessgen/notifications"
PYTHON = f"{VENV}/bin/python"
SEND = """
import json, sys
from harnessgen.controller.model.events import Event
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.store.announcing import announce
events = (Event("paused", sys.argv[1], message, notify=True) for message in json.load(sys.stdin))
announce(Paths.from_environment(), *events)
"""


def install(host, script, *tables):
    """The notifier is on no PATH, but in one of the usual places."""
    host.write("bin/notifier", f"#!/bin/sh\n{script}\n", executable=True)
    host.install(table("daemon", notify_command=["notifier", "$HOME; secret-token"]), *tables)


def offer_server(host, command):
    text = f"[D-BUS Service]\nName=org.freedesktop.Notifications\nExec={command}\n"
    host.write(".local/share/dbus-1/services/org.freedesktop.Notifications.service", text)
    host.systemctl("reload", "dbus.service")


def send(host, *messages, harness="a"):
    host.run(PYTHON, "-c", SEND, harness, input=json.dumps(messages))


def lines(host, file):
    return [json.loads(line) for line in host.read(file).split("\n")[:-1]]


def messages(host):
    return [line["message"].removeprefix("a on testhost: ") for line in lines(host, "told.jsonl")]


def wait_told(host, message):
    host.wait_for(lambda: message in messages(host), message)


def complaints(host):
    return [entry["MESSAGE"] for entry in host.journal(HARNESS_EVENT="notify-failed")]


@pytest.mark.both_suites
def test_a_failure_reaches_the_command_and_the_desktop_and_text_stays_text(host):
    install(host, 'echo "$1" >argument; cat >>told.jsonl', harness("a", f"{after('go')}; exit 3", restart="no"))
    send(host, "with no server")
    wait_told(host, "with no server")
    host.wait_down(SERVICE)
    assert host.read("argument") == "$HOME; secret-token\n"

    host.write("server.py", Path(__file__).with_name("notification_server.py").read_text())
    offer_server(host, f"{PYTHON} {HOME}/server.py")
    host.wait_up("a")
    host.write("go", "")
    failed = host.wait_event("a", "failed")["MESSAGE"]
    wait_told(host, failed)
    told = lines(host, "told.jsonl")[-1]
    assert told.keys() == {"event", "harness", "harnesses", "host", "message", "reason", "next", "time", "priority"}
    assert (told["event"], told["harness"], told["priority"]) == ("failed", "a", "error")
    assert is_near(told["time"], "10:00")

    send(host, '<b>A</b> & \x1b[2J\0\n{"event": "forged"}', harness="R&D")
    first, second = host.wait_for(lambda: (shown := lines(host, "desktop.jsonl"))[1:] and shown)
    assert (first["app"], first["summary"], first["urgency"]) == ("harnessgen", "a: failed", ["y", 2])
    assert second["body"] == r'R&amp;D on testhost: &lt;b&gt;A&lt;/b&gt; &amp; \x1b[2J\x00\n{"event": "forged"}'
    assert second["summary"] == "R&D: paused"
    assert second["urgency"] == ["y", 1]
    host.wait_down(SERVICE)
    assert [line["event"] for line in lines(host, "told.jsonl")] == ["paused", "failed", "paused"]
    assert complaints(host) == []

    host.cli("uninstall")
    assert host.is_down(SERVICE)
    assert host.systemctl("is-active", WATCH, status=None).stdout == "inactive\n"


def test_no_burst_poison_or_bad_notifier_holds_up_a_harness_or_loses_what_comes_later(host):
    install(
        host,
        f"""read -r line; printf "%s\\n" "$line" >>told.jsonl
        case $line in *': slow"'*) {after("go")} ;; *': fails"'*) echo "$1" >&2; exit 7 ;; esac""",
        harness("a", enabled=False),
    )
    send(host, "slow")
    wait_told(host, "slow")
    host.cli("start", "a")
    send(host, *map(str, range(300)))
    host.write("go", "")
    wait_told(host, "299")
    assert messages(host)[-256:] == [str(n) for n in range(44, 300)]

    # More starts in a row than systemd allows by default.
    host.sh(f"for n in $(seq 8); do echo >{SPOOL}/$n; while [ -e {SPOOL}/$n ]; do sleep 0.1; done; sleep 0.2; done")
    host.sh(f"cd {SPOOL}; mkfifo pipe; mkdir .d; touch .d/file; mv .d folder; ln -s nowhere link")
    send(host, "fails", "after the poison")
    wait_told(host, "after the poison")
    host.wait_down(SERVICE)
    assert host.run("ls", "-A", SPOOL).stdout == ""
    assert sum("not a notification" in line for line in complaints(host)) == 11
    assert sum("exited with 7" in line for line in complaints(host)) == 1
    assert "secret-token" not in json.dumps(host.journal())

    offer_server(host, "/bin/sleep 100")
    send(host, "while the server hangs", "and after that")
    wait_told(host, "and after that")
    host.wait_for(lambda: any("no reply" in line for line in complaints(host)))
    assert host.systemctl("is-active", WATCH).stdout == "active\n"
