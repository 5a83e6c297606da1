"""Fetches what is committed in a clone outside any task, so that its owner has it whatever becomes of the clone."""

from contextlib import suppress

from ..base.errors import Refusal
from ..base.paths import Paths
from ..git.branches import HEADS
from ..model.phases import Phase
from ..store import catalog, documents
from ..store.installation import executable_for_units
from ..store.worktrees import Worktree
from . import answering
from .context import Context
from .workplace import Workplace

AFTER = 4  # seconds, so that a burst of commits is one fetch, and none is in the way between two tasks
# No process starts unless the branch has moved. A fetch that fails is tried again with the next commit.
_WHEN_IT_MOVES = f"""log=$1 seen=$2; shift 2; : >"$seen"
tail -n 0 -s {AFTER} -F "$log" 2>/dev/null | while read -r _; do
[ "$seen" -nt "$log" ] || {{ sleep {AFTER}; : >"$seen"; "$@" </dev/null; }}; done &"""


def start_beside(paths: Paths, name: str, tree: Worktree) -> None:
    documents.make_parent(catalog.LAST_FETCH, paths)
    log, seen = tree.folder / ".git/logs" / HEADS / tree.branch, catalog.LAST_FETCH.path(paths, name)
    answering.start_shell(_WHEN_IT_MOVES, log, seen, executable_for_units(paths), "unit", "fetch", name)


def main(paths: Paths, name: str) -> int:
    with suppress(Refusal, OSError):  # they stay in the clone, and the next launch or task says why
        Workplace.of(Context(paths, name, Phase.RUNNING)).fetch()
    return 0
