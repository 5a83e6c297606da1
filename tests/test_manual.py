"""The manual's links and commands, and its two references. tests/config/test_config_reference.py loads its configs."""

import re
import runpy
import shlex
import sys
from itertools import takewhile
from pathlib import Path

import click
import pytest

from harnessgen.cli.main import harnessgen

ROOT = Path(__file__).parent.parent
USER_PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*USER_PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/contributing/*.md"))]
BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def commands_in(line):
    """The arguments of each call of harnessgen in a line of shell, up to any redirection."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = ["&&", *lexer]
    for at, word in enumerate(words):
        if word == "harnessgen" and words[at - 1] in ("&&", "||", ";", "|"):
            yield tuple(takewhile(lambda each: each[0] not in lexer.punctuation_chars, words[at + 1 :]))


def shell_lines(page):
    for language, block in BLOCK.findall(page.read_text()):
        if language == "sh":
            yield from block.splitlines()
        elif language == "console":
            yield from re.findall(r"(?m)^\$ (.*)", block)


EXAMPLES = sorted({words for page in PAGES for line in shell_lines(page) for words in commands_in(line)})


def parse(command, words, parent=None):
    """As click does before it runs a command. Nothing is run."""
    context = command.make_context(command.name, list(words), parent)
    if isinstance(command, click.Group):
        _, rest, _ = command.make_parser(context).parse_args(list(words))
        _, child, rest = command.resolve_command(context, rest)
        parse(child, rest, context)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_every_page_is_in_a_table_of_contents():
    for index, folder in ((ROOT / "README.md", "docs/"), (ROOT / "docs/contributing/README.md", "")):
        pages = [f"{folder}{page.name}" for page in (index.parent / folder).glob("*.md") if page != index]
        assert [page for page in pages if f"]({page})" not in index.read_text()] == []


@pytest.mark.parametrize("words", EXAMPLES, ids=" ".join)
def test_an_example_parses(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # An example may name a file that only its reader has.
    words = [word.removeprefix("~/") for word in words]
    for file in (Path(word) for word in words if word.endswith((".md", ".json"))):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    parse(harnessgen, words)


@pytest.mark.parametrize("line", ["stauts", "send app --fil x", "overnight resume --now", "-H x report --since", "why"])
def test_a_wrong_example_would_not(line):
    (words,) = commands_in(f"cd app && harnessgen {line} | cat  # a comment")
    with pytest.raises(click.UsageError):
        parse(harnessgen, words)


def test_the_references_are_current(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    made = runpy.run_path(str(ROOT / "docs/make-reference"))["made"]()
    assert [page.name for page in made if page.read_text() != made[page]] == [], "run docs/make-reference"
