"""The executable. What systemd and agents run goes straight to the controller, without the cost of importing click."""

import atexit
import gc
import sys
from importlib import import_module

from ..controller.base import calls, slowness

IN_A_HARNESS_UNIT = {
    "start-check": "start_check",
    "launch": "launcher",
    "stopped": "stopped",
    "fire": "fire",
    "fetch": "fetching",
    "request": "request_runner",
}
SERVICES = {
    "awake": "awake_holder",
    "notify": "notifying",
    "phone": "phone.listener",
    "report": "reporting",
    "webhooks": "webhooks.service",
    "webhooks-mend": "webhooks.mending",
}
# What shutil and dbus-next import if they can. We use none, and GLib alone is several MiB.
UNUSED = ("bz2", "lzma", "gi", "_elementtree")


def main() -> None:
    # Collecting during the imports, and again at exit, only slows a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if calls.is_inside():
        sys.exit(calls.make(sys.argv[1:]))
    _dispatch_or_report()


def _dispatch_or_report() -> None:
    try:
        _dispatch()
    except Exception as error:
        sys.exit(_report_fault(error))


def _keep_out(*modules: str) -> None:
    for module in modules:
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]


def _report_fault(error: Exception) -> str:
    """Sends the details to the journal, and returns one line to show in place of a traceback."""
    from ..controller.base.paths import Paths
    from ..controller.store import announcing, faults

    what = " ".join(sys.argv[1:3] if sys.argv[1:2] == ["unit"] else sys.argv[1:2])[:50]
    message = f"`harnessgen {what}` met an unexpected {type(error).__name__}"
    if sys.argv[1:] == ["controller", "check"]:
        return type(error).__name__  # the controller that asked tells the user
    paths, details = Paths.from_environment(), faults.describe(error)
    if what == "controller":  # which is started again each second
        faults.report(paths, faults.Fault(subject=what, harness=None, message=message), details)
    else:
        announcing.announce(paths, faults.notice_of(f"{message} ({details})."))
    return f"harnessgen: {message}; `harnessgen events` has the details"


def _dispatch() -> None:
    _keep_out(*UNUSED)
    match sys.argv[1:]:
        case ["unit", hook, name] if hook in IN_A_HARNESS_UNIT:
            _run(f"unit.{IN_A_HARNESS_UNIT[hook]}", name)
        case ["unit", service] if service in SERVICES:
            _run(f"services.{SERVICES[service]}")
        case ["unit", "call", name, call]:
            _run("unit.answering", name, call, _dispatch_or_report)
        case ["unit", "rehearse", "work" | "agent" as part, name]:
            slowness.measure()
            _run("unit.rehearsal", part, name)
        case ["unit", "tap"]:
            _run("commands.tapping")
        case ["unit", "announce"]:
            _run("store.announcing")
        case ["hook", event, name]:
            _run("agents.hook_calls", event, name)
        case ["controller"] | ["controller", "reload" | "asked" | "refresh"]:
            _keep_out("ssl")  # or asyncio loads it, and 4 MiB with it
            if not sys.argv[2:]:
                gc.set_threshold(700)  # it stays up, and would keep the pages that its imports' garbage took
            _run("loop.service", *sys.argv[2:])
        case ["controller", "check"]:
            _run("loop.service", "check")
        case _:
            from .main import harnessgen

            if {"ask", "answer", "send", "tasks", "done", "phone"} & {*sys.argv[1:3]}:
                from ..controller.store import announcing

                announcing.keep_command_line_private()
            slowness.measure()
            harnessgen(prog_name="harnessgen")


def _run(module: str, *arguments: object) -> None:
    from ..controller.base import code  # noqa: F401  # it notes which code the imports below will find
    from ..controller.base.paths import Paths
    from ..controller.systemd.slow_start import importing

    with importing():
        imported = import_module(f"..controller.{module}", __package__)
    sys.exit(imported.main(Paths.from_environment(), *arguments))
