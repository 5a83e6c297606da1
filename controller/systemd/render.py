"""The text of every unit file. Equal input gives equal bytes."""

from collections.abc import Iterable
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.config.model import Harness
from harnessgen.controller.paths import Paths
from harnessgen.controller.systemd import quoting, services, units
from harnessgen.controller.terminal import has_terminal

# The first line of each file that we may replace or delete.
HEADER = "# Written by harnessgen."


def render_units(harnesses: Iterable[Harness], paths: Paths, executable: str) -> dict[str, str]:
    """By path within the unit folder."""
    jinja = Environment(
        loader=PackageLoader("harnessgen.templates", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters.update(prose=quoting.prose, word=quoting.word)
    jinja.globals.update(header=HEADER, paths=paths, executable=executable, units=units)
    service = jinja.get_template("harness.service.j2")
    rendered = {
        units.unit_of(harness.name): service.render(
            harness=harness,
            has_terminal=has_terminal(harness),
            clean_exit_codes=AGENTS[harness.adapter].clean_exit_codes if harness.adapter in AGENTS else (),
        )
        for harness in harnesses
    }
    drop_in = jinja.get_template("installation.conf.j2")
    return rendered | {
        services.DROP_INS[unit]: drop_in.render(arguments=arguments) for unit, arguments in services.ARGUMENTS.items()
    }


def static_units() -> dict[str, str]:
    shipped = files("harnessgen.units").iterdir()
    return {file.name: f"{HEADER}\n{file.read_text()}" for file in shipped if file.name.startswith("harnessgen")}
