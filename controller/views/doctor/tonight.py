"""`doctor --tonight`: what would keep each agent from working while its owner sleeps. No turn is run or paid for."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...agents import programs
from ...agents.interface import Invocation
from ...agents.registry import AGENTS
from ...base import namespaces
from ...base.errors import Refusal
from ...base.paths import Paths
from ...base.values import replace
from ...model.config import Config, Harness, is_capped
from ...rules.case import Case
from ...rules.holds import all_holds, reasons, returns_at
from ...rules.runs import firings
from ...rules.tasks import queue
from ...rules.work import idling
from ...store import worktrees
from .. import commits
from ..confinement import surroundings_of
from ..rows import Row
from ..surveying import Survey
from .finding import Finding, Severity

TONIGHT = timedelta(hours=24)
# Warnings of the usual checks that mean no work at night.
_ALSO_STOP_IT = ("lingering-off", "brake-on", "unit-masked", "watcher-stopped", "needs-input")
LIDS = Path("/proc/acpi/button/lid")
_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
_GNOME = ("gsettings", "get", "org.gnome.settings-daemon.plugins.power")
_SLEEPS = ("suspend", "hibernate", "sleep", "poweroff", "shutdown")


class Outlook(NamedTuple):
    harness: str
    ready: bool
    starts_at: datetime | None


def invocation_of(paths: Paths, harness: Harness) -> Invocation:
    """The invocation that its unit would have, but for the session's own variables. Raises Refusal."""
    program, environment, view = surroundings_of(paths, harness)
    invocation = programs.invocation_of(paths, harness, program, environment, programs.expand(harness, harness.args))
    programs.furnish(invocation)
    return replace(invocation, entrance=partial(namespaces.entrance, view, "/")) if view else invocation


def way_to_open(invocation: Invocation) -> str:
    """The command with which its owner answers its dialogs."""
    harness = invocation.harness
    command = shlex.join([AGENTS[harness.adapter].program, *invocation.place.args])
    if harness.confine:
        return f"harnessgen shell {shlex.quote(harness.name)} -- {command}"
    return f"cd {shlex.quote(str(invocation.place.workdir))} && {command}"


def for_its_dialogs(paths: Paths, harness: Harness) -> Invocation:
    """The invocation in which to answer them. A worktree gets its trust from the top of the repository alone."""
    tree = worktrees.of(paths, harness)
    return invocation_of(paths, replace(harness, worktree=False, workdir=tree.repository) if tree else harness)


def examine(paths: Paths, seen: Survey) -> Iterator[Finding]:
    rows = [row for row in seen.rows.values() if row.case.agent and row.case.record.enabled]
    if not rows:
        hint = "`harnessgen add NAME` adds one, and `harnessgen start NAME` enables one"
        yield Finding("nothing-tonight", "error", None, "no agent is enabled", hint)
        return
    for row in rows:
        case = row.case
        yield from (*_work(row), *_start(case), *_shared_workdir(case, rows))
        with suppress(Refusal):  # the usual checks tell of a program or an env file that is missing
            is_there = programs.workdir_of(case.harness).is_dir()  # a worktree is made only at its first launch
            invocation = invocation_of(paths, case.harness if is_there else replace(case.harness, worktree=False))
            invocation = replace(invocation, is_capped=is_capped(case.harness, seen.facts.applied.config.budget))
            to_trust = invocation if is_there else for_its_dialogs(paths, case.harness)
            yield from (*_refusal(invocation), *_dialogs(invocation, to_trust), *_git_identity(invocation))
    yield from (*_sleep_settings(), *_notifications(seen.facts.applied.config))


def outlooks(seen: Survey, findings: list[Finding]) -> list[Outlook]:
    # What is wrong with an edit that was refused does not stop what is in force.
    stoppers = [each for each in findings if each.severity == "error" or each.id in _ALSO_STOP_IT]
    stopped = {each.harness for each in stoppers if each.id != "config-refused"}
    return [
        Outlook(case.name, case.record.enabled and stopped.isdisjoint({None, case.name}), _starts_at(case))
        for case in seen.cases
        if case.agent
    ]


def in_words(outlook: Outlook, case: Case) -> str:
    if not case.record.enabled:
        return f"{case.name} is stopped, and stays so."
    if not outlook.ready or outlook.starts_at is None:
        return f"{case.name} will not work as things stand."
    when = case.say(outlook.starts_at) if outlook.starts_at > case.now else "now"
    return f"{case.name} will work{' when it is fired' if case.harness.triggers else ''}, from {when}."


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


def _refusal(invocation: Invocation) -> Iterator[Finding]:
    harness, agent = invocation.harness, AGENTS[invocation.harness.adapter]
    found = agent.obstacle(harness)
    try:
        agent.check_launch(invocation)
    except Refusal as refusal:
        found = refusal.problem, refusal.hint
    if found:
        yield Finding("start-refused", "error", harness.name, *found)


def _dialogs(invocation: Invocation, to_trust: Invocation) -> Iterator[Finding]:
    harness, agent = invocation.harness, AGENTS[invocation.harness.adapter]
    found, name = agent.readiness(invocation), harness.name
    by_hand = f"run `{way_to_open(to_trust)}`"
    is_trusted = found.is_trusted if to_trust.place == invocation.place else agent.readiness(to_trust).is_trusted
    if is_trusted is False and not harness.one_shot:
        yield Finding("not-trusted", "error", name, "it will wait at a first-run dialog", f"{by_hand}, and answer it")
    if found.is_signed_in is False:
        hint = f"{by_hand} and sign in, or put a key in its env_file"
        yield Finding("not-signed-in", "error", name, "there is no sign of a login or a key", hint)
    if found.is_signed_in is None:
        yield Finding("sign-in-unknown", "info", name, "its login cannot be checked from here", f"{by_hand} to see")
    if found.asks and not harness.one_shot:
        denied = harness.unattended.permission_timeout
        detail = "it asks before it uses some tools, " + (
            "and is then denied" if denied else "and would wait all night"
        )
        args = next((value for key, value, _ in agent.for_a_night if key == "args"), None)
        severity: Severity = "warning" if denied else "error"
        yield Finding("asks-permission", severity, name, detail, f"set args = {json.dumps(args)}")


def _git_identity(invocation: Invocation) -> Iterator[Finding]:
    workdir = invocation.place.workdir
    if refusal := commits.refusal(workdir):
        hint = f"`git -C {shlex.quote(str(workdir))} status` says what to do"
        yield Finding("git-refuses", "warning", invocation.harness.name, f"its commits cannot be read: {refusal}", hint)
    if commits.git(workdir, "rev-parse", "--git-dir") is None:
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        asked = ["git", "var", "GIT_COMMITTER_IDENT"]
        done = subprocess.run(
            asked, cwd=workdir, env=invocation.environment, capture_output=True, timeout=commits.TIMEOUT
        )
        if done.returncode:
            hint = "set user.name and user.email with `git config --global`"
            yield Finding(
                "git-identity-missing", "warning", invocation.harness.name, "git will refuse its commits", hint
            )


def _notifications(config: Config) -> Iterator[Finding]:
    if not (config.notify_command or config.notify.command):
        detail = "notifications reach only this machine's desktop, if it has one"
        yield Finding("notifications-unsent", "warning", None, detail, "set notify_command under [daemon]")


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
