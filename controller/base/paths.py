"""Where everything lives."""

import os
import zlib
from pathlib import Path
from typing import Self

from .names import escape_name
from .values import frozen

# Short enough for a socket's path, which holds 107 bytes.
MAX_KEY = 40


@frozen(kw_only=True)
class Paths:
    config: Path
    state: Path
    data: Path
    units: Path
    runtime: Path

    @classmethod
    def from_environment(cls) -> Self:
        home = Path.home()

        def base(variable: str, default: Path) -> Path:
            value = Path(os.environ.get(variable, ""))
            return value if value.is_absolute() else default

        data_home = base("XDG_DATA_HOME", home / ".local/share")
        return cls(
            config=base("HARNESSGEN_CONFIG", base("XDG_CONFIG_HOME", home / ".config") / "harness/harness.toml"),
            state=base("HARNESSGEN_STATE_DIR", base("XDG_STATE_HOME", home / ".local/state") / "harnessgen"),
            data=base("HARNESSGEN_DATA_DIR", data_home / "harnessgen"),
            units=base("HARNESSGEN_UNIT_DIR", data_home / "systemd/user"),
            runtime=base("XDG_RUNTIME_DIR", Path(f"/run/user/{os.getuid()}")) / "harnessgen",
        )

    def pinned(self) -> dict[str, str]:
        """The variables that give a unit these paths: the user manager does not see those of a shell's profile."""
        return {
            "HARNESSGEN_CONFIG": str(self.config),
            "HARNESSGEN_STATE_DIR": str(self.state),
            "HARNESSGEN_DATA_DIR": str(self.data),
            "HARNESSGEN_UNIT_DIR": str(self.units),
        }

    def of_harness(self, kind: str, name: str) -> Path:
        """A runtime file that belongs to one harness."""
        return self.runtime / f"{kind}-{short_key(name)}"

    def mend_runtime_folder(self) -> None:
        """Puts it right if it has been deleted or made read-only, as it is ours alone."""
        if not os.access(self.runtime, os.W_OK | os.X_OK):
            self.runtime.mkdir(mode=0o700, exist_ok=True)
            self.runtime.chmod(0o700)

    def make_private_folders(self) -> None:
        for folder in (self.runtime, self.state):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def short_key(name: str) -> str:
    """The name itself where it suits a file, a socket and a unit's instance, and else a checksum of it."""
    if escape_name(name) == name and len(name) <= MAX_KEY and "@" not in name:
        return name
    return f"_{checksum_of(name)}"


def checksum_of(name: str) -> str:
    data = name.encode(errors="surrogateescape")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
