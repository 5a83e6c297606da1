"""The one way to start a program for a harness: its agent, a check, a run hook or git."""

import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Literal, NamedTuple, NoReturn

from ..agents import finding
from ..base.paths import Paths
from ..base.secrets import secrets_in
from ..base.slowness import stretched
from ..base.values import field, frozen
from ..systemd import terminal_settings
from ..systemd.datagrams import environment_for_children

SHELL = "/bin/sh"
KEPT_BYTES = 64 * 1024  # more than is ever shown, so that no secret is cut in two before it is masked


class Result(NamedTuple):
    status: int  # negative for a signal
    was_killed: bool  # by us: it took too long, or was no longer wanted
    output: bytes
    errors: bytes

    @property
    def code(self) -> int:
        """The status as a shell gives it."""
        return self.status if self.status >= 0 else 128 - self.status


@frozen(kw_only=True)
class Spawner:
    """Starts programs in one folder and environment."""

    paths: Paths
    name: str
    workdir: str
    environment: dict[str, str] = field(repr=False)
    secrets: frozenset[str] = field(default=frozenset(), repr=False)  # to mask in what they print

    def become(self, command: Sequence[str]) -> NoReturn:
        """Replaces this process with the program."""
        os.chdir(self.workdir)
        # Python ignores these, and an ignored signal stays ignored across exec.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execve(command[0], [*command], self.environment)

    def run(
        self,
        command: Sequence[str],
        seconds: float,
        *,
        output: Literal["whole", "end", "journal"] = "whole",
        is_wanted: Callable[[], bool] = lambda: True,
        end_children: bool = False,
        input: bytes = b"",
    ) -> Result:
        """Waits for the program, and asks `is_wanted` each second. Raises OSError if it cannot be started.

        Its output is returned "whole", with the errors apart; or only the "end" of both together is; or both go masked
        to the "journal". What it started is killed with it, and with `end_children` also when it exits by itself.
        """
        import select
        import subprocess  # most launches only exec
        from threading import Thread

        from . import relay

        to_journal = output == "journal"
        given = os.memfd_create("input")
        os.pwrite(given, input, 0)
        try:
            process = subprocess.Popen(
                command,
                cwd=self.workdir,
                env=self.environment,
                stdin=given if input else subprocess.DEVNULL,
                stdout=None if to_journal else subprocess.PIPE,
                stderr={"whole": subprocess.PIPE, "end": subprocess.STDOUT, "journal": None}[output],
                start_new_session=True,
                preexec_fn=partial(relay.start, self.paths, self.name, None, self.secrets) if to_journal else None,
            )
        finally:
            os.close(given)
        printed, errors = bytearray(), bytearray()
        pipes = [(pipe, kept) for pipe, kept in ((process.stdout, printed), (process.stderr, errors)) if pipe]
        readers = [Thread(target=_keep, args=(*each, output == "end"), daemon=True) for each in pipes]
        for reader in readers:
            reader.start()
        give_up = time.monotonic() + seconds
        with open(os.pidfd_open(process.pid), "rb", buffering=0) as end:  # noqa: PTH123 (`wait` would poll)
            while process.poll() is None and time.monotonic() < give_up and is_wanted():
                select.select([end], [], [], 1)
        was_killed = process.poll() is None
        if was_killed or end_children:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        status = process.wait()
        for reader in readers:
            reader.join(stretched(1))  # a daemon that it left behind may hold the pipe open
        return Result(status, was_killed, bytes(printed), bytes(errors))


def prepare(
    paths: Paths, name: str, program: str, workdir: str, env_file: Mapping[str, str], *, has_terminal: bool = False
) -> tuple[str, Spawner]:
    """The program's file, and what starts it. With no `program`, none is looked for."""
    unit_path = os.environ.get("PATH", "")
    if program:
        program, path = finding.find(paths, program, Path(workdir), env_file, unit_path)
    else:
        path = finding.search_path(paths, env_file, unit_path)
    environment = environment_for_children() | (terminal_settings.ENVIRONMENT if has_terminal else {})
    environment |= {**env_file, "PATH": path, "PWD": workdir, "HARNESSGEN_HARNESS": name}
    secrets = frozenset(secrets_in(env_file))
    return program, Spawner(paths=paths, name=name, workdir=workdir, environment=environment, secrets=secrets)


def _keep(pipe: IO[bytes], kept: bytearray, only_the_end: bool) -> None:
    with pipe:
        while block := os.read(pipe.fileno(), KEPT_BYTES):
            kept += block
            if only_the_end:
                del kept[:-KEPT_BYTES]
