"""Templates: four forms, and no logic. Which paths a harness has, and how one is filled in."""

import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import NamedTuple

from .config import Harness

LITERAL_OPEN = "literal_open"
_PLACEHOLDER = re.compile(r"\{\{ *(untrusted +)?([A-Za-z_][\w.]*)(\?)? *\}\}", re.ASCII)

_ALWAYS = ("harness.name", "harness.workdir", "run.started_at", "run.date", LITERAL_OPEN)
_OF_A_FIRING = ("run.id", "run.trigger", "run.source")
_OF_AN_OUTCOME = ("run.outcome", "run.exit_code")
_OF_AN_EVENT = ("event.file", "event.id", "event.kind", "event.source", "event.received_at")
_OF_A_FORGE = ("event.name", "event.action", "event.repo", "event.number", "event.url", "event.sha", "event.actor")
UNTRUSTED = ("event.title", "event.body", "event.comment", "event.ref", "event.files")
_OTHERS = ("model", "prompt", "prompt_file", "run.datadir")
PATHS = (*_ALWAYS, *_OF_A_FIRING, *_OF_AN_OUTCOME, *_OF_AN_EVENT, *_OF_A_FORGE, *UNTRUSTED, *_OTHERS)
_NO_FOLDER_NAMES = ("harness.workdir", "run.datadir", "event.file", "event.url", "prompt", "prompt_file")


class Use(Enum):
    """In argv and workdir, braces that are no placeholder there stay as written: they may be another program's."""

    PROMPT = "a prompt template"
    ARGV = "argv"
    WORKDIR = "workdir"
    PRE_RUN = "pre_run"
    POST_RUN = "post_run"


class Placeholder(NamedTuple):
    path: str
    optional: bool
    untrusted: bool
    written: str


def split(text: str) -> Iterator[str | Placeholder]:
    """Text in which `{{` is left has a bad form."""
    done = 0
    for found in _PLACEHOLDER.finditer(text):
        yield text[done : found.start()]
        yield Placeholder(found[2], bool(found[3]), bool(found[1]), found[0])
        done = found.end()
    yield text[done:]


def why_not(placeholder: Placeholder, harness: Harness, use: Use) -> str:
    """Completes "{{path}} "; empty if it may stand there."""
    path, is_hook = placeholder.path, use in (Use.PRE_RUN, Use.POST_RUN)
    of_an_event = path.startswith("event.")
    problems = {
        "is no path that harnessgen knows": path not in PATHS,
        "needs a prompt, a schedule or triggers": not harness.is_job and (use is Use.WORKDIR or path == "run.datadir"),
        "cannot be used with worktree": use is Use.WORKDIR and harness.worktree,
        "cannot name a folder": use is Use.WORKDIR and path in _NO_FOLDER_NAMES,
        "is only for post_run": path in _OF_AN_OUTCOME and use is not Use.POST_RUN,
        "is not for a hook, which may name only event.file": is_hook and of_an_event and path != "event.file",
        "is text from outside, and only for a prompt template": path in UNTRUSTED and use is not Use.PROMPT,
        "is text from outside, so write untrusted before its path": path in UNTRUSTED and not placeholder.untrusted,
        "is no text from outside, so leave out untrusted": placeholder.untrusted and path not in UNTRUSTED,
        "needs untrusted_inline = true": placeholder.untrusted and not harness.untrusted_inline,
        "needs model to be set": path == "model" and harness.model is None and not placeholder.optional,
        "needs a schedule or triggers": path in _OF_A_FIRING and not harness.fired,
        "needs triggers": of_an_event and not harness.triggers,
        "needs a webhook trigger": path in _OF_A_FORGE and harness.watches == harness.triggers,
        "needs a ?, as a scheduled run has no event": (of_an_event or path == "run.source")
        and harness.schedule is not None
        and not placeholder.optional,
        "is only for the argv of a command with a prompt": path in ("prompt", "prompt_file")
        and not (use is Use.ARGV and harness.one_shot),
        'needs prompt_delivery = "file"': path == "prompt_file" and harness.prompt_delivery != "file",
        'needs prompt_delivery = "argv"': path == "prompt" and harness.prompt_delivery not in (None, "argv"),
    }
    return next((problem for problem, applies in problems.items() if applies), "")


def placeholders(text: str, harness: Harness, use: Use) -> list[Placeholder]:
    """Those that are filled in."""
    return [part for part in split(text) if isinstance(part, Placeholder) and not why_not(part, harness, use)]


def texts_of(harness: Harness, prompt_template: str = "") -> list[tuple[str, Use]]:
    words = {Use.ARGV: harness.argv[1:], Use.PRE_RUN: harness.pre_run[1:], Use.POST_RUN: harness.post_run[1:]}
    words |= {Use.PROMPT: (prompt_template or harness.prompt_template or "",), Use.WORKDIR: (str(harness.workdir),)}
    return [(text, use) for use, texts in words.items() for text in texts if "{{" in text]


def used_by(harness: Harness, prompt_template: str = "") -> list[Placeholder]:
    return [each for text, use in texts_of(harness, prompt_template) for each in placeholders(text, harness, use)]


def has_own_folders(harness: Harness) -> bool:
    """Whether each run works in a folder that is made for it."""
    return bool(harness.workdir and placeholders(str(harness.workdir), harness, Use.WORKDIR))


def fill(text: str, harness: Harness, use: Use, values: Mapping[str, str], written: Callable[[str], str] = str) -> str:
    """In one pass, so that no value is taken for a placeholder. `written` changes the text between them."""

    def filled(part: str | Placeholder) -> str:
        if isinstance(part, str):
            return written(part)
        if why_not(part, harness, use):
            return written(part.written)
        value = "{{" if part.path == LITERAL_OPEN else values.get(part.path, "")
        return value.replace("/", "-") if use is Use.WORKDIR else value

    return "".join(map(filled, split(text)))
