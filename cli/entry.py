"""The executable. What systemd runs goes straight to the controller, without the cost of importing click."""

import atexit
import gc
import sys
from importlib import import_module

HOOKS = {"gate": "gate", "launch": "launcher", "stopped": "stopped", "fire": "fire"}


def main() -> None:
    # Collecting during the imports, and again at exit, only slows a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from harnessgen.controller.paths import Paths

    match sys.argv[1:]:
        case ["unit", hook, name] if hook in HOOKS:
            sys.exit(import_module(f"harnessgen.controller.unit.{HOOKS[hook]}").main(Paths.from_environment(), name))
        case ["unit", "awake" | "notify" as job]:
            module = {"awake": "awake_holder", "notify": "notifying"}[job]
            sys.exit(import_module(f"harnessgen.controller.{module}").main(Paths.from_environment()))
        case ["hook", event, name]:
            sys.exit(import_module("harnessgen.controller.inside.hooks").main(Paths.from_environment(), event, name))
        case ["controller"] | ["controller", "reload" | "asked" | "refresh"]:
            from harnessgen.controller import service

            sys.exit(service.main(Paths.from_environment(), sys.argv[2] if sys.argv[2:] else None))
        case _:
            from harnessgen.cli.main import harnessgen

            harnessgen(prog_name="harnessgen")
