"""Whether a harness can reach the SSH agent that this shell uses. Without it, a push fails when nobody is there."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...base.errors import Refusal
from ...config.env_file import read_env_files
from ...model.config import Harness
from ...systemd import systemctl
from ...systemd.units import unit_of
from .finding import Finding

VARIABLE = "SSH_AUTH_SOCK"
IMPORT = f"systemctl --user import-environment {VARIABLE}"


def reach(harnesses: Sequence[Harness], of_manager: Mapping[str, str]) -> Iterator[Finding]:
    if not harnesses or not (ours := os.environ.get(VARIABLE)):
        return
    units = [unit_of(harness.name) for harness in harnesses]
    shown = systemctl.properties(units, "Id", "Environment", "EnvironmentFiles", "UnsetEnvironment")
    by_unit = {each.get("Id"): each for each in shown}
    for harness, unit in zip(harnesses, units, strict=True):
        restart = f"`harnessgen restart {shlex.quote(harness.name)}`"
        socket, source = _own_setting(harness, by_unit.get(unit, {}))
        if source:
            hint = f"correct {VARIABLE} in {source}, then run {restart}"
        else:
            socket = of_manager.get(VARIABLE)
            hint = f"run `{IMPORT}`, then {restart}; to outlast a reboot, set it in env_file"
        if socket is None:
            detail = f"this shell has {VARIABLE} but its unit does not, so ssh and git cannot use your SSH agent"
        elif socket != ours and _is_gone(socket):
            detail = f"its {VARIABLE} names a socket that is not there, so ssh and git cannot use your SSH agent"
        else:
            continue
        yield Finding("ssh-agent-missing", "warning", harness.name, detail, hint)


def _own_setting(harness: Harness, unit: Mapping[str, str]) -> tuple[str | None, str]:
    """The value that wins over the manager's, and where it is set. An empty one says that no agent is wanted."""
    if (value := _in_files(harness.env_file)) is not None:
        return value, "its env_file"
    if VARIABLE in unit.get("UnsetEnvironment", "").split():
        return "", "its drop-in"
    files = [Path(file) for file in re.findall(r"^(.*) \(ignore_errors=\w+\)$", unit.get("EnvironmentFiles", ""))]
    if (value := _in_files(files)) is not None:
        return value, "its drop-in's EnvironmentFile"
    with suppress(ValueError):
        for word in reversed(shlex.split(unit.get("Environment", ""))):
            if word.startswith(f"{VARIABLE}="):
                return word.partition("=")[2], "its drop-in"
    return None, ""


def _in_files(files: Sequence[Path]) -> str | None:
    try:
        return read_env_files(files).values.get(VARIABLE)
    except Refusal:  # which is a finding of its own
        return None


def _is_gone(socket: str) -> bool:
    # systemctl shows a value with odd characters as $'...', which cannot be judged.
    return bool(socket) and not socket.startswith("$'") and not os.path.exists(socket)  # noqa: PTH110
