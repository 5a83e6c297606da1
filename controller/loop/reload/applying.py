"""Make a config the one in force: units first, then the copy that ticks and hooks read."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from ...agents.registry import AGENTS
from ...base import code, machine
from ...base.errors import Refusal
from ...base.files import locked, stamps_of
from ...base.paths import Paths
from ...base.values import replace
from ...config.load import Loaded, load_config
from ...config.stored import to_json
from ...facts.gathering import Gatherer
from ...model.facts import Applied
from ...model.notices import Notice, Priority
from ...model.phases import Phase
from ...rules import projects
from ...rules.life import renames
from ...store import catalog, last_good, phone_files, reloads, trouble
from ...store.announcing import announce
from ...store.installation import executable_for_units
from ...store.trouble import report_trouble
from ...store.zone import zone_stamp
from ...systemd.bus import Manager
from ...systemd.units import unit_of
from . import unit_files
from .render import render_units, renew_at, timetables

TIMEOUT = 60.0
RETRY_AFTER = 10.0
MOST_LINES = 20
REFUSED = "config-refused"

Change = Callable[[Applied], Applied]


class InForce(NamedTuple):
    changed: bool
    renew_at: datetime | None


async def apply_config(paths: Paths, manager: Manager, *, reread: bool = True, asked: bool = False) -> Loaded | None:
    """Puts the config in force, unless it is refused. `asked` logs its errors even if they are not news."""
    with locked(catalog.RELOAD_LOCK.path(paths), TIMEOUT):
        previous = reloads.last_attempt(paths)
        attempt = replace(previous, code=code.RUNNING, zone=zone_stamp(paths), retry_at=None)
        loaded = None
        if reread:
            # Stamped before the read, so that an edit during it counts as another edit.
            before = stamps_of(previous.sources)
            loaded = load_config(paths.config, AGENTS)
            sources = {source: before.get(source, now) for source, now in stamps_of(loaded.sources).items()}
            attempt = replace(attempt, sources=sources, errors=tuple(map(str, loaded.errors)))
            _tell_of_errors(paths, attempt.errors, asked=asked)
        main = loaded.config if loaded else None
        try:
            in_force = await _put_in_force(paths, manager, lambda old: projects.with_main(old, main) if main else old)
        except (OSError, Refusal) as error:
            why = f"{error.strerror} ({error.filename or paths.state})" if isinstance(error, OSError) else str(error)
            report_trouble(paths, "config-unapplied", f"Cannot apply the config: {why}.")
            with suppress(OSError):
                reloads.note_attempt(paths, replace(attempt, retry_at=time.monotonic() + RETRY_AFTER))
            raise Refusal(f"cannot apply the config: {why}") from error
        if in_force.changed and loaded:
            announce(paths, Notice("config-applied", None, f"Applied {paths.config}.", "reload"))
            _tell(paths, "config-warning", "", tuple(map(str, loaded.warnings)), Priority.WARNING)
        report_trouble(paths, "config-unapplied", "")
        try:
            reloads.note_attempt(paths, replace(attempt, renew_at=in_force.renew_at))
        except OSError as error:  # a Refusal keeps no tick from running
            raise Refusal(f"cannot write in {paths.runtime}: {error.strerror}", hint="free some space there") from error
        return loaded


async def change_projects(paths: Paths, manager: Manager, change: Change) -> None:
    with locked(catalog.RELOAD_LOCK.path(paths), TIMEOUT):
        await _put_in_force(paths, manager, change)


async def _put_in_force(paths: Paths, manager: Manager, change: Change) -> InForce:
    stored, damage, _ = found = last_good.load(paths)
    old = stored or Applied()
    new = change(old)
    gatherer, listing = Gatherer(paths), await manager.listing()
    now, facts = machine.now(), gatherer.with_units(gatherer.read_files(), listing).facts
    up = {name for name, phase in facts.phases.items() if phase is not Phase.DOWN}
    new = renames.succeed(old, new, facts, now)
    if stored and new.config.budget.day_starts != old.config.budget.day_starts:
        new = replace(new, days_kept=replace(facts, applied=old).calendar.to_keep(now))
    retired = new.retired
    # As text, so that a change of order counts.
    changed = json.dumps(to_json(new.config)) != json.dumps(to_json(old.config))
    new = replace(new, at=now if changed else old.at)
    projects.check_units_differ(new)

    harnesses = [*new.config.harnesses.values(), *(entry.harness for entry in retired.values())]
    tables = timetables(renames.carry_over(replace(facts, applied=new)), now)
    has_phone = phone_files.is_set(paths)
    units = render_units(harnesses, paths, executable_for_units(paths), tables, new.config, has_phone=has_phone)
    # A unit that is up keeps its file, or its stop would run no hook.
    await unit_files.replace_all(paths, manager, units, keep=set(map(unit_of, up)))
    if stored is None or damage or changed or replace(new, config=old.config) != old:
        paths.make_private_folders()
        if damage:
            last_good.set_aside(paths, found)
        last_good.write(paths, new)
    for name, was in new.renamed.items() - old.renamed.items():
        message = f"Renamed from {was}: it keeps that one's intent, lease, pause and conversation."
        announce(paths, Notice("renamed", name, message, was))
    return InForce(changed, renew_at(tables))


def _tell_of_errors(paths: Paths, errors: tuple[str, ...], *, asked: bool) -> None:
    text = "\n".join(errors)
    is_news = trouble.note(paths, REFUSED, text) != text
    if errors and (asked or is_news):
        applied = None
        with suppress(Refusal):
            applied = last_good.read(paths)
        has_one = applied and applied.config.harnesses
        preface = "Config refused; the last good one stays: " if has_one else "Config refused, so nothing starts: "
        _tell(paths, REFUSED, preface, errors, Priority.ERROR, notify=is_news)


def _tell(
    paths: Paths, kind: str, preface: str, lines: tuple[str, ...], priority: Priority, *, notify: bool = False
) -> None:
    """Journals each line. One notification stands for them all."""
    for number, line in enumerate(lines[:MOST_LINES]):
        announce(paths, Notice(kind, None, preface + line, line, priority=priority, notify=notify and number == 0))
