"""`harnessgen status NAME`: what `why`, `describe` and `tasks` tell of one harness, from one look."""

import shlex

from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.views import digest, reviewing, task_json
from ..controller.views import tasks as view
from .inspection import described, print_details
from .output import print_json, say, wants_json
from .showing import sentence, warned_survey
from .tasks import print_tasks


def show(name: str) -> None:
    seen, paths = warned_survey(), Paths.from_environment()
    row, facts = seen.rows[known(name, seen.rows)], seen.facts
    waiting = [task for task in view.all_open(paths, facts) if view.concerns(facts, task, [name])]
    awaiting = reviewing.ids_awaiting(paths, facts, name)
    if wants_json():
        more = {"why": sentence(row), "tasks": task_json.all_as_json(waiting, facts), "awaiting_review": awaiting}
        print_json(described(row) | more)
        return
    say(sentence(row))
    say()
    print_details(row, but="why")
    say()
    if waiting:
        print_tasks(seen, waiting)
    else:
        say("No task waits or runs.")
    if awaiting:
        count = f"{digest.counted(len(awaiting), 'task')} {'awaits' if len(awaiting) == 1 else 'await'}"
        say(f"{count} a verdict: harnessgen review {shlex.quote(name)}")
