"""The pytest plugin that gives each system test a fresh host."""

import subprocess
from contextlib import contextmanager

import artifacts
import pytest
from host import TESTHOST, Host, why_no_host

SUITES = list(artifacts.PYTHON_OF_SUITE)


def pytest_addoption(parser):
    parser.addoption("--both-suites", action="store_true", help="run every system test on Debian 12 and 13")
    parser.addoption(
        "--suite", choices=[*SUITES, *artifacts.OTHER_SUITES], help="the one kind of host to run the system tests on"
    )


def _long_if(is_long, value):
    return pytest.param(value, marks=[pytest.mark.long] if is_long else [])


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    names_its_suites = any("suite" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    both = marked("both_suites") or metafunc.config.getoption("--both-suites")
    chosen = metafunc.config.getoption("--suite")
    if (both or chosen) and "suite" in metafunc.fixturenames and not names_its_suites:
        # Every other test runs on the first.
        is_brief = not metafunc.config.getoption("--both-suites")
        suites = [_long_if(is_brief, SUITES[0]), *SUITES[1:]]
        metafunc.parametrize("suite", [chosen] if chosen else suites)
    if marked("both_modes"):
        modes = [True, _long_if(not marked("both_suites"), False)]
        metafunc.parametrize("resident", modes, ids=["resident", "per-tick"])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "can_boot" in item.fixturenames:
            item.add_marker("system")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.when == "call":
        for host in item.funcargs.values():
            if isinstance(host, Host):
                try:
                    report.sections.append((f"host ({host.suite})", host.dump()))
                except subprocess.TimeoutExpired as error:
                    report.sections.append((f"host ({host.suite})", str(error)))
    return report


@pytest.fixture
def suite():
    return SUITES[0]


@pytest.fixture
def resident():
    return True


@pytest.fixture
def binds():
    """Override this to mount more folders in the host, read-only: each is "DIR" or "DIR:AT"."""
    return []


@pytest.fixture(scope="session")
def can_boot(pytestconfig):
    if reason := why_no_host():
        pytest.skip(reason)
    subprocess.run([TESTHOST, "build"], check=True)
    if chosen := pytestconfig.getoption("--suite"):
        subprocess.run([TESTHOST, "build", chosen], check=True)


@pytest.fixture(scope="session")
def run_folder(can_boot, tmp_path_factory, request):
    """Shared by the workers of this run, and by no other run."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if hasattr(request.config, "workerinput") else own


@pytest.fixture(scope="session")
def source(run_folder):
    """The working tree as it was when the run began."""
    return artifacts.once(run_folder / "source", artifacts.copy_source)


@pytest.fixture(scope="session")
def wheel(run_folder, source):
    folder = artifacts.once(run_folder / "dist", lambda folder: artifacts.build_wheel(source, folder))
    return next(folder.glob("*.whl"))


@pytest.fixture
def venv(run_folder, wheel, suite):
    """The wheel installed by the suite's own Python, once a run."""

    def install(folder):
        with Host(suite, clock=None, binds=[f"{artifacts.wheelhouse(suite)}:{artifacts.WHEELHOUSE}"]) as builder:
            artifacts.install_wheel(builder, wheel)
            pack = [TESTHOST, "root", builder.name, "tar", "-cC", artifacts.VENV, "."]
            subprocess.run(["tar", "-xC", folder], input=subprocess.check_output(pack), check=True)

    return artifacts.once(run_folder / f"venv-{suite}", install)


@contextmanager
def free_of_tracebacks(host):
    with host:
        yield host
        found = host.tracebacks()
    if found:
        pytest.fail(f"the journal holds {len(found)} traceback(s); the first:\n{found[0]}", pytrace=False)


@pytest.fixture
def host(suite, resident, venv, binds):
    """Monday 10:00 UTC, with `harnessgen` on PATH and `harnessgen install` not yet run."""
    with free_of_tracebacks(Host(suite, resident=resident, binds=[f"{venv}:{artifacts.VENV}", *binds])) as host:
        artifacts.put_on_path(host)
        yield host


@pytest.fixture
def bare_host(suite, source, wheel, binds):
    """The real time and no harnessgen; /mnt holds source/, dist/ and wheelhouse/ to install it from."""
    wheelhouse = artifacts.wheelhouse(suite)
    folders = [f"{source}:/mnt/source", f"{wheel.parent}:/mnt/dist", f"{wheelhouse}:{artifacts.WHEELHOUSE}"]
    with free_of_tracebacks(Host(suite, clock=None, binds=[*folders, *binds])) as host:
        yield host
