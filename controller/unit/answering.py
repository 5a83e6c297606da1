"""Outside a confined harness, and inside its unit: runs the commands that it calls for."""

import os
import select
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..base import calls
from ..base.paths import Paths
from ..store import catalog, documents, pipes
from ..store.installation import executable_for_units
from ..systemd.datagrams import environment_for_children

# The bell is opened for writing too, or it would end with the first caller.
_AT_EACH_CALL = 'exec 3<>"$1"; shift; while read -r call <&3; do ("$@" "$call" 3<&- &); done &'


def start(paths: Paths, name: str) -> None:
    """Starts the shell that waits for calls, at no cost. Before the launcher's output is given to anything else."""
    documents.make_parent(catalog.CALLS, paths)
    (folder := catalog.CALLS.path(paths, name)).mkdir(mode=0o700, exist_ok=True)
    pipes.make(folder / calls.BELL)
    start_shell(_AT_EACH_CALL, folder / calls.BELL, executable_for_units(paths), "unit", "call", name)


def start_shell(script: str, *arguments: str | Path) -> None:
    command = ["/bin/sh", "-c", script, "harnessgen", *map(str, arguments)]
    os.waitpid(os.posix_spawn(command[0], command, environment_for_children(), setsid=True), 0)


def is_allowed(arguments: list[str], name: str) -> bool:
    """Its own hooks and check, and the commands that are meant for an agent."""
    match arguments:
        case ["hook", _, whose] | ["unit", "request", whose]:
            return whose == name
        case ["--json", *rest]:
            return rest[:1] in (["ask"], ["asks"], ["done"])
    return arguments[:1] in (["ask"], ["asks"], ["done"], ["--version"], ["--help"])


def main(paths: Paths, name: str, call: str, run: Callable[[], None]) -> int:
    """`run` does what `sys.argv` then says."""
    try:
        arguments, status = calls.take(str(catalog.CALLS.path(paths, name)), call if call.isalnum() else "")
    except (OSError, ValueError):
        return 1
    code: object = "harnessgen: in confinement it has only `ask`, `asks` and `done`; anything else is for the operator"
    if is_allowed(arguments, name):
        _end_with_the_caller(status)
        sys.argv[1:], code = arguments, 0
        os.environ["HARNESSGEN_HARNESS"] = name if arguments[0] != "hook" else os.environ.get("HARNESSGEN_HARNESS", "")
        try:
            run()
        except SystemExit as exit:
            code = exit.code or 0
    with suppress(OSError):
        if not isinstance(code, int):
            print(code, file=sys.stderr)
        sys.stdout.flush()
        os.write(status, b"%d" % (code if isinstance(code, int) else 1))
    return 0


def _end_with_the_caller(status: int) -> None:
    import _thread

    def watch() -> None:
        caller = select.poll()
        caller.register(status, 0)
        caller.poll()
        os.kill(os.getpid(), signal.SIGTERM)

    _thread.start_new_thread(watch, ())
