"""When the config should be applied without being asked for."""

import asyncio
import time
from typing import Literal

from harnessgen.controller import edits, machine
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.facts import Facts
from harnessgen.controller.rules.phases import Phase

# reload reads harness.toml again, as does asked, for SIGHUP. refresh renders the last good config again.
Chore = Literal["reload", "asked", "refresh"]


async def chore_due(paths: Paths, attempt: edits.Attempt, facts: Facts, *, has_last_good: bool) -> Chore | None:
    follows_file = facts.applied.config.watch_config or not has_last_good
    if follows_file and edits.is_edited(attempt):
        return "reload" if await _writer_is_done(attempt) else None
    if attempt.retry_at is not None:
        return ("reload" if follows_file else "refresh") if time.monotonic() >= attempt.retry_at else None
    if not has_last_good:
        return "reload"
    gone = any(facts.phase(name) is Phase.DOWN for name in facts.applied.retired)
    timers_due = attempt.renew_at and (attempt.renew_at <= machine.now() or attempt.zone != machine.zone_stamp(paths))
    return "refresh" if gone or timers_due or attempt.code != edits.code_stamp() else None


async def _writer_is_done(attempt: edits.Attempt) -> bool:
    before = edits.stamps_of(edits.files_of(attempt))
    await asyncio.sleep(edits.QUIET)
    files = edits.files_of(attempt)
    return edits.stamps_of(files) == before and not any(map(edits.is_being_written, files))
