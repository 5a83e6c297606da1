"""The one way to start a program for a harness: its agent, a check, a run hook or git."""

import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal, NamedTuple, NoReturn

from ..agents import finding
from ..base.paths import Paths
from ..base.secrets import secrets_in
from ..base.slowness import stretched
from ..base.values import field, frozen, replace
from ..model.program_config import Confinement
from ..systemd import terminal_settings
from ..systemd.datagrams import environment_for_children

if TYPE_CHECKING:
    from ..base.namespaces import View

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
    """Starts programs in one folder, environment and confinement."""

    paths: Paths
    name: str
    workdir: str
    environment: dict[str, str] = field(repr=False)
    secrets: frozenset[str] = field(default=frozenset(), repr=False)  # to mask in what they print
    view: "View | None" = None  # all that they see, if they are confined

    def entrance(self) -> Callable[[], None] | None:
        """What takes a process into its confinement, if it has one. Raises Refusal if that cannot be set up."""
        if self.view is None:
            return None
        from ..base import namespaces

        return namespaces.entrance(self.view, self.workdir)

    @property
    def given_environment(self) -> dict[str, str]:
        if self.view is None:
            return self.environment
        from ..agents.confinement import environment_inside

        return environment_inside(self.environment)

    def become(self, command: Sequence[str]) -> NoReturn:
        """Replaces this process with the program."""
        os.chdir(self.workdir)
        # Python ignores these, and an ignored signal stays ignored across exec.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        environment = self.given_environment
        if enter := self.entrance():
            enter()
        os.execve(command[0], [*command], environment)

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
        """Waits for the program, and asks `is_wanted` each second. Raises OSError or Refusal if it cannot start.

        Its output is returned "whole", with the errors apart; or only the "end" of both together is; or both go masked
        to the "journal". What it started is killed with it, and with `end_children` also when it exits by itself.
        """
        import select
        import subprocess  # most launches only exec
        from threading import Thread

        from . import relay

        to_journal = output == "journal"
        relaying = partial(relay.start, self.paths, self.name, None, self.secrets) if to_journal else None
        first: list[Callable[[], None]] = [step for step in (relaying, self.entrance()) if step]
        given = os.memfd_create("input")
        os.pwrite(given, input, 0)
        try:
            process = subprocess.Popen(
                command,
                cwd=self.workdir,
                env=self.given_environment,
                stdin=given if input else subprocess.DEVNULL,
                stdout=None if to_journal else subprocess.PIPE,
                stderr={"whole": subprocess.PIPE, "end": subprocess.STDOUT, "journal": None}[output],
                start_new_session=True,
                preexec_fn=(lambda: [step() for step in first]) if first else None,
            )
        except subprocess.SubprocessError:
            raise OSError(0, "it could not be started in its confinement", command[0]) from None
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
    paths: Paths,
    name: str,
    program: str,
    workdir: str,
    env_file: Mapping[str, str],
    *,
    confinement: Confinement | None,
    args: Sequence[str] = (),
    has_terminal: bool = False,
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
    spawner = Spawner(paths=paths, name=name, workdir=workdir, environment=environment, secrets=secrets)
    if confinement:
        from ..agents.confinement import view_of
        from ..store import own_folders

        own_folders.of(paths, name).make()
        command = (program, *args) if program else ()
        spawner = replace(spawner, view=view_of(paths, name, confinement, environment, command))
    return program, spawner


def _keep(pipe: IO[bytes], kept: bytearray, only_the_end: bool) -> None:
    with pipe:
        while block := os.read(pipe.fileno(), KEPT_BYTES):
            kept += block
            if only_the_end:
                del kept[:-KEPT_BYTES]
