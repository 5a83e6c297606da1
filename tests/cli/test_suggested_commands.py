"""Every `harnessgen …` that a message tells the user to run is a command, with options that it has."""

import re
from pathlib import Path

import click
import pytest

from harnessgen.cli.main import harnessgen

ROOT = Path(__file__).parents[2]
SOURCES = [file.read_text() for folder in ("cli", "controller") for file in (ROOT / folder).rglob("*.py")]
FOUND = {each for text in SOURCES for each in re.findall(r"`harnessgen ([a-z][^`\n]*)`", text)}
# These are for units and agents, and never reach click.
SUGGESTED = sorted(each for each in FOUND if each.split()[0] not in ("unit", "hook", "controller"))


@pytest.mark.parametrize("line", SUGGESTED)
def test_it_exists(line):
    command, words = harnessgen, line.partition(" -- ")[0].split()
    while isinstance(command, click.Group) and words:
        command = command.get_command(click.Context(command), words.pop(0))
    assert command is not None
    assert {word for word in words if word.startswith("--")} <= {name for each in command.params for name in each.opts}
