"""Whether this machine is set to fall asleep. harnessgen cannot wake it."""

import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .finding import Finding

LIDS = Path("/proc/acpi/button/lid")
_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
_GNOME = ("gsettings", "get", "org.gnome.settings-daemon.plugins.power")
_SLEEPS = ("suspend", "hibernate", "sleep", "poweroff", "shutdown")


def threats() -> Iterator[Finding]:
    def logind(setting: str) -> str:
        return _ask("busctl", "--system", "get-property", *_LOGIND, setting).partition(" ")[2].strip('"')

    def sleeps(action: str) -> bool:
        return any(word in action for word in _SLEEPS)

    if sleeps(logind("IdleAction")):
        yield _finding("logind suspends it when idle", "set IdleAction=ignore in /etc/systemd/logind.conf")
    if sleeps(_ask(*_GNOME, "sleep-inactive-ac-type")) and _ask(*_GNOME, "sleep-inactive-ac-timeout") != "0":
        yield _finding("GNOME suspends it when idle", "turn off Automatic Suspend under Settings, Power")
    if LIDS.is_dir() and sleeps(logind("HandleLidSwitchExternalPower") or logind("HandleLidSwitch")):
        yield _finding("closing its lid suspends it", "leave it open and plugged in")


def _finding(cause: str, hint: str) -> Finding:
    return Finding("machine-sleeps", "warning", None, f"this machine may sleep through the night: {cause}", hint)


def _ask(*command: str) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(command, capture_output=True, errors="replace", timeout=5).stdout.strip()
    return ""
