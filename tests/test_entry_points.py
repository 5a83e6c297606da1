"""Imports are most of what a short process costs, so each entry point that runs often is held to those it needs."""

import subprocess
import sys

import pytest

from harnessgen.controller.agents.registry import AGENTS

# Only `list` needs click; the rest are for a reload, the controller, the TUI or one agent's records.
HEAVY = {"asyncio", "click", "dataclasses", "dbus_next", "inspect", "jinja2", "logging", "rich", "sqlite3", "ssl"}
HEAVY |= {"difflib", "http", "inotify_simple", "segno", "textual", "tomli", "tomllib", "uuid"}
CLICK = {"click", "inspect", "uuid"}
FOR_THREADS_AND_CHILDREN = {"subprocess", "threading"}

LOWEST = {"base", "model", "store", "systemd"}
TO_DECIDE = LOWEST | {"agents", "config", "facts", "rules", "unit"}

# Its arguments, the folders of controller/ that it may import from, and the libraries that it may not import.
OFTEN = {
    "the launcher, with a recipe": ("unit launch a", LOWEST | {"agents", "unit"}, HEAVY | FOR_THREADS_AND_CHILDREN),
    "the start check": ("unit start-check a", TO_DECIDE, HEAVY),
    "the stop hook": ("unit stopped a", TO_DECIDE, HEAVY),
    "a hand-over or a check": ("unit request a", TO_DECIDE | {"git"}, HEAVY),
    "a path's trigger": ("unit fire a", TO_DECIDE, HEAVY),
    "the controller": ("controller", TO_DECIDE | {"git", "loop", "views"}, {"http", "segno", "ssl"}),
    "list": ("list --help", LOWEST | {"agents", "views"}, HEAVY - CLICK),
    **{
        f"the hooks and status line of {adapter}": (
            f"hook {adapter} a",
            LOWEST | {"agents"},
            HEAVY | FOR_THREADS_AND_CHILDREN,
        )
        for adapter in AGENTS
        if adapter != "crush"  # which has none
    },
}

# Goes as far as the executable does before it calls the entry point, which would need systemd.
IMPORT = """
import sys

before = set(sys.modules)
from harnessgen.cli import entry


def import_and_stop(*arguments, real=entry.import_module):
    real(*arguments)
    if sys.argv[1] == "hook":
        from harnessgen.controller.agents.registry import hooks_of

        hooks_of(sys.argv[2])
    sys.exit()


entry.import_module = import_and_stop
try:
    entry.main()
except SystemExit as exit:
    assert not exit.code, exit.code
print(*(name for name, module in sys.modules.items() if module and name not in before), file=sys.stderr)
"""


@pytest.mark.parametrize(("arguments", "folders", "libraries"), OFTEN.values(), ids=list(OFTEN))
def test_what_runs_often_imports_only_what_it_needs(paths, arguments, folders, libraries):
    command = [sys.executable, "-c", IMPORT, *arguments.split()]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    ours = {name.split(".")[2] for name in loaded if name.startswith("harnessgen.controller.")}
    assert "store" in ours and ours - folders == set()
    assert libraries & {name.partition(".")[0] for name in loaded} == set()
