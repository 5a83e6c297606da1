"""`-H HOST`: run the command there, over the user's own ssh. With several, what they report is merged."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any, NamedTuple

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.text import one_line
from ..controller.store.installation import own_executable
from ..controller.store.last_listing import Line
from . import listing
from .output import complain, print_json, print_table, say, width_of

HERE = "."
MERGED = ("list", "status", "usage", "report", "tasks", "review")
ARRAYS = ("list", "tasks", "review")
# Each machine numbers its own tasks.
FOR_ONE_MACHINE = re.compile(r"[0-9]+|--(cancel|move|first|edit)")
ANSWERS_WITHIN = 60.0
_NOT_OURS = (ValueError, KeyError, TypeError, AttributeError)
# A command over ssh reads no profile, and gets no XDG_RUNTIME_DIR from an sshd without PAM.
_THERE = (
    'export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-/run/user/$(id -u)}"; '
    'PATH="$PATH:$HOME/.local/bin"; exec harnessgen "$@"'
)
# Undoes what a host's entry may set up for a login, with which ssh would refuse our command, skip it or drop its input.
_OPTIONS = ("RemoteCommand=none", "SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no", "LogLevel=ERROR")


class Answer(NamedTuple):
    host: str
    output: str
    warnings: list[str]
    problem: str = ""


def run(hosts: Sequence[str], words: Sequence[str]) -> None:
    """Runs a command on each host. `words` are the command and all that follows it."""
    machine.require_operator("act on another machine")  # which would take it for the operator
    hosts = list(dict.fromkeys(hosts))
    if bad := [host for host in hosts if not re.fullmatch(r"[^\s-]\S*", host)]:
        raise click.BadParameter(f"{bad[0][:100]!r} is not a host", param_hint="-H")
    if set(hosts) != {HERE} and shutil.which("ssh") is None:
        raise Refusal("ssh is not installed", hint="install openssh-client")
    if len(hosts) == 1:
        command = _command(hosts[0], words, "-t" if sys.stdin.isatty() and sys.stdout.isatty() else "-T")
        os.execvp(command[0], command)
    verb = next((word for word in words if not word.startswith("-")), "")
    if verb not in MERGED:
        raise click.UsageError(f"with several -H, the command is one of {', '.join(MERGED)}")
    if verb in ("tasks", "review") and any(map(FOR_ONE_MACHINE.fullmatch, words)):
        raise click.UsageError(f"with several -H, {verb} only lists; give one -H to see or change a task")
    if verb == "status" and sum(not word.startswith("-") for word in words) > 1:
        raise click.UsageError("with several -H, status takes no name; give one -H to see one harness")
    with ThreadPoolExecutor(len(hosts)) as pool:
        answers = list(pool.map(lambda host: _ask(host, ["--json", *words] if verb == "list" else words), hosts))
    if "--json" in words:
        answers = _print_json(answers, is_array=verb in ARRAYS)
    else:
        answers = _print_list(answers) if verb == "list" else _print_lines(answers)
    for answer in answers:
        for text in [answer.problem] if answer.problem else answer.warnings:
            complain(f"{answer.host}: {text}")
    raise click.exceptions.Exit(int(all(answer.problem for answer in answers)))


def _command(host: str, words: Sequence[str], *options: str) -> list[str]:
    if host == HERE:
        return [own_executable(), *words]
    line = " ".join(map(quoted, ["sh", "-c", _THERE, "sh", *words]))
    return ["ssh", *options, *(f"-o{option}" for option in _OPTIONS), "--", host, line]


def quoted(word: str) -> str:
    """Quotes a word for the login shell there, which may be fish: that reads a backslash inside single quotes."""
    return "'" + re.sub(r"['\\]", lambda found: f"'\\{found[0]}'", word) + "'"


def _ask(host: str, words: Sequence[str]) -> Answer:
    command = _command(host, words, "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10")
    try:
        done = subprocess.run(command, input="", capture_output=True, errors="replace", timeout=ANSWERS_WITHIN)
    except subprocess.TimeoutExpired:
        return Answer(host, "", [], f"no answer in {ANSWERS_WITHIN:.0f} s")
    said = [line.removeprefix("harnessgen: ") for line in done.stderr.splitlines() if line.strip()]
    return Answer(host, done.stdout, said, (said or [f"exit status {done.returncode}"])[-1] if done.returncode else "")


def _parsed(answer: Answer) -> Any:
    """Its JSON, from the first bracket that starts a line, since a login script may have printed before it."""
    start = re.search(r"(?m)^[\[{]", answer.output)
    return json.loads(answer.output[start.start() :] if start else "")


def _garbled(answer: Answer) -> Answer:
    return answer._replace(problem=answer.problem or "its answer is not harnessgen's")


def _print_json(answers: list[Answer], *, is_array: bool) -> list[Answer]:
    """Prints the answers as one. Every array's items gain `host`, and other values are the first host's."""
    items: list[object] = []
    merged: dict[str, Any] = {}
    judged = []
    for answer in answers:
        try:
            found, host = _parsed(answer), {"host": answer.host}
            if is_array:
                items += [host | each for each in found]
            for key, value in () if is_array else found.items():
                if isinstance(value, list):
                    merged.setdefault(key, []).extend(host | each for each in value)
                else:
                    merged.setdefault(key, value)
        except _NOT_OURS:
            answer = _garbled(answer)
        judged.append(answer)
    silent = [{"host": each.host, "problem": each.problem} for each in judged if each.problem]
    print_json(items if is_array else merged | {"unanswered": silent})
    return judged


def _print_list(answers: list[Answer]) -> list[Answer]:
    table: list[Sequence[Any]] = [["HOST", *listing.COLUMNS, "ACTIVITY"]]
    judged = []
    for answer in answers:
        try:
            lines = [Line(fields, _upcoming(fields), "") for fields in _parsed(answer)]
            table += [[answer.host, *listing.cells(line), listing.notes(line)] for line in lines]
        except _NOT_OURS:
            answer = _garbled(answer)
        judged.append(answer)
    print_table(table)
    return judged


def _upcoming(fields: dict[str, Any]) -> str:
    """The NEXT cell, in this machine's zone so that the table has only one."""
    if "next" not in fields:
        return "-"
    return f"{fields['next']['verb']} {datetime.fromisoformat(fields['next']['at']).astimezone():%a %Y-%m-%d %H:%M %Z}"


def _print_lines(answers: list[Answer]) -> list[Answer]:
    names = ["HOST", *(one_line(answer.host) for answer in answers)]
    width = max(map(width_of, names))
    say(names[0])
    for name, answer in zip(names[1:], answers, strict=True):
        for line in answer.output.splitlines():
            say(f"{name}{' ' * (width - width_of(name))}  {line}".rstrip())
    return answers
