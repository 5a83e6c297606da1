"""A package's whole life on a host: install, the main job, an upgrade under a lease, and removal."""

import json
import re

import pytest
from host import CONFIG, CONTROLLER, STATE, TIMER, Host
from host_fixtures import free_of_tracebacks
from packages import APT, NEW_CODE_MARK, ROOT_PATH, dependencies, next_release, this_release
from tables import EVENING, FOREVER, OFFICE, agent, harness, job, table
from webhook_senders import LISTEN, Sender, webhook

COMMANDS = {
    "deb": {
        "install": f"{APT} install /mnt/this/*.deb /mnt/needs/*.deb",
        "upgrade": f"{APT} install /mnt/next/*.deb",
        "remove": f"{APT} purge harnessgen",
    },
    # On Debian rpm's database is empty, so it cannot check the requirements.
    "rpm": {
        "install": f"{APT} install /mnt/needs/*.deb && rpm --install --nodeps /mnt/this/*.rpm",
        "upgrade": "rpm --upgrade --nodeps /mnt/next/*.rpm",
        "remove": "rpm --erase harnessgen",
    },
}
# Only this user's shell knows of these folders; root and the user manager do not.
ODD_FOLDER = '/home/second/it\'s "$HOME" `here` é'
DEV, SECOND, BYSTANDER, BUSLESS = 1000, 1001, 1002, 1003


@pytest.fixture
def host(kind, suite, run_folder, source):
    this, following = this_release(run_folder, source), next_release(run_folder, source)
    needs = dependencies(suite, this.deb, *["rpm"] * (kind == "rpm"))
    binds = [f"{this.deb.parent}:/mnt/this", f"{following.deb.parent}:/mnt/next", f"{needs}:/mnt/needs"]
    with free_of_tracebacks(Host(suite, binds=binds)) as host:
        host.root("truncate", "--size=0", "/etc/apt/sources.list")  # it has no network
        yield host


@pytest.mark.parametrize(
    ("kind", "suite"), [("deb", "bookworm"), pytest.param("deb", "trixie", marks=pytest.mark.long), ("rpm", "trixie")]
)
def test_a_package_installs_keeps_hours_upgrades_and_goes(host, kind):
    def manage(action):
        done = host.root("bash", "-euc", COMMANDS[kind][action], env=ROOT_PATH)
        assert "warning" not in done.output
        return done.output

    manage("install")
    check_that_nothing_is_enabled(host)
    check_the_main_job(host)
    check_an_upgrade(host, lambda: manage("upgrade"))
    check_a_removal(host, lambda: manage("remove"))


def check_that_nothing_is_enabled(host):
    assert host.systemctl("is-enabled", TIMER, status=1).stdout == "disabled\n"
    assert host.systemctl("list-units", "--no-legend", "harness*").stdout == ""
    host.run("getent", "group", "harnessgen")
    host.run("sh", "-c", "ls /usr/share/harnessgen/harnessgen/cli/__pycache__/main.*.pyc")


def check_the_main_job(host):
    host.write("claude", f"#!/bin/sh\n{FOREVER}\n", executable=True)
    sender = Sender(host)
    host.install(
        agent("office", "~/claude", operating_hours=OFFICE, hours_shutdown="immediate"),
        harness("leased", operating_hours=EVENING),
        harness("running", backend="tmux"),
        harness("stopped", enabled=False),
        table("harness.scheduled", harness="command", argv=["true"], schedule="@daily"),
        *(LISTEN, webhook("ci"), job("hooked", triggers=["webhook.ci"])),
    )
    assert host.property(TIMER, "FragmentPath") == f"/usr/lib/systemd/user/{TIMER}"
    host.wait_up("office")
    assert sender.post("ci")["status"] == 202
    host.wait_starts("hooked", 1)
    host.set_clock("13:00")
    host.wait_down("office")
    host.set_clock("Tue 09:00")
    host.wait_up("office")


def check_an_upgrade(host, upgrade):
    def essentials():
        keys = ("state", "pid", "enabled", "lease_until", "restart_count")
        return {name: [row.get(key) for key in keys] for name, row in host.listing().items()}

    host.cli("start", "leased", "--for", "2h")
    assert host.wait_state("leased", "running")["lease_until"]
    for name in ("office", "running"):
        host.wait_state(name, "running")
    before, old_controller = essentials(), host.pid(CONTROLLER)

    sender = Sender(host)
    sender.start("stay", unit="caller")  # so that the service does not leave for being idle
    host.wait_for(lambda: host.pid("harnessgen-webhooks.service"))

    upgrade()
    host.wait_for(lambda: sender.request("GET", "/healthz")["body"] == "new", timeout=20)
    host.systemctl("stop", "caller.service")
    host.wait_up(CONTROLLER, other_than=old_controller)
    assert host.exists(NEW_CODE_MARK)
    assert host.property(CONTROLLER, "Description").startswith("New ")
    assert "version 99" in host.cli("--version").stdout
    host.wait_ticks(1)
    assert essentials() == before

    host.set_clock("Tue 11:05")
    host.wait_down("leased")


def as_user(host, uid, *command, **options):
    identity = ["setpriv", "--reuid", uid, "--regid", uid, "--clear-groups", "--reset-env"]
    return host.root(*identity, "env", "--chdir=/", f"XDG_RUNTIME_DIR=/run/user/{uid}", *command, **options)


def add_other_users(host):
    """One with folders of their own, one who never used harnessgen, and one for whom `uninstall` will fail."""
    for name, uid in {"second": SECOND, "bystander": BYSTANDER, "busless": BUSLESS}.items():
        host.root("useradd", "--create-home", "--uid", uid, name)
        host.root("loginctl", "enable-linger", name)
        host.root("systemctl", "start", f"user@{uid}.service")
    for uid, folder in {SECOND: ODD_FOLDER, BUSLESS: "/home/busless"}.items():
        as_user(host, uid, "mkdir", "-p", f"{folder}/harness")
        config = harness("theirs") + table("server", webhook_listen=f"127.0.0.1:{uid + 8000}") + webhook("theirs")
        as_user(host, uid, "tee", f"{folder}/harness/harness.toml", input=config)
        as_user(host, uid, "tee", f"{folder}/harness/hooks.env", input="SECRET=made-up")
        as_user(host, uid, f"XDG_CONFIG_HOME={folder}", f"XDG_STATE_HOME={folder}", "harnessgen", "install")
        host.wait_for(lambda uid=uid: host.root("pgrep", "-xu", uid, "sleep", status=None).stdout)
        as_user(host, uid, "systemctl", "--user", "is-active", "harnessgen-webhooks.socket")
    host.root("rm", f"/run/user/{BUSLESS}/bus")
    # From here on this user's controller fails at each start.
    as_user(host, BUSLESS, "systemctl", "--user", "kill", "--signal=KILL", CONTROLLER)


def check_a_removal(host, remove):
    add_other_users(host)
    config = host.read(CONFIG)

    assert re.findall(r"user (\d+) was not uninstalled cleanly", remove()) == [str(BUSLESS)]
    # Nothing is left that could fire, from the moment that the package manager returns.
    for uid in (DEV, SECOND, BUSLESS):
        assert as_user(host, uid, "systemctl", "--user", "list-units", "--no-legend", "harness*").stdout == ""
    host.root("pgrep", "--list-full", "sleep|tmux|harnessgen", status=1)
    assert host.root("find", "/home/dev", "/home/second", "-path", "*/systemd/user/*harness*").stdout == ""
    assert host.root("find", "/usr", "/etc", "-name", "*harnessgen*").stdout == ""
    assert host.root("find", "/home/bystander", f"/run/user/{BYSTANDER}", "-name", "*harness*").stdout == ""
    assert host.read(CONFIG) == config
    assert enabled_in(host, STATE) - {"scheduled", "hooked"} == {"office", "leased", "running"}
    assert enabled_in(host, f"{ODD_FOLDER}/harnessgen/state.json") == {"theirs"}

    # By the time that a timer of our own has waited three seconds, one of theirs would have fired.
    logged = host.journal()
    host.run(
        "systemd-run", "--user", "--unit=later", "--on-active=3", "--timer-property=AccuracySec=10ms", "touch", "later"
    )
    host.wait_for(lambda: host.exists("later"))
    assert [entry for entry in host.journal()[len(logged) :] if "harness" in str(entry).lower()] == []


def enabled_in(host, state_file):
    state = json.loads(host.root("cat", state_file).stdout)
    return {name for name, record in state["harnesses"].items() if record.get("enabled")}
