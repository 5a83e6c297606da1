"""Each documented way to install works on a host with no compiler, and an upgrade disturbs nothing."""

from datetime import UTC, datetime

import pytest
from artifacts import OFFLINE
from host import HOME, TIMER
from tables import harness

SCRIPT = "/mnt/source/packaging/install"
VENV = "python3 -m venv venv && mkdir -p .local/bin && ln -s ~/venv/bin/harnessgen .local/bin"
CLONE = "cp -r /mnt/source checkout && cd checkout"
COMMIT = "git init -q && git add . && git -c user.name=dev -c user.email=dev@localhost commit -qm all"
THEN = "cd && rm -rf checkout && .local/bin/harnessgen install"

# Debian 12's pipx takes no URL without a host.
FIRST_INSTALL = {
    "pip": f"{VENV} && {CLONE} && ~/venv/bin/pip install . && {THEN}",
    "pipx": f"{CLONE} && {COMMIT} && cd && pipx install git+file://localhost$HOME/checkout && {THEN}",
    "wheel": f"{VENV} && venv/bin/pip install /mnt/dist/*.whl && {THEN}",
    "script": SCRIPT,
}
UPGRADE = {"wheel": f"venv/bin/pip install --force-reinstall /mnt/dist/*.whl && {THEN}", "script": SCRIPT}


@pytest.fixture
def host(bare_host):
    bare_host.program = f"{HOME}/.local/bin/harnessgen"
    bare_host.sh("command -v cc gcc", status=1)
    return bare_host


def hours_that_are_closed_now():
    hour = datetime.now(UTC).hour
    return f"TZ=UTC {(hour + 6) % 24:02}:00-{(hour + 7) % 24:02}:00"


@pytest.mark.parametrize("way", ["pip", pytest.param("pipx", marks=pytest.mark.long)])
def test_it_runs_a_harness_once_the_checkout_is_gone(host, way):
    host.sh(FIRST_INSTALL[way], env=OFFLINE)
    host.write_config(harness("a", backend="tmux"))
    host.wait_starts("a", 1)


@pytest.mark.parametrize("way", UPGRADE)
@pytest.mark.long
def test_an_upgrade_keeps_every_pid_intent_and_lease(host, way):
    assert "harness.toml" in host.sh(FIRST_INSTALL[way], env=OFFLINE).stdout
    host.reload(
        harness("running", backend="tmux"),
        harness("stopped"),
        harness("leased", operating_hours=hours_that_are_closed_now()),
    )
    host.cli("stop", "stopped")
    host.cli("start", "leased", "--for", "2h")
    host.wait_state("running", "running")
    before = host.listing()
    module = host.sh("find ~ -path '*/site-packages/harnessgen/__init__.py'").stdout.strip()
    host.write(module, "# the old version\n")

    host.sh(UPGRADE[way], env=OFFLINE)
    assert "old version" not in host.read(module)
    host.wait_ticks(1)
    assert host.listing() == before


@pytest.mark.both_suites
def test_the_script_gets_missing_packages_through_sudo_or_says_which_they_are(host):
    # The host's own tmux, packed again, is the only thing that its apt can fetch.
    host.root(
        "bash",
        "-euc",
        """
        mkdir -p /srv/repo /srv/tmux/DEBIAN /srv/tmux/usr/bin && cd /srv/repo
        cp /usr/bin/tmux /srv/tmux/usr/bin
        dpkg-query --status tmux | grep -E '^(Package|Version|Architecture|Maintainer|Description):' >Packages
        cp Packages /srv/tmux/DEBIAN/control && dpkg-deb --build /srv/tmux tmux.deb
        printf 'Filename: ./tmux.deb\\nSize: %s\\n' $(stat -c%s tmux.deb) >>Packages
        printf 'SHA256: %.64s\\n' "$(sha256sum tmux.deb)" >>Packages
        echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list
        dpkg --purge tmux
        """,
    )
    assert "apt-get install tmux" in host.run(SCRIPT, env=OFFLINE, status=1).stderr
    assert not host.exists(".local/share/harnessgen")

    host.root("tee", "/etc/sudoers.d/dev", input="dev ALL=(ALL) NOPASSWD: ALL\n")
    assert "without sudo" in host.run("sudo", SCRIPT, status=1).stderr
    host.run(SCRIPT, env=OFFLINE)
    host.run("tmux", "-V")
    assert host.property(TIMER, "ActiveState") == "active"
