import os
import signal
from pathlib import Path

import pytest

pytest_plugins = ["host_fixtures", "store_fixtures"]

VM_TESTS = Path(__file__).with_name("vm")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that need no host and are not marked slow")
    parser.addoption("--long", action="store_true", help="also the tests marked long, and the rest at full length")
    parser.addoption(
        "--vm", action="store_true", help="only the tests on a virtual machine, which are otherwise left out"
    )


def pytest_ignore_collect(collection_path, config):
    # Left out, not skipped: a skip fails CI.
    if collection_path.is_relative_to(VM_TESTS):
        return None if config.getoption("--vm") else True
    return True if config.getoption("--vm") and not VM_TESTS.is_relative_to(collection_path) else None


def pytest_configure(config):
    # A run in the background inherits an ignored SIGINT, and would pass that on to whatever a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if config.getoption("--quick"):
        config.option.markexpr = f"({config.option.markexpr or 'not system'}) and not system and not slow"


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def _fail_a_skip_under_ci(report):
    # A machine that cannot run a test must not pass for one that did.
    if (
        report.skipped
        and not hasattr(report, "wasxfail")
        and os.environ.get("CI", "").lower() not in ("", "0", "false")
    ):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure under CI. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_a_skip_under_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_a_skip_under_ci((yield))
