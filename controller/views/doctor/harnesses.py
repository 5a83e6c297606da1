"""Findings about how one harness starts, runs and closes, and about its open asks."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from ...agents import programs
from ...agents.registry import AGENTS
from ...base import machine
from ...base.errors import Refusal
from ...base.moments import spoken
from ...base.paths import Paths
from ...base.values import replace
from ...config.env_file import UnusableEnvFile, read_env_files
from ...config.text_file import Missing
from ...facts import repositories
from ...git.program import Git
from ...model import templates
from ...model.config import Harness
from ...model.records import Need
from ...rules import asks
from ...rules.case import Case
from ...rules.life import attention
from ...rules.runs.firings import BAD_OUTCOMES
from ...rules.turns import opening
from ...store import asks_file, worktrees
from ...store.zone import local_zone
from ...systemd import terminal
from ..rows import Row
from ..status import status_of
from .finding import Finding, Severity


def launch(paths: Paths, harness: Harness, unit_path: str) -> Iterator[Finding]:
    name, values = harness.name, {}
    try:
        environment = read_env_files(harness.env_file)
    except UnusableEnvFile as refusal:
        id = "env-file-missing" if isinstance(refusal.cause, Missing) else "env-file-unreadable"
        yield Finding(id, "error", name, refusal.problem, refusal.hint)
    else:
        values = environment.values
        for suspect in environment.suspect:
            yield Finding("env-file-suspect", "warning", name, str(suspect), "edit that line")
    tree = worktrees.of(paths, harness)
    if harness.worktree and tree is None:
        problem = worktrees.no_repository(harness)
        yield Finding("worktree-impossible", "error", name, problem.problem, problem.hint)
    elif tree and not tree.workdir.is_dir():
        harness = replace(harness, worktree=False)  # its next launch makes it from the workdir
    if tree:
        yield from _worktree(name, tree)
    if not (workdir := programs.workdir_of(harness)).is_dir() and not templates.has_own_folders(harness):
        yield Finding("workdir-missing", "error", name, f"{workdir} is not a folder", "create it, or correct workdir")
    try:
        programs.locate(paths, harness, values, unit_path)
    except Refusal as refusal:
        yield Finding("program-missing", "error", name, refusal.problem, refusal.hint)
    if programs.has_terminal(harness):
        try:
            terminal.find_tmux()
        except Refusal as refusal:
            yield Finding("tmux-missing", "error", name, refusal.problem, refusal.hint)


def _worktree(name: str, tree: worktrees.Worktree) -> Iterator[Finding]:
    git = Git(tree.repository)
    try:
        repositories.check_branch_names(tree, git)
        repositories.include_patterns(tree.repository)
        if not tree.folder.is_dir():
            repositories.starting_point(tree, git)
    except Refusal as refusal:
        hint = refusal.hint or f"see `git -C {shlex.quote(str(tree.repository))} status`"
        yield Finding("worktree-impossible", "error", name, refusal.problem, hint)


def hours(case: Case) -> Iterator[Finding]:
    harness, name = case.harness, case.name
    if harness.operating_hours is None:
        return
    if not case.record.enabled:
        detail = "it is not enabled, so its hours will never start it"
        yield Finding("hours-never-start", "warning", name, detail, f"run `harnessgen start {shlex.quote(name)}`")
    if harness.operating_hours.whole_week:
        detail = "its operating hours cover the whole week, so they never stop it"
        yield Finding("hours-whole-week", "warning", name, detail, "narrow operating_hours, or remove the key")
    if harness.hours_shutdown != "graceful" or harness.fired:  # no close stops a fired run
        return
    if harness.adapter not in AGENTS:
        detail = "harnessgen cannot see this program's turns, so every close stops it at once"
        yield Finding("graceful-unavailable", "warning", name, detail, 'set hours_shutdown = "immediate" to say so')
    elif harness.workdir is None:
        detail = (
            "with no workdir it runs in your home folder; whenever its process does not identify its session, "
            "other sessions there make the close immediate"
        )
        yield Finding("graceful-unavailable", "warning", name, detail, "set workdir to a folder of its own")


def run(row: Row, mask: Path | None) -> Iterator[Finding]:
    case = row.case
    name, quoted = case.name, shlex.quote(case.name)
    if mask:
        scope = "--global" if mask.is_relative_to("/etc") or mask.is_relative_to("/run/systemd") else "--user"
        unmask = (
            f"systemctl {scope} unmask {'--runtime ' if mask.is_relative_to('/run') else ''}{shlex.quote(mask.name)}"
        )
        yield Finding("unit-masked", "warning", name, f"its unit is masked by {mask}", f"run `{unmask}`")
    if (status := status_of(row.decision)).state == "failed":
        yield Finding(
            "harness-failed", "error", name, f"it has failed: {status.why}", f"see `harnessgen logs {quoted}`"
        )
    if opening.is_first_prompt_unsent(case):
        detail = "first_prompt was edited after its conversation began, so no start or restart sends it"
        yield Finding("first-prompt-unsent", "info", name, detail, f"run `harnessgen restart --fresh {quoted}`")
    if needs := case.record.attention:
        id = "needs-input" if needs.kind in attention.WAITS else needs.kind.value
        severity: Severity = "error" if needs.kind in (Need.SIGNED_OUT, Need.CANNOT_START) else "warning"
        yield Finding(id, severity, name, attention.describe(case, needs), attention.way_out(case, needs))
    if row.observation and row.observation.problem:
        detail = row.observation.problem
        yield Finding("agent-format-unknown", "warning", name, detail, "upgrade harnessgen, or pin the agent's version")


def firings(case: Case) -> Iterator[Finding]:
    name, record, quoted = case.name, case.record, shlex.quote(case.name)
    if not case.harness.fired:
        return
    if record.enabled and name not in case.facts.watched:
        detail = "its timer or path unit is not running, so nothing fires it"
        yield Finding("watcher-stopped", "warning", name, detail, f"run `harnessgen start {quoted}`")
    if record.runs.history and (last := record.runs.history[-1]).outcome in BAD_OUTCOMES:
        detail = f"run {last.id} {last.outcome.replace('_', ' ')}" + (f": {last.detail}" if last.detail else "")
        yield Finding("run-failed", "warning", name, detail, f"see `harnessgen logs {quoted}`")
    for trigger in case.harness.triggers:
        if trigger.watch and not os.path.exists(trigger.watch):  # noqa: PTH110 - Path.exists raises if it may not look
            detail = f"{trigger.watch} does not exist; creating it will fire the harness"
            yield Finding("watch-missing", "warning", name, detail, f"create it, or correct [path.{trigger.name}]")


def open_asks(paths: Paths) -> Iterator[Finding]:
    try:
        book, damage = asks_file.read(paths)
    except Refusal as refusal:
        yield Finding("asks-unreadable", "error", None, refusal.problem, "upgrade harnessgen, or move the file away")
        return
    if damage:
        detail = f"{asks_file.path_of(paths)} is damaged: {damage}"
        yield Finding("asks-damaged", "error", None, detail, "run `harnessgen tick`")
    for copy in asks_file.damaged_copies(paths):
        detail = "the file of asks was damaged, so any that were open are no longer listed"
        yield Finding("asks-damaged", "error", None, detail, f"read {copy}, then delete it")
    now, zone = machine.now(), local_zone(paths)
    for ask in book.open:
        stale, since = asks.is_stale(ask, now), spoken(ask.asked_at.replace(second=0), zone)
        yield Finding(
            "ask-stale" if stale else "ask-open",
            "warning" if stale or ask.wakes else "info",
            ask.harness,
            f"{'blocking ' if ask.blocking else ''}ask {ask.id} has waited since {since}: {ask.question}",
            f"run {asks.how_to_answer(ask)}",
        )
