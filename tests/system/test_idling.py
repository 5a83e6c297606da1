"""Between boundaries harnessgen costs next to nothing."""

import pytest
from host import CONTROLLER
from tables import EVENING, OFFICE, harness


def traces(host):
    found = {
        "files": host.sh('find ~ "$XDG_RUNTIME_DIR/harnessgen" -printf "%p %i %s %T@\\n" | sort').stdout,
        "journal": [entry["MESSAGE"] for entry in host.journal()],
    }
    if host.resident:
        pid = host.pid(CONTROLLER)
        found["controller"] = pid
        found["children"] = host.run("pgrep", "--parent", pid, status=None).stdout
        # Every child that has come and gone adds its page faults to this count.
        found["past children"] = host.read(f"/proc/{pid}/stat").rpartition(")")[2].split()[8]
    return found


@pytest.mark.both_suites
@pytest.mark.both_modes
def test_an_idle_tick_starts_nothing_writes_nothing_and_logs_nothing(host):
    host.install(
        harness("open", operating_hours=OFFICE),
        harness("held", operating_hours=EVENING),
        harness("leased", operating_hours=EVENING),
        harness("off", enabled=False),
    )
    host.cli("start", "leased")
    for name in ("open", "leased"):
        host.wait_starts(name, 1)
    host.wait_ticks(1)

    before = traces(host)
    host.set_clock("10:30")
    host.wait_ticks(3)
    assert traces(host) == before


def test_list_imports_neither_jinja_nor_textual(host):
    host.install(harness("a"))
    report = host.cli("list", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}
    assert "harnessgen" in packages
    assert not packages & {"jinja2", "textual"}
