"""With no user manager, the install script shows harnessgen on a host of its own and leaves nothing behind."""

import os
import signal
import subprocess

import artifacts
import pytest
from host import TESTHOST


def hosts():
    return subprocess.check_output([TESTHOST, "list"], text=True).split()


@pytest.fixture
def demo(source, tmp_path):
    """The install script, running here, where it can find no manager even if this machine has one."""
    hidden = ("DBUS_SESSION_BUS_ADDRESS", "SUDO_USER")
    environment = {key: value for key, value in os.environ.items() if key not in hidden}
    environment |= artifacts.OFFLINE | {"PIP_FIND_LINKS": str(artifacts.wheelhouse())}
    environment |= {"XDG_RUNTIME_DIR": str(tmp_path), "TMPDIR": str(tmp_path)}
    # A test run in the background inherits an ignored SIGINT.
    command = ["env", "--default-signal=INT", source / "packaging/install"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=environment, text=True, start_new_session=True, **streams) as process:
        yield process
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            process.communicate()


def test_the_demo_runs_a_lease_to_its_end(demo, tmp_path):
    output, _ = demo.communicate(timeout=600)
    assert demo.returncode == 0, output
    assert "no systemd user manager" in output
    during, _, afterwards = output.partition("Waiting for the lease to end")
    assert "Active: active (running)" in during
    assert "Active: inactive (dead)" in afterwards
    journal = afterwards.partition("$ journalctl")[2].partition("\n$ ")[0]
    assert "working" in journal and "lease" in journal.lower()
    assert f"demo-{demo.pid}" not in hosts()
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_deletes_the_demos_host(demo, tmp_path):
    assert "$ packaging/install\n" in demo.stdout
    assert f"demo-{demo.pid}" in hosts()
    os.killpg(demo.pid, signal.SIGINT)
    demo.communicate(timeout=120)
    assert demo.returncode == 130
    assert f"demo-{demo.pid}" not in hosts()
    assert list(tmp_path.iterdir()) == []


def test_without_root_or_sudo_it_says_what_is_needed(bare_host):
    bare_host.root("systemctl", "stop", "user@1000.service")
    refused = bare_host.run("/mnt/source/packaging/install", status=1)
    assert "loginctl enable-linger dev" in refused.stdout
    assert "needs root" in refused.stderr
