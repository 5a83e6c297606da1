"""Tables, JSON, the journal and the bus all tell the same story about a harness."""

import json

import pytest
from host import moment, unit
from tables import EVENING, FOREVER, OFFICE, after, harness
from user_terminal import Terminal

INTERFACE = "org.harnessgen.Controller1"


def test_reports_show_the_state_and_what_comes_next(host):
    host.set_clock("Sat 20:00")
    host.install(
        harness("held", operating_hours=OFFICE),
        harness("open", operating_hours=EVENING, hours_shutdown="immediate"),
        harness("leased", operating_hours=OFFICE),
        harness("always", operating_hours="00:00-24:00"),
        harness("plain", enabled=False),
    )
    host.cli("start", "leased", "--for", "3h")
    host.wait_state("open", "running")
    rows = host.listing()

    assert list(rows) == ["held", "open", "leased", "always", "plain"]
    for row in rows.values():
        assert row.keys() >= {
            "name",
            "adapter",
            "state",
            "enabled",
            "restart_count",
            "last_exit_code",
            "flapping",
            "holds",
        }
    held = rows["held"]
    assert (held["state"], held["held"], held["in_hours"]) == ("off-hours", True, False)
    assert (held["operating_hours"], held["hours_shutdown"]) == (OFFICE, "graceful")
    assert moment(held["hours_next"]) == moment("2027-01-11T09:00:00Z")
    assert [(hold["kind"], moment(hold["until"])) for hold in held["holds"]] == [("hours", moment(held["hours_next"]))]
    assert (rows["open"]["hours_shutdown"], rows["open"]["holds"]) == ("immediate", [])
    assert moment(rows["open"]["hours_next"]) == moment("Sat 22:00")
    assert "hours_next" not in rows["always"]
    assert not rows["plain"].keys() & {"operating_hours", "in_hours", "held", "pid"}
    assert json.loads(host.cli("--json", "describe", "held").stdout).items() >= held.items()

    shown = host.cli("list")
    assert shown.stderr == ""
    lines = {line.split()[0]: line for line in shown.stdout.splitlines() if line}
    assert {"STATE", "NEXT"} <= set(lines["NAME"].split())
    assert "off-hours" in lines["held"] and "Mon" in lines["held"] and "09:00" in lines["held"]
    assert "22:00" in lines["open"]
    assert f"{moment(rows['leased']['lease_until']):%H:%M}" in lines["leased"]
    why = host.cli("why", "held").stdout
    assert "hours" in why and "09:00" in why


@pytest.mark.both_suites
def test_each_lifecycle_line_is_in_the_units_own_journal_with_its_reason(host):
    host.install(harness("a", operating_hours=OFFICE), harness("other"))
    host.wait_starts("a", 1)
    host.set_clock("13:00")
    stopped = host.wait_event("a", "hold", HARNESS_CLOSE="unavailable")
    host.wait_down("a")
    assert "hours" in stopped["MESSAGE"] and "09:00" in stopped["MESSAGE"]
    assert stopped["MESSAGE"] in host.systemctl("status", "--full", unit("a"), status=3).stdout

    host.cli("start", "a")
    host.set_clock("15:00")
    host.wait_down("a")
    host.set_clock("Tue 09:00")
    host.wait_up("a")
    host.cli("stop", "a")
    host.wait_event("a", "stop")

    lines = [entry for entry in host.journal("a") if "HARNESS_EVENT" in entry]
    ids = {(line["HARNESS_EVENT"], line["MESSAGE_ID"]) for line in lines}
    assert {event for event, _ in ids} >= {"hold", "lease-start", "lease-end", "open", "stop"}
    assert len(ids) == len(dict(ids)) == len(set(dict(ids).values()))
    assert len(host.events("a", "lease-start")) == len(host.events("a", "lease-end")) == 1
    events = host.cli("events").stdout
    for line in lines:
        assert line["HARNESS"] == "a" and line["HARNESS_REASON"]
        assert line["MESSAGE"] in events


@pytest.mark.both_modes
def test_a_change_of_hours_is_signalled_on_the_bus_and_in_the_journal_once(host):
    def signals(member):
        heard = [json.loads(line) for line in host.read("bus").splitlines(keepends=True) if line.endswith("\n")]
        return [message for message in heard if message.get("member") == member]

    def listening():
        host.run("busctl", "--user", "emit", "/probe", INTERFACE, "probe")
        return signals("probe")

    host.install(harness("a", operating_hours=OFFICE), harness("ungated"))
    host.wait_up("a")
    host.sh(f"setsid -f busctl --user --json=short --match \"interface='{INTERFACE}'\" monitor >bus 2>/dev/null")
    host.wait_for(listening)

    for count, when in enumerate(("13:00", "Tue 09:00"), 1):
        host.set_clock(when)
        host.wait_for(lambda count=count: len(signals("harness_hours_changed")) >= count)
    host.wait_ticks(1)
    heard = signals("harness_hours_changed")
    assert {(signal["path"], signal["payload"]["type"]) for signal in heard} == {("/org/harnessgen/Controller", "sbs")}
    assert [(name, inside, moment(when)) for name, inside, when in (signal["payload"]["data"] for signal in heard)] == [
        ("a", False, moment("Tue 09:00")),
        ("a", True, moment("Tue 13:00")),
    ]
    assert [line["HARNESS_IN_HOURS"] for line in host.events("a", "harness_hours_changed")] == ["false", "true"]


@pytest.mark.both_suites
def test_a_spinner_leaves_readable_logs_and_drowns_no_lifecycle_line(host):
    frame = r"printf '\r\033[32m|\033[0m working'; sleep 0.05"
    script = rf"for _ in $(seq 40); do {frame}; done; printf '\r\033[Kdone\n'; while :; do {frame}; done"
    host.install(harness("a", script, operating_hours=OFFICE))
    host.wait_for(lambda: "done" in host.cli("logs", "a").stdout)
    host.set_clock("13:00")
    line = host.wait_event("a", "hold", HARNESS_CLOSE="unavailable")
    logs = host.cli("logs", "a").stdout
    assert line["MESSAGE"] in logs
    assert "blob data" not in logs and "\033" not in logs


def test_logs_and_events_can_be_cut_short_or_followed(host):
    # The shell's own printf: journald may not find the unit of a child that has already exited.
    host.install(harness("a", f"printf 'line-%s\\n' $(seq 50); {after('go')}; echo afterwards; {FOREVER}"))
    host.wait_for(lambda: host.journal("a", MESSAGE="line-50"))
    last = host.cli("logs", "a", "--lines", "10").stdout
    assert "line-50" in last and "line-40" not in last

    logs = Terminal(host, "harnessgen logs a --follow")
    events = Terminal(host, "harnessgen events --follow", columns=300)
    logs.wait_text("line-50")
    host.write("go", "")
    logs.wait_text("afterwards")
    host.cli("stop", "a")
    events.wait_text(host.wait_event("a", "stop")["MESSAGE"])
    for terminal in (logs, events):
        terminal.press("C-c")
        terminal.wait_text("[exit ")
        assert "Traceback" not in terminal.screen()
