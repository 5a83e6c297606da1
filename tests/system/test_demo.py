"""With no user manager, the install script shows harnessgen on a host of its own and leaves nothing behind."""

import os
import signal
import subprocess

import artifacts
import pytest
from host import TESTHOST
from mock_setup import PROGRAMS


def hosts():
    return subprocess.check_output([TESTHOST, "list"], text=True).split()


@pytest.fixture
def has_npm():
    return False


@pytest.fixture
def path(has_npm, agent_programs, tmp_path_factory):
    """With an npm that works, or one that fetches nothing."""
    if has_npm:
        return f"{os.environ['PATH']}:{PROGRAMS.parent}/conda/bin"
    (folder := tmp_path_factory.mktemp("path")).joinpath("npm").symlink_to("/bin/false")
    return f"{folder}:{os.environ['PATH']}"


@pytest.fixture
def demo(source, tmp_path, path):
    """The install script, running here, where it can find no manager even if this machine has one."""
    hidden = ("DBUS_SESSION_BUS_ADDRESS", "SUDO_USER")
    environment = {key: value for key, value in os.environ.items() if key not in hidden}
    environment |= artifacts.OFFLINE | {"PIP_FIND_LINKS": str(artifacts.wheelhouse())}
    environment |= {"XDG_RUNTIME_DIR": str(tmp_path), "TMPDIR": str(tmp_path), "PATH": path}
    command = [source / "packaging/install"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=environment, text=True, start_new_session=True, **streams) as process:
        yield process
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            process.communicate()


@pytest.mark.parametrize("has_npm", [True, pytest.param(False, marks=pytest.mark.long)])
def test_the_demo_has_work_done_and_reports_it(demo, tmp_path, has_npm):
    output, _ = demo.communicate(timeout=900)
    assert demo.returncode == 0, output
    assert "no systemd user manager" in output
    report = output.partition("$ harnessgen report")[2]
    assert "Changelog" in report and ("Nothing needs you" in report) != has_npm, output
    assert ("Redis or an LRU?" in report and "Accepted tasks 1, 3" in report) == has_npm, output
    assert f"demo-{demo.pid}" not in hosts()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.long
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
