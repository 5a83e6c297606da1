"""The text of every unit file. Equal input gives equal bytes."""

import os
from collections.abc import Iterable
from datetime import datetime
from importlib.resources import files
from itertools import islice

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...agents.programs import has_terminal
from ...agents.registry import AGENTS
from ...base.paths import Paths
from ...model.config import Config, Harness
from ...model.facts import Facts
from ...rules.life.preparation import open_case
from ...rules.notifications import HOOK_NAMES
from ...store import catalog
from ...systemd import journal, quoting, services, units
from ...systemd.datagrams import JOURNAL_SOCKET

# The first line of each file that we may replace or delete.
HEADER = "# Written by harnessgen."
UNIT_TYPES = (".service", ".timer", ".path", ".slice")
# Generated even where a package has the static units, as they must outlast its files.
BACKSTOP_TEMPLATES = {
    services.BACKSTOP: "backstop.service.j2",
    services.BACKSTOP_TIMER: "backstop.timer.j2",
    services.BACKSTOP_PATH: "backstop.path.j2",
    services.BACKSTOP_NOTIFY: "backstop-notify.service.j2",
    services.BACKSTOP_DROP_IN: "backstop.conf.j2",
}
LISTED = 128  # firings, in one timer

Timetables = dict[str, list[datetime]]


def timetables(facts: Facts, now: datetime) -> Timetables:
    """The coming firings that each schedule's timer lists. OnCalendar= cannot say what cron means."""
    return {
        name: list(
            islice(schedule.after(now, facts.zone, open_case(harness, facts, now).record.runs.armed_at or now), LISTED)
        )
        for name, harness in facts.applied.config.harnesses.items()
        if (schedule := harness.schedule)
    }


def renew_at(tables: Timetables) -> datetime | None:
    """When the first of them is half used up."""
    return min((firings[LISTED // 2] for firings in tables.values() if len(firings) == LISTED), default=None)


def render_units(
    harnesses: Iterable[Harness],
    paths: Paths,
    executable: str,
    tables: Timetables,
    config: Config | None = None,
    *,
    has_phone: bool = False,
) -> dict[str, str]:
    """Each unit's text, by its path within the unit folder. `config` is for those that belong to no harness."""
    jinja = Environment(
        loader=PackageLoader("harnessgen.templates", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    jinja.filters.update(prose=quoting.prose, word=quoting.word, script=quoting.script, normal_path=os.path.normpath)
    jinja.filters.update(listed_path=quoting.listed_path)
    jinja.globals.update(header=HEADER, paths=paths, executable=executable, units=units, services=services)
    jinja.globals.update(catalog=catalog)
    rendered, watchers = {}, []
    for harness in harnesses:
        name, agent = harness.name, AGENTS.get(harness.adapter)
        templates = {units.unit_of(name): "harness.service.j2"}
        if harness.schedule:
            templates[units.timer_of(name)] = "harness.timer.j2"
        if harness.watches:
            templates |= {units.path_unit_of(name): "harness.path.j2", units.fire_unit_of(name): "fire.service.j2"}
        for unit, template in templates.items():
            rendered[unit] = jinja.get_template(template).render(
                harness=harness,
                has_terminal=has_terminal(harness),
                clean_exit_codes=agent.clean_exit_codes if agent else (),
                firings=tables.get(name, ()),
            )
        watchers += units.watchers_of(harness)
    if config and config.webhook_listen and config.webhooks:
        socket = jinja.get_template("webhooks.socket.j2")
        rendered[services.WEBHOOKS_SOCKET] = socket.render(address=config.webhook_listen)
        watchers.append(services.WEBHOOKS_SOCKET)
    if has_phone:
        rendered[services.PHONE] = jinja.get_template("phone.service.j2").render()
        watchers.append(services.PHONE)
    if watchers:
        rendered[units.WATCHERS_DROP_IN] = jinja.get_template("watchers.conf.j2").render(watchers=watchers)
    drop_in = jinja.get_template("installation.conf.j2")
    for unit, arguments in services.ARGUMENTS.items():
        rendered[services.DROP_INS[unit]] = drop_in.render(unit=unit, arguments=arguments)
    rendered[services.NOTIFY_DROP_IN] = jinja.get_template("notify-path.conf.j2").render()
    return rendered | _render_backstop(jinja)


def _render_backstop(jinja: Environment) -> dict[str, str]:
    values = {
        "journal_socket": JOURNAL_SOCKET,
        "hook_names": HOOK_NAMES,
        "message_id": journal.message_id,
        "runtime_folder": lambda file: f"%t/harnessgen/{file.pattern.rpartition('/')[0]}",
        "source": lambda name: files("harnessgen.templates").joinpath(name).read_text(),
    }
    return {unit: jinja.get_template(template).render(values) for unit, template in BACKSTOP_TEMPLATES.items()}


def static_units() -> dict[str, str]:
    # During an upgrade the folder also holds the package manager's copies, such as NAME.dpkg-tmp.
    shipped = (file for file in files("harnessgen.units").iterdir() if file.name.endswith(UNIT_TYPES))
    return {file.name: f"{HEADER}\n{file.read_text()}" for file in shipped}
