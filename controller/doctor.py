"""Everything that may keep a harness from doing what its user expects, each with its fix."""

import getpass
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from harnessgen.controller import edits, programs, terminal
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.config.env_file import read_env_files
from harnessgen.controller.config.load import load_config
from harnessgen.controller.config.model import Harness
from harnessgen.controller.errors import NotInstalled, NoUserManager, Refusal
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.status import status_of
from harnessgen.controller.state_file import StateFile
from harnessgen.controller.surveying import Row, Survey, survey
from harnessgen.controller.systemd import systemctl, units


class Finding(NamedTuple):
    id: str
    severity: Literal["error", "warning", "info"]
    harness: str | None
    detail: str
    hint: str


def examine(paths: Paths) -> list[Finding]:
    findings = list(_config(paths))
    try:
        seen = survey(paths)
    except (NoUserManager, NotInstalled) as refusal:
        id = "not-installed" if isinstance(refusal, NotInstalled) else "no-user-manager"
        return [Finding(id, "error", None, refusal.problem, refusal.hint), *findings]
    findings += [*_controller(seen), *_state(paths, seen), *lingering()]
    unit_path = dict(line.partition("=")[::2] for line in systemctl.ask("show-environment").splitlines()).get(
        "PATH", ""
    )
    masks = units.masks(paths)
    for name, row in seen.rows.items():
        findings += [*_launch(paths, row.decision.case.harness, unit_path), *_hours(row), *_run(row, masks.get(name))]
    return sorted(findings, key=lambda finding: ("error", "warning", "info").index(finding.severity))


def lingering() -> Iterator[Finding]:
    user = getpass.getuser()
    if not Path("/var/lib/systemd/linger", user).exists():
        detail = "lingering is off, so harnesses stop when you log out and do not start at boot"
        yield Finding("lingering-off", "warning", None, detail, f"run `loginctl enable-linger {shlex.quote(user)}`")


def _config(paths: Paths) -> Iterator[Finding]:
    loaded = load_config(paths.config)
    for error in loaded.errors:
        yield Finding(
            "config-refused", "error", error.harness, str(error), "correct it; the last good config is in force"
        )
    for warning in loaded.warnings:
        yield Finding("config-warning", "warning", warning.harness, str(warning), "edit the config")
    if edits.last_attempt(paths).retry_at is not None:
        detail = "the config is valid, but its units or its copy could not be written"
        yield Finding("config-unapplied", "error", None, detail, "`harnessgen reload` shows why")


def _controller(seen: Survey) -> Iterator[Finding]:
    if not seen.health.timer_running:
        detail = f"{units.TIMER} is not running, so nothing brings the controller back"
        yield Finding("timer-not-running", "error", None, detail, "run `harnessgen install`")
    if not seen.health.ticking:
        detail = "the controller is not ticking, so hours and leases are not being kept"
        yield Finding("tick-stale", "error", None, detail, f"see `journalctl --user -u {units.CONTROLLER}`")


def _state(paths: Paths, seen: Survey) -> Iterator[Finding]:
    file, reading = StateFile(paths), seen.gathered.reading
    if error := seen.gathered.unreadable:
        yield Finding("state-unreadable", "error", None, error.problem, error.hint)
    if reading.unsaved:
        yield Finding(
            "state-unsaved", "error", None, f"{file.path} cannot be saved, so nothing starts", "free some space"
        )
    if reading.damage:
        yield Finding(
            "state-damaged", "error", None, f"{file.path} is damaged: {reading.damage}", "run `harnessgen tick`"
        )
    for copy in file.damaged_copies():
        detail = "the state file was damaged, so leases were lost and harnesses that were down became stopped"
        yield Finding("state-damaged", "error", None, detail, f"start those that you want, then delete {copy}")


def _launch(paths: Paths, harness: Harness, unit_path: str) -> Iterator[Finding]:
    name, values = harness.name, {}
    try:
        environment = read_env_files(harness.env_file)
    except Refusal as refusal:
        yield Finding("env-file-unreadable", "error", name, refusal.problem, refusal.hint)
    else:
        values = environment.values
        for file in environment.missing:
            yield Finding(
                "env-file-missing", "warning", name, f"{file} does not exist", "create it, or correct env_file"
            )
        for suspect in environment.suspect:
            yield Finding("env-file-suspect", "warning", name, str(suspect), "edit that line")
    if not (workdir := programs.workdir_of(harness)).is_dir():
        yield Finding("workdir-missing", "error", name, f"{workdir} is not a folder", "create it, or correct workdir")
    try:
        programs.locate(paths, harness, values, unit_path)
    except Refusal as refusal:
        yield Finding("program-missing", "error", name, refusal.problem, refusal.hint)
    if terminal.has_terminal(harness):
        try:
            terminal.find_tmux()
        except Refusal as refusal:
            yield Finding("tmux-missing", "error", name, refusal.problem, refusal.hint)


def _hours(row: Row) -> Iterator[Finding]:
    case = row.decision.case
    harness, name = case.harness, case.name
    if harness.operating_hours is None:
        return
    if not case.record.enabled:
        detail = "it is not enabled, so its hours will never start it"
        yield Finding("hours-never-start", "warning", name, detail, f"run `harnessgen start {shlex.quote(name)}`")
    if harness.operating_hours.whole_week:
        detail = "its operating hours cover the whole week, so they never stop it"
        yield Finding("hours-whole-week", "warning", name, detail, "narrow operating_hours, or remove the key")
    if harness.hours_shutdown != "graceful":
        return
    if harness.adapter not in AGENTS:
        detail = "no turn can be attributed to a program that is not a known agent, so every close is immediate"
        yield Finding("graceful-unavailable", "warning", name, detail, 'set hours_shutdown = "immediate" to say so')
    elif harness.workdir is None:
        detail = (
            "with no workdir it runs in your home folder; whenever its process does not identify its session, "
            "other sessions there make the close immediate"
        )
        yield Finding("graceful-unavailable", "warning", name, detail, "set workdir to a folder of its own")


def _run(row: Row, mask: Path | None) -> Iterator[Finding]:
    case = row.decision.case
    name, quoted = case.name, shlex.quote(case.name)
    if mask:
        scope = "--global" if mask.is_relative_to("/etc") or mask.is_relative_to("/run/systemd") else "--user"
        unmask = f"systemctl {scope} unmask {'--runtime ' * mask.is_relative_to('/run')}{shlex.quote(mask.name)}"
        yield Finding("unit-masked", "warning", name, f"its unit is masked by {mask}", f"run `{unmask}`")
    if (status := status_of(row.decision)).state == "failed":
        yield Finding(
            "harness-failed", "error", name, f"it has failed: {status.why}", f"see `harnessgen logs {quoted}`"
        )
    if row.at_dialog:
        detail = "it may need input: it seems to be at a first-run trust or login dialog"
        yield Finding("needs-input", "warning", name, detail, f"answer it with `harnessgen attach {quoted}`")
    if row.observation and row.observation.problem:
        detail = f"{row.observation.problem}, so a close waits for 2 minutes of quiet instead of the turn's end"
        yield Finding("agent-format-unknown", "warning", name, detail, "upgrade harnessgen, or pin the agent's version")
