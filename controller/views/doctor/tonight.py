"""`doctor --tonight`: what would keep each agent from working all night, besides what a rehearsal finds."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from ...agents import programs
from ...agents.registry import AGENTS
from ...base.paths import Paths
from ...model.config import Config, Harness
from ...rules import notifications
from ...rules.case import Case
from ...rules.holds import all_holds, reasons, returns_at
from ...rules.runs import firings
from ...rules.tasks import queue
from ...rules.work import idling
from ...store import phone_files, rehearsals
from .. import commits
from ..rows import Row
from ..surveying import Survey
from . import rehearsed
from .finding import Finding

TONIGHT = timedelta(hours=24)
# Warnings of the usual checks that mean no work at night.
_ALSO_STOP_IT = ("lingering-off", "brake-on", "unit-masked", "watcher-stopped", "needs-input", rehearsed.FAILED)
_CANNOT_START = (
    *(
        "brake-on",
        "config-damaged",
        "state-unreadable",
        "runtime-unwritable",
        "env-file-missing",
        "env-file-unreadable",
    ),
    *("program-missing", "workdir-missing", "worktree-impossible", "confine-refused", "tmux-missing", "start-refused"),
)
LIDS = Path("/proc/acpi/button/lid")
_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
_GNOME = ("gsettings", "get", "org.gnome.settings-daemon.plugins.power")
_SLEEPS = ("suspend", "hibernate", "sleep", "poweroff", "shutdown")


class Outlook(NamedTuple):
    harness: str
    ready: bool
    starts_at: datetime | None
    rehearsed: bool  # whole, and as it now is
    version: str = ""
    permission_mode: str = ""
    hooks_answered: bool | None = None


def way_to_open(harness: Harness) -> str:
    """The command with which its owner answers its dialogs."""
    agent = AGENTS[harness.adapter]
    args = [] if harness.one_shot else agent.for_its_dialogs(programs.expand(harness, harness.args))
    return f"harnessgen shell {shlex.quote(harness.name)} -- {shlex.join([programs.program_name(harness), *args])}"


def examine(paths: Paths, seen: Survey) -> Iterator[Finding]:
    """All that can be known without starting anything."""
    rows = [row for row in seen.rows.values() if row.case.agent and row.case.record.enabled]
    if not rows:
        hint = "`harnessgen add NAME` adds one, and `harnessgen start NAME` enables one"
        yield Finding("nothing-tonight", "error", None, "no agent is enabled", hint)
        return
    for row in rows:
        case = row.case
        yield from (*_work(row), *_start(case), *_shared_workdir(case, rows), *_refusals(case.harness))
    yield from (*_sleep_settings(), *_notifications(paths, seen.facts.applied.config))


def to_rehearse(seen: Survey, findings: list[Finding]) -> list[Harness]:
    """The enabled agents, but for any that could not be started anyway."""
    unfit = {each.harness for each in findings if each.id in _CANNOT_START}
    enabled = (case.harness for case in seen.cases if case.agent and case.record.enabled)
    return [] if None in unfit else [harness for harness in enabled if harness.name not in unfit]


def outlooks(paths: Paths, seen: Survey, findings: list[Finding]) -> list[Outlook]:
    # What is wrong with an edit that was refused does not stop what is in force.
    stoppers = [each for each in findings if each.severity == "error" or each.id in _ALSO_STOP_IT]
    stopped = {each.harness for each in stoppers if each.id != "config-refused"}
    untried = {each.harness for each in findings if each.id == rehearsed.OUTDATED}
    found = []
    for case in (case for case in seen.cases if case.agent):
        is_ready, last = (
            case.record.enabled and stopped.isdisjoint({None, case.name}),
            rehearsals.read(paths, case.name),
        )
        learnt = (last.agent_version, last.permission_mode, last.hooks_answered) if last else ()
        is_whole = last is not None and last.is_whole and case.name not in untried
        found.append(Outlook(case.name, is_ready, _starts_at(case), is_whole, *learnt))
    return found


def in_words(outlook: Outlook, case: Case) -> str:
    if not case.record.enabled:
        return f"{case.name} is stopped, and stays so."
    if not outlook.ready or outlook.starts_at is None:
        return f"{case.name} will not work as things stand."
    when = case.say(outlook.starts_at) if outlook.starts_at > case.now else "now"
    works = f"work{' when it is fired' if case.harness.triggers else ''}, from {when}"
    if not outlook.rehearsed:
        return f"{case.name} may {works}, but that has not been rehearsed."
    seen = (
        outlook.version and f"{AGENTS[case.harness.adapter].program} {outlook.version}",
        outlook.permission_mode and f"{outlook.permission_mode} mode",
    )
    return f"{case.name} will {works}{f' ({shown})' if (shown := ', '.join(filter(None, seen))) else ''}."


def _starts_at(case: Case) -> datetime | None:
    if not case.record.enabled:
        return None
    holds = all_holds(case)
    return firings.next_run(case) or (returns_at(case, holds) if holds else case.now)


def _start(case: Case) -> Iterator[Finding]:
    starts, holds = _starts_at(case), all_holds(case)
    if starts is None or starts > case.now + TONIGHT:
        when = f"its next start is {case.say(starts)}" if starts else f"it is {reasons(holds)}"
        hint = holds[0].way_out if holds else f"`harnessgen trigger {shlex.quote(case.name)}` runs it now"
        yield Finding("not-tonight", "error" if holds else "info", case.name, when, hint)


def _work(row: Row) -> Iterator[Finding]:
    case = row.case
    harness, record = case.harness, case.record
    begins_anew = harness.first_prompt and not (harness.resume and record.conversation)
    in_hand = queue.has_work(case) or record.owes_resume or row.activity == "working"
    if not (harness.one_shot or begins_anew or in_hand or idling.is_wanted(case)):
        yield Finding("nothing-to-do", "error", case.name, "it has no task, so it will sit idle", way_to_work(harness))


def way_to_work(harness: Harness) -> str:
    name = shlex.quote(harness.name)
    if AGENTS[harness.adapter].terminal_takes_prompt:
        return f"`harnessgen send {name} TASK` gives it work"
    return f"type its work after `harnessgen attach {name}`, or give it a prompt and a schedule"


def _shared_workdir(case: Case, rows: list[Row]) -> Iterator[Finding]:
    own = os.path.realpath(programs.workdir_of(case.harness))
    others = (row.case for row in rows if row.case.name != case.name)
    if sharers := [each.name for each in others if os.path.realpath(programs.workdir_of(each.harness)) == own]:
        detail = f"{', '.join(sharers)} may work in {own} too, and they could undo each other's changes"
        yield Finding("workdir-shared", "warning", case.name, detail, "set worktree = true on it")


def _refusals(harness: Harness) -> Iterator[Finding]:
    if obstacle := AGENTS[harness.adapter].obstacle(harness):
        yield Finding("start-refused", "error", harness.name, *obstacle)
    if harness.workdir and (refusal := commits.refusal(harness.workdir)):
        hint = f"`git -C {shlex.quote(str(harness.workdir))} status` says what to do"
        yield Finding("git-refuses", "warning", harness.name, f"its commits cannot be read: {refusal}", hint)


def _notifications(paths: Paths, config: Config) -> Iterator[Finding]:
    if not (notifications.has_hook(config) or phone_files.is_set(paths)):
        detail = "notifications reach only this machine's desktop, if it has one"
        yield Finding("notifications-unsent", "warning", None, detail, notifications.WAY_TO_BE_TOLD)


def _sleep_settings() -> Iterator[Finding]:
    def logind(setting: str) -> str:
        return _output_of("busctl", "--system", "get-property", *_LOGIND, setting).partition(" ")[2].strip('"')

    def sleeps(action: str) -> bool:
        return any(word in action for word in _SLEEPS)

    if sleeps(logind("IdleAction")):
        yield _may_sleep("logind suspends it when idle", "set IdleAction=ignore in /etc/systemd/logind.conf")
    if (
        sleeps(_output_of(*_GNOME, "sleep-inactive-ac-type"))
        and _output_of(*_GNOME, "sleep-inactive-ac-timeout") != "0"
    ):
        yield _may_sleep("GNOME suspends it when idle", "turn off Automatic Suspend under Settings, Power")
    if LIDS.is_dir() and sleeps(logind("HandleLidSwitchExternalPower") or logind("HandleLidSwitch")):
        yield _may_sleep("closing its lid suspends it", "leave it open and plugged in")


def _may_sleep(cause: str, hint: str) -> Finding:
    return Finding("machine-sleeps", "warning", None, f"this machine may sleep through the night: {cause}", hint)


def _output_of(*command: str) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(command, capture_output=True, errors="replace", timeout=5).stdout.strip()
    return ""
