"""Findings about harnessgen itself, its webhook service included."""

import getpass
import shlex
from collections.abc import Iterator
from pathlib import Path

from ...agents.registry import AGENTS
from ...base.paths import Paths
from ...config.load import load_config
from ...model.config import Config
from ...store import reloads, trouble, webhook_troubles
from ...store.state_file import StateFile
from ...systemd import units
from ..confinement import refusal
from ..sources import why_no_secret, why_not_listening
from ..surveying import Survey
from .finding import Finding


def confinement(paths: Paths, seen: Survey) -> Iterator[Finding]:
    confined = [case.name for case in seen.cases if case.harness.confine]
    if confined and (refused := refusal(paths)):
        yield from (Finding("confine-refused", "error", name, refused.problem, refused.hint) for name in confined)


def lingering() -> Iterator[Finding]:
    user = getpass.getuser()
    if not Path("/var/lib/systemd/linger", user).exists():
        detail = "lingering is off, so harnesses stop when you log out and do not start at boot"
        yield Finding("lingering-off", "warning", None, detail, f"run `loginctl enable-linger {shlex.quote(user)}`")


def config(paths: Paths) -> Iterator[Finding]:
    loaded = load_config(paths.config, AGENTS)
    for error in loaded.errors:
        yield Finding(
            "config-refused", "error", error.harness, str(error), "correct it; the last good config is in force"
        )
    for warning in loaded.warnings:
        yield Finding("config-warning", "warning", warning.harness, str(warning), "edit the config")
    if reloads.last_attempt(paths).retry_at is not None:
        detail = "the config is valid, but could not be applied"
        yield Finding("config-unapplied", "error", None, detail, "`harnessgen reload` shows why")


def controller(seen: Survey) -> Iterator[Finding]:
    if not seen.health.timer_running:
        detail = f"{units.TIMER} is not running, so nothing brings the controller back"
        yield Finding("timer-not-running", "error", None, detail, "run `harnessgen install`")
    if not seen.health.ticking:
        detail = "the controller is not working, so hours and leases are not being kept"
        yield Finding("tick-stale", "error", None, detail, f"see `journalctl --user -u {units.CONTROLLER}`")


def state(paths: Paths, seen: Survey) -> Iterator[Finding]:
    file, contents = StateFile(paths), seen.gathered.contents
    if error := seen.gathered.unreadable:
        yield Finding("state-unreadable", "error", None, error.problem, error.hint)
    if contents.unsaved:
        hint = "free some space, or make its folder writable"
        yield Finding("state-unsaved", "error", None, f"{file.path} cannot be saved, so nothing starts", hint)
    if contents.damage:
        yield Finding(
            "state-damaged", "error", None, f"{file.path} is damaged: {contents.damage}", "run `harnessgen tick`"
        )
    for copy in file.damaged_copies():
        detail = f"{file.path} was damaged, deleted or put back, so harnesses that were down may have become stopped"
        yield Finding("state-damaged", "error", None, detail, f"start those that you want, then delete {copy}")


def brake(seen: Survey) -> Iterator[Finding]:
    if seen.facts.braked:
        yield Finding("brake-on", "warning", None, "the brake is on, so nothing runs", "run `harnessgen brake off`")


def webhooks(paths: Paths, config: Config) -> Iterator[Finding]:
    if not (config.webhook_listen and config.webhooks):
        return
    if why := why_not_listening(paths, config):
        hint = "see `journalctl --user -u 'harnessgen-webhooks*'`; to try again, `harnessgen reload` and GET /healthz"
        yield Finding(webhook_troubles.ADDRESS, "error", None, why, hint)
    for webhook in config.webhooks.values():
        if webhook.enabled and (why := why_no_secret(webhook)):
            detail = f"{webhook.source} answers 503, as {why}"
            yield Finding(webhook_troubles.SECRET, "error", None, detail, "correct its env_file; it is read each time")
    if why := trouble.current(paths, webhook_troubles.UNSAVED):
        yield Finding(webhook_troubles.UNSAVED, "error", None, why, "put that right, and have the sender deliver again")
