"""The executable. What systemd and agents run goes straight to the controller, without the cost of importing click."""

import atexit
import gc
import sys
from importlib import import_module

# Installed units and running agents hold these words through an upgrade, so they never change.
IN_A_HARNESS_UNIT = {"gate": "start_check", "launch": "launcher", "stopped": "stopped", "fire": "fire"}
SERVICES = {"awake": "awake_holder", "notify": "notifying"}


def main() -> None:
    # Collecting during the imports, and again at exit, only slows a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    match sys.argv[1:]:
        case ["unit", hook, name] if hook in IN_A_HARNESS_UNIT:
            _run(f"unit.{IN_A_HARNESS_UNIT[hook]}", name)
        case ["unit", service] if service in SERVICES:
            _run(f"services.{SERVICES[service]}")
        case ["hook", event, name]:
            _run("agents.hook_calls", event, name)
        case ["controller"] | ["controller", "reload" | "asked" | "refresh"]:
            _run("loop.service", *sys.argv[2:])
        case _:
            from .main import harnessgen

            harnessgen(prog_name="harnessgen")


def _run(module: str, *arguments: str) -> None:
    from ..controller.base.paths import Paths

    sys.exit(import_module(f"..controller.{module}", __package__).main(Paths.from_environment(), *arguments))
