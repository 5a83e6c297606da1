"""The phone, with a real ntfy server and plain programs."""

import json
import re

import pytest
from host import STATE_FOLDER
from ntfy_server import CACHE, LISTENER, URL, Ntfy, installed, labels
from tables import harness
from user_terminal import Terminal

ACCESS_CONTROL = {"auth_file": "/var/lib/ntfy/users.db", "auth_default_access": "deny-all"}


@pytest.fixture
def binds(can_boot):
    return [installed()]


def ask(host, question):
    options = ["--blocking", "--recommend", "SQLite", "--default", "leave it out"]
    return host.json("ask", question, "--harness", "a", *options)["id"]


def ruling(host, id):
    (found,) = (each for each in host.json("asks", "--all") if each["id"] == id)
    return found["answer"], found["actor"]


def has_heard_all(host, phone):
    """Taps are taken in order, so once a new one has had its effect, so have all before it."""
    id = ask(host, question := f"Still there after {len(host.json('asks', '--all'))}?")
    phone.tap(phone.wait_shown(question), "Default")
    phone.wait_shown(f"Ask {id} is answered")


def keeps_its_secrets(host, *secrets):
    shown = host.root("journalctl", "--output=export").stdout + host.root("ps", "axeww").stdout
    shown += host.sh("cat .local/share/systemd/user/*.service; harnessgen doctor; harnessgen events || :").output
    assert LISTENER in shown and not re.search("harnessgen-(taps-)?[0-9a-f]{32}", shown)
    assert not any(each in shown for each in secrets)


def test_it_is_set_up_with_one_command_and_a_tap_settles_one_thing_once(host):
    phone = Ntfy(host)
    host.install(harness("a"), harness("paid", "exit 0", restart="always", max_runs_per_day=1, enabled=False))
    assert "no phone is set up" in host.cli("phone", status=1).stderr
    for url, said in {
        f"{URL}/mine": "no topic after",
        "127.0.0.1:1": "cannot be reached",
        "ftp://x": "no server's",
    }.items():
        assert said in host.cli("phone", url, status=1).stderr
    assert host.property(LISTENER, "LoadState") == "not-found" and not host.exists(f"{STATE_FOLDER}/phone")

    terminal = Terminal(host, f"harnessgen phone {URL}/", columns=130, rows=50)
    terminal.wait_text("waiting for a tap")
    phone.topic = re.search(r"topic +(\S+)", terminal.screen())[1]
    assert "▄▄▄▄▄" in terminal.screen() and "can tap its buttons" in terminal.screen()
    phone.tap(phone.wait_shown("This is a test"), "Tap here")
    terminal.wait_text("it works.\n[exit 0]")
    assert host.run("stat", "-c%a", f"{STATE_FOLDER}/phone/settings.json").stdout == "600\n"
    host.wait_for(lambda: host.json("phone")["last_tap"])
    assert "the phone took a test" in host.cli("doctor", "--notify-test", status=None).stdout

    first, second, third = (ask(host, f"Which {what}?") for what in ("database", "port", "name"))
    database, port, name = (phone.wait_shown(f"Which {what}?") for what in ("database", "port", "name"))
    assert (labels(database), database["priority"]) == (["Recommended", "Default"], 4)
    for label in ("Recommended", "Recommended", "Default"):
        phone.tap(database, label)
    phone.wait_shown(f"Nothing was done: ask {first} is answered already")
    assert phone.wait_shown(f"Ask {first} is answered: SQLite")["sequence_id"] == database["sequence_id"]
    assert (ruling(host, first), ruling(host, second)) == (("SQLite", "phone"), (None, None))
    assert len(host.events("a", "tap", HARNESS_ACTOR="phone")) == 2

    host.cli("answer", second, "8080")
    phone.wait_cleared(port)
    phone.tap(port, "Default")
    phone.wait_shown(f"Nothing was done: ask {second} is answered already")
    assert ruling(host, second) == ("8080", "operator")

    host.cli("start", "paid", status=None)
    spent = phone.wait_shown("paid is over budget")
    assert (labels(spent), spent["priority"]) == (["Stop", "Brake"], 2)
    phone.tap(spent, "Stop")
    host.wait_event("paid", "stop", HARNESS_REASON="phone")
    assert not host.describe("paid")["enabled"] and host.pid("a")
    phone.tap(spent, "Brake")
    host.wait_down("a")
    host.cli("brake", "off")

    # After a reboot it hears every tap again, and one that was made while it was down.
    host.systemctl("stop", LISTENER)
    assert "listener is not running" in host.findings()["phone-not-listening", None]["detail"]
    phone.tap(name, "Default")
    host.power_cut()
    phone.wait_shown(f"Ask {third} is answered: leave it out")
    has_heard_all(host, phone)
    assert not host.exists(f"{STATE_FOLDER}/STOP") and host.json("phone")["works"]

    late = ask(host, "Too late?")
    message = phone.wait_shown("Too late?")
    host.set_clock("Fri 10:00")
    phone.tap(message, "Default")
    phone.wait_shown("that button has expired")
    assert ruling(host, late) == (None, None)
    keeps_its_secrets(host)

    host.cli("uninstall")
    assert host.property(LISTENER, "LoadState") == "not-found"
    host.cli("install")
    has_heard_all(host, phone)
    topic = phone.topic
    phone.subscribe("--allow")
    assert phone.topic == topic and host.json("phone")["allow"]
    host.cli("phone", "--off")
    assert host.properties(LISTENER, "LoadState", "MainPID") == {"LoadState": "not-found", "MainPID": "0"}
    assert host.sh(f"grep -rl {topic} . $XDG_RUNTIME_DIR/harnessgen", status=None).stdout == ""


def test_with_access_control_and_a_server_that_fails_in_every_way(host):
    phone = Ntfy(host, **ACCESS_CONTROL)
    host.install(harness("a", operating_hours="09:00-10:30"))
    assert "--token-file" in (refusal := host.cli("phone", URL, status=1).stderr)
    phone.admin("user", "add", "dev")
    phone.admin(*re.search("`ntfy (.*?)`", refusal)[1].replace("'", "").replace("USER", "dev").split())
    phone.token = re.search(r"tk_\w+", phone.admin("token", "add", "dev"))[0]
    host.write("token", f"\ufeff{phone.token}\r\n")
    refusal = host.cli("phone", URL, "--token-file", "token", status=1).stderr
    assert "no button will work" in refusal and not host.json("phone", status=1)["works"]
    phone.admin(*re.search("`ntfy (.*?)`", refusal)[1].replace("'", "").split())
    phone.subscribe()
    has_heard_all(host, phone)
    assert phone.token not in json.dumps(phone.events())
    assert phone.call("GET", f"/{phone.taps}/json?poll=1", signed_in=False)[0] == 403

    # It is down for an hour, in which a close falls due.
    before = ask(host, "Before?")
    message = phone.wait_shown("Before?")
    phone.stop()
    ask(host, "Meanwhile?")
    host.cli("answer", ask(host, "Settled meanwhile?"), "yes")
    host.wait_for(lambda: ("notify-failing", None) in host.findings())
    assert "cannot be reached" in host.cli("phone", status=1).stdout
    host.set_clock("11:00")
    host.wait_down("a")
    host.root("rm", CACHE)  # and it comes back with no memory
    phone.restart(**ACCESS_CONTROL)
    phone.wait_shown("Meanwhile?")
    phone.tap(message, "Recommended")
    phone.wait_shown(f"Ask {before} is answered: SQLite")
    assert phone.showing("Settled meanwhile?") == []

    # Junk, and tokens that are nearly right.
    phone.restart(**ACCESS_CONTROL, message_size_limit="1M")
    open_ask = ask(host, "Open?")
    token = phone.wait_shown("Open?")["actions"][0]["body"]
    nearly = [token[:-1], f"{token}0", token[:-1] + "01"[token[-1] == "0"], token.upper(), f"{token} {token}"]
    event = json.dumps({"event": "message", "message": token})
    for junk in (*nearly, "", "brake on", "../../settings", "[" * 4000, "\x1b[2J", f"{'x' * 500_000}\n{event}\n"):
        assert phone.call("POST", f"/{phone.taps}", junk, signed_in=False)[0] == 200
    has_heard_all(host, phone)
    assert ruling(host, open_ask) == (None, None)

    phone.restart(**ACCESS_CONTROL, visitor_message_daily_limit=1)
    for question in ("One?", "Two?", "Three?"):
        ask(host, question)
    host.wait_for(lambda: "429" in host.findings().get(("notify-failing", None), {}).get("detail", ""))
    phone.restart(**ACCESS_CONTROL)
    phone.wait_shown("Three?")
    assert re.findall(r"(One|Two|Three)\?", json.dumps(phone.events())) == ["One", "Two", "Three"]
    host.wait_for(lambda: host.json("phone", status=None)["works"])
    assert host.property(LISTENER, "NRestarts") == "0"

    # With our own notifier out of action, the backstop's reaches it.
    host.systemctl("mask", "--runtime", "harnessgen-notify.service")
    host.systemctl("stop", "harnessgen-notify.path", "harnessgen-notify.service")
    ask(host, "Café?")
    host.systemctl("start", "harnessgen-backstop-notify.service")
    assert labels(phone.wait_shown("Café?")) == []
    keeps_its_secrets(host, phone.token)
