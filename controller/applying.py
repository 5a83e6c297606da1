"""Make a config the one in force: units first, then the copy that ticks and hooks read."""

import json
import time
from contextlib import suppress
from dataclasses import replace

from harnessgen.controller import edits, last_good, machine, programs
from harnessgen.controller.config.load import Loaded, load_config
from harnessgen.controller.config.model import Config
from harnessgen.controller.config.stored import to_json
from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import locked
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.rules.facts import Applied, Phase, Retired
from harnessgen.controller.systemd import journal, unit_files
from harnessgen.controller.systemd.bus import Manager
from harnessgen.controller.systemd.render import render_units
from harnessgen.controller.trouble import report_trouble

PATIENCE = 60.0
RETRY_AFTER = 10.0
MOST_LINES = 20


async def apply_config(paths: Paths, manager: Manager, *, reread: bool = True, asked: bool = False) -> Loaded | None:
    """A config that is refused changes nothing. `asked` logs its errors even if they are not news."""
    with locked(paths.runtime / "reload-lock", PATIENCE):
        previous = edits.last_attempt(paths)
        attempt, loaded = replace(previous, code=edits.code_stamp(), retry_at=None), None
        if reread:
            # Stamped before the read, so that an edit during it counts as another edit.
            before = edits.stamps_of(previous.sources)
            loaded = load_config(paths.config)
            sources = {source: before.get(source, now) for source, now in edits.stamps_of(loaded.sources).items()}
            attempt = replace(attempt, sources=sources, errors=tuple(map(str, loaded.errors)))
            if attempt.errors and (asked or attempt.errors != previous.errors):
                _tell("config-refused", "Config refused; the last good one stays: ", attempt.errors, Priority.ERROR)
        try:
            if await _put_in_force(paths, manager, loaded.config if loaded else None) and loaded:
                journal.send(Event("config-applied", None, f"Applied {paths.config}.", "reload"))
                _tell("config-warning", "", tuple(map(str, loaded.warnings)), Priority.WARNING)
        except (OSError, Refusal) as error:
            why = f"{error.strerror} ({error.filename or paths.state})" if isinstance(error, OSError) else str(error)
            report_trouble(paths, "config-unapplied", f"Cannot apply the config: {why}.")
            with suppress(OSError):
                edits.note_attempt(paths, replace(attempt, retry_at=time.monotonic() + RETRY_AFTER))
            raise Refusal(f"cannot apply the config: {why}") from error
        report_trouble(paths, "config-unapplied", "")
        edits.note_attempt(paths, attempt)
        return loaded


async def _put_in_force(paths: Paths, manager: Manager, config: Config | None) -> bool:
    """Whether the config is a different one."""
    stored = last_good.read(paths)
    old = stored or Applied()
    config = config or old.config
    now, phases = machine.now(), await manager.phases()
    known = {name: Retired(harness, now) for name, harness in old.config.harnesses.items()} | dict(old.retired)
    retired = {
        name: entry
        for name, entry in known.items()
        if name not in config.harnesses and phases.get(name, Phase.DOWN) is not Phase.DOWN
    }
    # As text, so that a change of order counts.
    changed = json.dumps(to_json(config)) != json.dumps(to_json(old.config))

    harnesses = [*config.harnesses.values(), *(entry.harness for entry in retired.values())]
    units = render_units(harnesses, paths, programs.executable_for_units(paths))
    # A unit that is up keeps its file, or its stop would run no hook.
    await unit_files.replace_all(
        paths, manager, units, keep={name for name, phase in phases.items() if phase is not Phase.DOWN}
    )
    if stored is None or changed or retired.keys() != old.retired.keys():
        paths.make_private_folders()
        last_good.write(paths, Applied(config=config, at=now if changed else old.at, retired=retired))
    return changed


def _tell(kind: str, preface: str, lines: tuple[str, ...], priority: Priority) -> None:
    journal.send(*(Event(kind, None, preface + line, line, priority=priority) for line in lines[:MOST_LINES]))
