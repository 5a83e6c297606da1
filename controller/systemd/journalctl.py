"""Read the journal back."""

import json
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from ..base.errors import NoUserManager, Refusal
from .units import unit_of

UNIT_FIELDS = ("_SYSTEMD_USER_UNIT", "USER_UNIT", "COREDUMP_USER_UNIT", "OBJECT_SYSTEMD_USER_UNIT")


class Entry(NamedTuple):
    time: datetime
    fields: dict[str, str]


def entries(*selection: str, lines: int, follow: bool) -> Iterator[Entry]:
    command = [
        "journalctl",
        "--user",
        "--quiet",
        "--all",
        "--output=json",
        f"--lines={lines}",
        *(["--follow"] if follow else []),
    ]
    try:
        process = subprocess.Popen([*command, *selection], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        raise NoUserManager from error
    with process:
        try:
            for line in process.stdout or ():
                fields = {name: _text(value) for name, value in json.loads(line).items()}
                yield Entry(datetime.fromtimestamp(int(fields["__REALTIME_TIMESTAMP"]) / 1e6, UTC), fields)
            complaint = process.communicate()[1].decode(errors="replace").strip()
        finally:
            process.terminate()
    if process.returncode:
        hint = "a journal that is kept only in memory can be read by members of the systemd-journal group alone"
        raise Refusal(f"journalctl failed: {complaint}", hint=hint)


def harness_entries(name: str, *, lines: int, follow: bool) -> Iterator[Entry]:
    """What `--unit` selects, and the output of processes that had gone before journald could find their unit."""
    unit = unit_of(name)
    by_unit = (word for field in UNIT_FIELDS for word in (f"{field}={unit}", "+"))
    by_label = (f"SYSLOG_IDENTIFIER={name}", "_TRANSPORT=stdout", "PRIORITY=7")
    for entry in entries(*by_unit, *by_label, lines=lines, follow=follow):
        units = {entry.fields[field] for field in UNIT_FIELDS if field in entry.fields}
        if unit in units or not units:
            yield entry


def _text(value: object) -> str:
    """journalctl gives a list of bytes for text with control characters, and a list of values for a repeated field."""
    if isinstance(value, list):
        is_bytes = all(isinstance(item, int) for item in value)
        return bytes(value).decode(errors="replace") if is_bytes else _text(value[0])
    return str(value or "")
