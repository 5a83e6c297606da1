"""A unit that is run once, with the settings that its owner's drop-ins give another."""

import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..base.files import try_remove
from ..base.paths import Paths
from . import systemctl

# These say what the other unit runs, for how long, and where its output goes.
_OF_THAT_UNIT = re.compile(r"Exec(Start|Stop|Cond|Reload)|Restart|Type|Standard|Runtime|Watchdog|Timeout|Remain|Kill")


def settings_added_to(unit: str) -> list[str]:
    """The assignments under [Service] in its drop-ins."""
    found = []
    for file in systemctl.properties([unit], "DropInPaths")[0].get("DropInPaths", "").split():
        with suppress(OSError):
            section = ""
            for line in map(str.strip, Path(file).read_text(errors="replace").replace("\\\n", " ").splitlines()):
                section = line if line.startswith("[") else section
                if section == "[Service]" and re.match(r"\w+\s*=", line) and not _OF_THAT_UNIT.match(line):
                    found.append(line)
    return found


@contextmanager
def running(
    paths: Paths, unit: str, command: Sequence[str], properties: Iterable[str], settings: Iterable[str]
) -> Iterator[Iterable[str]]:
    """Gives the lines that it prints. `settings` go in a drop-in, as only there does systemd expand a specifier."""
    folder = paths.runtime.parent / "systemd/user" / f"{unit}.d"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "harness.conf").write_text("\n".join(["[Service]", *settings, ""]))
    options = [f"--unit={unit}", *(f"--property={each}" for each in properties)]
    options += [f"--setenv={name}={value}" for name, value in paths.pinned().items()]
    words = ["systemd-run", "--user", "--quiet", "--pipe", "--collect", *options, "--"]
    words += [word.replace("$", "$$") for word in command]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:
        with subprocess.Popen(words, errors="replace", process_group=0, **pipes) as process:  # type: ignore[call-overload]
            try:
                yield process.stdout
            finally:
                stop(unit)
    finally:
        try_remove(folder)


def stop(unit: str) -> None:
    """Returns once it is down, which it may be already."""
    subprocess.run(["systemctl", "--user", "stop", "--", unit], capture_output=True)
