"""What a harness's path unit starts: record the firing, and leave it to a tick to run."""

import os

from harnessgen.controller.errors import Refusal
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules import firings
from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.rules.facts import Phase
from harnessgen.controller.systemd import journal
from harnessgen.controller.unit.context import Context


def main(paths: Paths, name: str) -> int:
    try:
        Context(paths, name, Phase.DOWN).change(_fire, or_keep=True)
    except Refusal as refusal:
        journal.send(Event("firing-lost", name, f"A firing is lost: {refusal}.", refusal.problem, None, Priority.ERROR))
    return 0


def _fire(case: Case) -> Case:
    triggers, changed = case.harness.triggers, os.environ.get("TRIGGER_PATH")
    if not triggers or not case.record.enabled:
        return case
    trigger = next((each for each in triggers if os.path.normpath(each.watch) == changed), triggers[0])
    return firings.fire(case, f"path.{trigger.name}")
