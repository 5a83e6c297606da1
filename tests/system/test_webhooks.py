"""Webhooks, from a real client on the host's loopback to the run."""

import json
import re

import pytest
from host import CONTROLLER, STATE_FOLDER, UNITS, moment
from tables import EVENING, OFFICE, harness, job, table
from webhook_client import MIB, SECRET
from webhook_senders import ENV_FILE, LISTEN, Sender, webhook

SOCKET, SERVICE = "harnessgen-webhooks.socket", "harnessgen-webhooks.service"
OVERRIDE = f".config/systemd/user/{SERVICE}.d/override.conf"
WAYS = ("bearer", "hmac-sha256", "github", "gitea", "gitlab", "standard-webhooks")
WRONG = "whsec_" + "A" * 32
NOTIFY = table("daemon", notify_command=["sh", "-c", "cat >>~/told"])
TABLES = (
    NOTIFY,
    *(webhook(way, way, events=["issues"]) for way in WAYS),
    webhook("small", max_body="1KiB", rate_limit="1/h"),
    webhook("off", enabled=False),
    webhook("unbound"),
    job("now", triggers=["webhook.small", "webhook.off"]),
    job("later", triggers=[f"webhook.{way}" for way in WAYS], operating_hours=EVENING),
)


def said(answer):
    return answer["status"], json.loads(answer["body"] or "null")


def states(host):
    return {row["source"].removeprefix("webhook."): row["state"] for row in host.json("triggers")}


def told(host, event):
    lines = map(json.loads, host.read("told").split("\n")[:-1])
    return [line["message"] for line in lines if line["event"] == event]


def status_of(host, field):
    return re.search(rf"^{field}:\s*(\d+)", host.root("cat", f"/proc/{host.pid(SERVICE)}/status").stdout, re.M)[1]


def sees_home_read_only(host):
    return "Read-only" in host.root("touch", f"/proc/{host.pid(SERVICE)}/root{ENV_FILE}", status=None).output


@pytest.mark.both_suites
def test_a_webhook_is_verified_saved_and_never_fails_silently(host):
    sender = Sender(host)
    host.install(*TABLES)
    assert not host.exists(f"{UNITS}/{SOCKET}")
    assert states(host)["github"] == "no_listener"
    host.reload(LISTEN, *TABLES)
    host.wait_for(lambda: host.property(SOCKET, "SubState") == "listening")
    assert host.pid(SERVICE) == 0
    assert states(host) == dict.fromkeys([*WAYS, "small"], "listening") | {"off": "disabled", "unbound": "unbound"}

    check_each_refusal(host, sender)
    assert (status_of(host, "Seccomp"), status_of(host, "NoNewPrivs")) == ("2", "1")
    assert sees_home_read_only(host) == (host.suite != "bookworm")
    check_each_way_and_a_power_cut(host, sender)
    assert not sees_home_read_only(host)
    check_a_lost_secret(host, sender)
    check_a_new_address_that_is_taken(host, sender)
    assert SECRET not in json.dumps(host.journal())

    host.cli("uninstall")
    assert sender.request("GET", "/healthz", port=8788)["status"] == "ConnectionRefusedError"
    assert host.systemctl("list-units", "--all", "--no-legend", "harnessgen-webhooks*").stdout == ""
    assert host.run("find", UNITS, "-name", "*webhooks*").stdout == ""


def check_each_refusal(host, sender):
    assert sender.request("GET", "/healthz")["body"] == "ok"
    assert said(sender.request("GET", "/hooks/github")) == (405, {"error": "method_not_allowed"})
    assert sender.request("GET", "/healthz", headers={"X": "a" * 66_000})["status"] == 431
    requests = [
        *({"name": name} for name in ("unknown", "off", "unbound")),
        {"name": "small", "body": "a", "times": 20 * MIB},
        *({"name": way, "verify": way, "id": "a", "secret": WRONG} for way in WAYS),
        {"name": "standard-webhooks", "verify": "standard-webhooks", "id": "a", "now": moment("09:54").timestamp()},
        {"name": "github", "verify": "github", "event": "push"},
        *({"name": "small", "id": id} for id in "aab"),
    ]
    answers = sender.call("posts", each=requests)
    started = [{"harness": "now", "decision": "started", "run_id": 1}]
    assert list(map(said, answers)) == [
        *[(404, {"error": "not_found"})] * 3,
        (413, {"error": "payload_too_large"}),
        *[(401, {"error": "unauthorized"})] * 7,
        (202, {"webhook": "github", "decision": "ignored", "reason": "event"}),
        (202, {"webhook": "small", "event_id": "a", "decision": "fired", "firings": started}),
        (202, {"webhook": "small", "event_id": "a", "decision": "duplicate"}),
        (429, {"error": "rate_limited"}),
    ]
    assert 3500 < int(answers[-1]["headers"]["Retry-After"]) <= 3600
    host.wait_starts("now", 1)


def check_each_way_and_a_power_cut(host, sender):
    # After the cut, this user can make no user namespace.
    drop_in = "/etc/systemd/system/user@.service.d/no-namespaces.conf"
    host.root("install", "-D", "/dev/stdin", drop_in, input="[Service]\nRestrictNamespaces=yes\n")
    requests = [{"name": way, "verify": way, "id": f"by-{way}"} for way in WAYS]
    answers = sender.call("posts", each=requests)
    host.power_cut()
    assert [said(each)[1]["firings"] for each in answers] == [[{"harness": "later", "decision": "queued"}]] * 6

    host.run("systemd-run", "--user", "--wait", "unshare", "--user", "true", status=1)
    again = sender.call("posts", each=[*requests, {"name": "small", "id": "b"}])
    assert [said(each)[1].get("decision", each["status"]) for each in again] == ["duplicate"] * 6 + [429]
    saved = host.sh(f"cat {STATE_FOLDER}/jobs/later/*.event.json").stdout.splitlines()
    assert [json.loads(each)["event_id"] for each in saved] == [each["id"] for each in requests]
    host.set_clock("18:00")


def check_a_lost_secret(host, sender):
    host.run("chmod", "0", ENV_FILE)
    assert [each["status"] for each in sender.call("posts", each=[{"name": "bearer"}] * 2)] == [503, 503]
    (message,) = host.wait_for(lambda: told(host, "webhook-secret"))
    assert "webhook.bearer answers 503" in message and "Permission denied" in message
    assert ("webhook-secret", None) in host.findings()
    host.run("chmod", "600", ENV_FILE)
    assert sender.post("bearer", event="push")["status"] == 202


def check_a_new_address_that_is_taken(host, sender):
    sender.start("squat", unit="squatter", port=8788)
    host.wait_for(lambda: host.exists("squatting"))
    host.reload(LISTEN.replace("8787", "8788"), *TABLES, job("new", triggers=["webhook.unbound"]))
    (message,) = host.wait_for(lambda: told(host, "webhook-not-listening"))
    assert "127.0.0.1:8788 cannot be listened on: Address already in use" in message
    assert "Address already in use" in host.findings()["webhook-not-listening", None]["detail"]
    assert re.search(r"webhook.github +error", host.cli("triggers").stdout)
    assert sender.request("GET", "/healthz")["status"] == "ConnectionRefusedError"

    host.systemctl("stop", "squatter.service")
    host.wait_for(lambda: host.property(SOCKET, "ActiveState") == "active")
    assert sender.post("unbound", port=8788)["status"] == 202
    assert not [id for id, _ in host.findings() if id.startswith("webhook")]
    host.wait_starts("later", 6)


@pytest.mark.long
def test_a_flood_delays_no_close_and_stays_within_its_memory(host):
    sender = Sender(host)
    # A host may have no memory controller. This limit the kernel always keeps.
    host.write(OVERRIDE, "[Service]\nLimitDATA=100M\n")
    host.install(
        *(LISTEN, NOTIFY, webhook("busy", rate_limit="0"), webhook("large", "github", max_body="25MiB")),
        job("later", triggers=["webhook.busy", "webhook.large"], operating_hours=EVENING),
        harness("office", operating_hours=OFFICE, hours_shutdown="immediate"),
    )
    host.wait_up("office")
    assert sender.call("crowd", name="large", size=4 * MIB) == {"one_more": 503, "health": 200, "bodies": {"401": 64}}
    pid, controller = host.pid(SERVICE), host.pid(CONTROLLER)

    sender.start("flood", unit="flood", name="busy", count=1000)
    host.wait_for(lambda: host.exists("flooding"))
    host.set_clock("12:59:58")
    closed = host.wait_event("office", "hold")
    host.wait_down("office")
    assert host.read("flood") == ""
    late = (moment(closed["HARNESS_TIME"]) - moment("13:00")).total_seconds()
    flood = json.loads(host.wait_for(lambda: host.read("flood"), timeout=120))
    peak = int(status_of(host, "VmHWM")) // 1024
    print(f"closed {late:.2f} s late; {flood}; peak {peak} MiB")
    assert late < 2
    assert flood["statuses"] == {"202": 100, "503": 400, "401": 500}
    assert flood["slow"]["status"] == 408 and 9 < flood["slow"]["after"] < 13
    assert peak < 80
    assert (host.pid(SERVICE), host.pid(CONTROLLER)) == (pid, controller)
    assert len(host.journal(HARNESS_EVENT="webhook-refused")) < 10

    host.wait_down(SERVICE)  # idle
    assert host.property(SERVICE, "Result") == "success"
    assert sender.request("GET", "/healthz")["body"] == "ok"

    host.write(OVERRIDE, "[Service]\nExecStart=\nExecStart=false\n")
    host.systemctl("daemon-reload")
    host.systemctl("stop", SERVICE)
    assert sender.request("GET", "/healthz")["status"] == "ConnectionResetError"
    host.wait_for(lambda: told(host, "webhook-service-fails"))
    assert "keeps failing" in host.findings()["webhook-not-listening", None]["detail"]
