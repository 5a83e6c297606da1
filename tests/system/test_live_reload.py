"""A config change reaches running harnesses without disturbing them, and a bad one reaches nothing."""

from functools import partial

import pytest
from host import CONFIG, CONTROLLER, UNITS, unit
from tables import EVENING, FOREVER, OFFICE, after, harness, table

UNWATCHED = table("daemon", watch_config=False)


def unit_files(host, folder=UNITS):
    return host.sh(f"cd {folder} && sha256sum harness@*").stdout


@pytest.mark.both_modes
def test_new_hours_apply_at_once_and_restart_nothing(host):
    host.set_clock("20:00")
    host.install(
        harness("gains"),
        harness("loses", operating_hours=OFFICE),
        harness("widens", operating_hours=EVENING),
        harness("leased", operating_hours=OFFICE),
        harness("freed", operating_hours=OFFICE),
    )
    host.cli("start", "leased", "freed")
    host.wait_up("gains")
    before = {name: host.wait_state(name, "running") for name in ("widens", "leased", "freed")}

    host.reload(
        harness("gains", operating_hours=OFFICE),
        harness("loses"),
        harness("widens", operating_hours="17:00-23:00"),
        harness("leased", operating_hours="Tue 06:00-07:00"),
        harness("freed"),
        harness("new", operating_hours=OFFICE),
    )
    host.wait_down("gains")
    host.wait_up("loses")
    host.wait_state("gains", "off-hours", enabled=True)
    host.wait_state("new", "off-hours", enabled=True)
    assert host.starts("new") == 0
    rows = host.listing()
    for name, old in before.items():
        assert rows[name]["pid"] == old["pid"]
        assert not rows[name].get("config_changed")
    assert rows["leased"]["lease_until"] == before["leased"]["lease_until"]
    assert "lease_until" not in rows["freed"]


def test_with_watching_off_only_the_command_and_sighup_reload(host):
    host.install(harness("a"), UNWATCHED)
    controller = host.wait_up(CONTROLLER)

    host.write_config(harness("a"), harness("b"), UNWATCHED)
    host.wait_ticks()
    assert list(host.listing()) == ["a"]
    host.run("kill", "-HUP", controller)
    host.wait_up("b")
    assert host.pid(CONTROLLER) == controller

    host.reload(harness("c"), harness("a"), harness("b"), UNWATCHED)
    assert list(host.listing()) == ["c", "a", "b"]
    host.wait_up("c")


@pytest.mark.both_modes
def test_every_way_of_saving_the_file_is_noticed(host):
    names = []

    def one_more(name):
        names.append(name)
        return host.config_text(*map(harness, names))

    host.install()
    host.write(CONFIG, one_more("in-place"))
    host.wait_up("in-place")

    host.write("saved", one_more("renamed"))
    host.run("mv", "saved", CONFIG)
    host.wait_up("renamed")

    host.write("dotfiles/harness.toml", one_more("linked"))
    host.run("ln", "-sf", "/home/dev/dotfiles/harness.toml", CONFIG)
    host.wait_up("linked")

    host.write("dotfiles/saved", one_more("behind-the-link"))
    host.run("mv", "dotfiles/saved", "dotfiles/harness.toml")
    host.wait_up("behind-the-link")
    assert host.starts("in-place") == 1
    assert host.journal(HARNESS_EVENT="config-applied")


def test_a_repointed_link_applies_at_once_and_so_does_a_file_that_gets_no_lease(host):
    for version in ("one", "two"):
        host.write(f"dotfiles/{version}/harness.toml", harness(version) + table("server", harness_d="~/more"))
        host.write(f"drop-ins/{version}/a.toml", harness(f"more-{version}"))
    host.sh(
        "ln -s one dotfiles/now; ln -s one drop-ins/now; ln -s drop-ins/now more;"
        f"mkdir -p .config/harness; ln -s ../../dotfiles/now/harness.toml {CONFIG}"
    )
    host.cli("install")
    host.wait_up("more-one")
    # Both within much less than the minute after which the controller looks by itself.
    for folder, name in (("dotfiles", "two"), ("drop-ins", "more-two")):
        host.run("ln", "-sfn", "two", f"{folder}/now")
        host.wait_for(partial(host.exists, f"{UNITS}/{unit(name)}"), f"{name} to be applied", timeout=20)

    # The kernel refuses a lease, and no process of the user's is writing: so it always is on NFS.
    host.root("systemd-run", "--service-type=exec", f"--property=StandardOutput=append:{CONFIG}", "sleep", "infinity")
    host.write(CONFIG, harness("unleased"))
    host.wait_up("unleased")


@pytest.mark.both_modes
def test_files_that_come_and_go_in_harness_d_are_noticed(host):
    host.write("more/10-a.toml", harness("a"))
    host.install(table("server", harness_d="~/more"))
    host.wait_up("a")
    host.write("more/20-b.toml", harness("b"))
    host.wait_up("b")
    host.run("rm", "more/10-a.toml")
    host.wait_down("a")

    host.write("more/30-again.toml", harness("b"))
    assert "30-again.toml" in host.cli("reload", status=1).stderr


def test_a_file_still_being_written_is_not_loaded(host):
    host.install(harness("a"), harness("b"))
    pid = host.wait_up("b")
    # The first half is a valid config by itself, and would remove b.
    host.write("head", harness("a"))
    host.write("tail", harness("b") + harness("c"))
    host.write("save", f"{{ cat head; touch halfway; {after('go')}; cat tail; }} >{CONFIG}")
    host.run("systemd-run", "--user", "sh", "save")
    host.wait_for(lambda: host.exists("halfway"))
    host.wait_ticks(3)
    assert host.pid("b") == pid

    host.write("go", "")
    host.wait_up("c")
    assert host.pid("b") == pid


@pytest.mark.both_modes
def test_a_typo_is_located_and_the_last_good_config_rules_even_after_a_reboot(host):
    host.install(harness("a", operating_hours=OFFICE))
    pid = host.wait_up("a")
    units = unit_files(host)

    host.write_config(harness("a", operating_hour=EVENING))
    host.wait_event(None, "config-refused")
    for command in ("reload", "check"):
        error = host.cli(command, status=1).output
        assert "harness.toml:5" in error and "operating_hour" in error
    assert unit_files(host) == units
    assert host.pid("a") == pid
    assert "operating_hour" in host.findings()["config-refused", "a"]["detail"]

    host.reboot()
    host.wait_up("a")
    host.set_clock("13:00")
    host.wait_down("a")

    host.reload(harness("a", operating_hours=EVENING))
    assert ("config-refused", "a") not in host.findings()


def test_a_deleted_config_removes_nothing(host):
    host.install(harness("a"))
    pid = host.wait_up("a")
    host.run("rm", CONFIG)
    assert "harness.toml" in host.cli("reload", status=1).stderr
    host.cli("tick")
    host.wait_state("a", "running", pid=pid)


def test_ten_reloads_at_once_leave_every_file_whole(host):
    host.install(harness("a"))
    pid = host.wait_up("a")
    host.write_config(harness("a"), *(harness(f"idle-{number}", enabled=False) for number in range(20)))
    host.sh("seq 10 | xargs -P 10 -I '{}' harnessgen reload")

    host.cli("render", "--out", "expected")
    assert unit_files(host) == unit_files(host, "expected")
    assert len(host.listing()) == 21
    assert host.property("idle-19", "LoadState") == "loaded"
    assert host.pid("a") == pid


def test_a_new_command_waits_for_the_next_start(host):
    host.install(harness("a", f"echo old >version; {FOREVER}"))
    host.wait_for(lambda: host.read("version"))
    pid = host.pid("a")

    host.reload(harness("a", f"echo new >version; {FOREVER}"))
    host.wait_state("a", "running", pid=pid, config_changed=True)
    host.cli("restart", "a")
    host.wait_for(lambda: host.read("version") == "new\n")
    assert not host.describe("a").get("config_changed")


@pytest.mark.both_suites
def test_a_new_restart_policy_applies_to_the_run_in_progress(host):
    host.install(harness("tamed", restart="always"), harness("revived", restart="no"))
    for name in ("tamed", "revived"):
        host.wait_starts(name, 1)
    host.reload(harness("tamed", restart="no"), harness("revived", restart="always"))
    host.run("kill", "-KILL", host.pid("tamed"), host.pid("revived"))
    host.wait_starts("revived", 2)
    host.wait_for(lambda: not host.describe("tamed")["enabled"])
    assert host.starts("tamed") == 1


def test_enabled_overrides_the_operator_only_when_its_value_is_edited(host):
    host.install(harness("a"), harness("b"))
    host.wait_up("b")
    host.cli("stop", "a")
    host.reload(harness("a", description="edited"), harness("b", enabled=False))
    host.wait_down("b")
    host.wait_state("a", "stopped", enabled=False)

    host.reload(harness("a", enabled=False), harness("b", enabled=False))
    host.reload(harness("a"), harness("b", enabled=False))
    host.wait_up("a")


def test_a_removed_harness_is_stopped_and_returns_with_its_intent(host):
    both = harness("started", enabled=False), harness("stopped")
    host.install(*both)
    host.cli("start", "started")
    host.cli("stop", "stopped")

    host.reload()
    host.wait_down("started")
    host.wait_for(lambda: not any(host.exists(f"{UNITS}/{unit(name)}") for name in ("started", "stopped")))
    assert host.listing() == {}

    host.reload(*both)
    host.wait_up("started")
    host.wait_state("stopped", "stopped", enabled=False)


def test_an_edit_made_while_the_controller_was_down_applies_before_a_boot_starts_anything(host):
    host.install(harness("gone"), harness("kept"))
    host.wait_starts("gone", 1)
    host.stop_controller()
    host.write_config(harness("kept"))
    host.reboot()
    host.wait_starts("kept", 2)
    assert host.starts("gone") == 1
