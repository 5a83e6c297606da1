"""What the launcher notes about the run that it starts."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from harnessgen.controller import codec
from harnessgen.controller.agents.base import Place
from harnessgen.controller.files import replace_file
from harnessgen.controller.paths import Paths


@dataclass(frozen=True, kw_only=True)
class RunNote:
    invocation: str
    pid: int
    started_at: datetime
    stood_down: bool = False  # the launcher left on purpose, so there was no run
    problem: str = ""
    fingerprint: str = ""
    adapter: str = ""
    one_shot: bool = False
    workdir: str = ""
    args: tuple[str, ...] = ()
    locations: dict[str, str] = field(default_factory=dict)  # the variables that move an agent's records
    env_files: dict[str, str] = field(default_factory=dict)  # each file's stamp when it was read

    def place(self) -> Place:
        return Place(workdir=Path(self.workdir), home=Path.home(), env=self.locations, args=self.args)


def read(paths: Paths, name: str) -> RunNote | None:
    try:
        return codec.decode(RunNote, json.loads(paths.of_harness("run", name).read_bytes()))
    except (OSError, ValueError):
        return None


def write(paths: Paths, name: str, note: RunNote) -> None:
    replace_file(paths.of_harness("run", name), json.dumps(codec.encode(note)), durable=False)


def drop(paths: Paths, name: str) -> None:
    paths.of_harness("run", name).unlink(missing_ok=True)
