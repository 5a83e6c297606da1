"""Write the man pages under a folder, from the commands and the config's keys as the code declares them.

docs/make-reference makes the manual's two references with the same functions.
"""

import inspect
import json
import re
import sys
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from time import gmtime, strftime
from typing import Any, NamedTuple

import click
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from harnessgen.cli.main import harnessgen
from harnessgen.controller.config.keys import SECTIONS, Applies, Key, Section

PAGES = ("harnessgen.1", "harness.toml.5")
ESCAPES = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
TYPES = {"string": "string", "boolean": "true | false", "integer": "whole number", "number": "number"}
ONLY = {
    Applies.WITH_HOURS: "Only with operating hours.",
    Applies.ONE_SHOT: "Only with a prompt.",
    Applies.AGENT: "Only for an agent.",
    Applies.TERMINAL_AGENT: "Only for an agent without a prompt.",
    Applies.FIRED: "Only with a schedule or triggers.",
}


class Entry(NamedTuple):
    usage: str
    help: list[str]
    options: list[tuple[str, str]]
    epilog: list[str]


def roff(text: object) -> str:
    """One line of text in which nothing is a request or an escape."""
    escaped = "".join(ESCAPES.get(c) or (c if c.isascii() else rf"\[u{ord(c):04X}]") for c in str(text))
    return r"\&" + " ".join(escaped.split())


def entries(command: click.Command, context: click.Context) -> Iterator[Entry]:
    """The command, and then every command under it."""
    yield Entry(
        usage=" ".join([context.command_path, *command.collect_usage_pieces(context)]),
        help=re.split(r"\n\s*\n", inspect.cleandoc(command.help or "").partition("\f")[0].replace("\b", "")),
        options=[
            record
            for each in command.params
            if isinstance(each, click.Option) and (record := each.get_help_record(context))
        ],
        epilog=[line for line in (command.epilog or "").replace("\b", "").splitlines() if line.strip()],
    )
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            child = command.get_command(context, name)
            if child is not None and not child.hidden:
                yield from entries(child, click.Context(child, parent=context, info_name=name))


def all_entries() -> Iterator[Entry]:
    return entries(harnessgen, click.Context(harnessgen, info_name="harnessgen"))


def values(schema: Mapping[str, Any]) -> str:
    if "anyOf" in schema:
        return " | ".join(map(values, schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return " | ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    if schema["type"] == "array":
        return f"[{values(schema['items'])}, ...]"
    if schema["type"] == "object":
        return f"{{ NAME = {values(schema['additionalProperties'])}, ... }}"
    bounds = f" from {schema['minimum']} to {schema['maximum']}" if "minimum" in schema else ""
    return TYPES[schema["type"]] + bounds


def default_shown(key: Key, section: Section) -> str:
    default = section.default_of(key)
    return key.default_text or ("" if default is None else json.dumps(default))


def explain(key: Key, section: Section) -> str:
    shown = default_shown(key, section)
    return " ".join([key.help, ONLY.get(key.applies, ""), f"Default: {shown}." if shown else ""])


def write_pages(folder: Path, epoch: int) -> None:
    jinja = Environment(loader=FileSystemLoader(Path(__file__).parent), undefined=StrictUndefined, trim_blocks=True)
    jinja.filters.update(roff=roff, values=values, explain=explain)
    program, *commands = all_entries()
    jinja.globals.update(version=version("harnessgen"), date=strftime("%Y-%m-%d", gmtime(epoch)))
    for page in PAGES:
        text = jinja.get_template(f"{page}.j2").render(program=program, commands=commands, sections=SECTIONS)
        file = folder / f"man{page[-1]}" / page
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")


if __name__ == "__main__":
    write_pages(Path(sys.argv[1]), int(sys.argv[2]))
