"""How harnessgen is run from inside a confinement, where none of its files are: by a call to a process outside.

The caller leaves its arguments and three named pipes in a folder, and writes their name to the bell. Sockets would
be simpler, but an agent's own sandbox may forbid them.
"""

import os
import select
import stat
import sys
from contextlib import suppress

INSIDE = "/run/harnessgen-calls"  # a link to that folder, which only a confined process sees
BELL = "bell"
CALLER_VARIABLE = "HARNESSGEN_CALLER"  # its pid
PASSED_ON = ("HARNESS_", "HARNESSGEN_AGENT=", "HARNESSGEN_ONE_SHOT=", "HARNESSGEN_HARNESS=", f"{CALLER_VARIABLE}=")
TAKEN_WITHIN = 60_000  # milliseconds
MOST_BYTES = 4 * 1024 * 1024
_PARTS = ("words", "input", "output", "errors", "status")
_FILES, _PIPES = _PARTS[:2], _PARTS[2:]


def is_inside() -> bool:
    return os.path.lexists(INSIDE)


def make(arguments: list[str], folder: str = INSIDE) -> int:
    """Has the command run outside, and gives its output and exit status as our own."""
    name = os.urandom(12).hex()
    files = {part: f"{folder}/{name}.{part}" for part in _PARTS}
    variables = (f"{key}={value}" for key, value in {**os.environ, CALLER_VARIABLE: os.getpid()}.items())
    words = [*(each for each in variables if each.startswith(PASSED_ON)), "", *arguments]
    contents = (os.fsencode("\0".join(words)), sys.stdin.buffer.read() if arguments[:1] == ["hook"] else b"")
    try:
        bell = os.open(f"{folder}/{BELL}", os.O_WRONLY | os.O_NONBLOCK)
        for part, content in zip(_FILES, contents, strict=True):
            with open(files[part], "xb") as file:  # noqa: PTH123
                file.write(content)
        for part in _PIPES:
            os.mkfifo(files[part], 0o600)
        pipes = [os.open(files[part], os.O_RDONLY | os.O_NONBLOCK) for part in _PIPES]
        os.write(bell, f"{name}\n".encode())
        return _pass_on(*pipes)
    except OSError as error:
        hint = "in confinement it has only `ask`, `asks` and `done`, and only while its harness runs"
        print(f"harnessgen: nothing answers outside ({error.strerror}); {hint}", file=sys.stderr)
        return 1
    finally:
        for path in files.values():
            with suppress(OSError):
                os.unlink(path)  # noqa: PTH108


def _pass_on(output: int, errors: int, status: int) -> int:
    waiting, said, to = select.poll(), b"", {output: 1, errors: 2}
    for pipe in (still_open := {output, errors, status}):
        waiting.register(pipe, select.POLLIN)
    waiting.register(1, 0)  # a hook learns that its agent has given up on it from its output being closed

    def close(pipe: int) -> None:
        still_open.remove(pipe)
        waiting.unregister(pipe)
        os.close(pipe)

    while status in still_open:
        if not (ready := dict(waiting.poll(None if said else TAKEN_WITHIN))):
            raise TimeoutError(0, "it took too long")
        if 1 in ready:
            waiting.unregister(1)
            if output in still_open:
                close(output)
        # The status last, so that all that was printed before it is passed on.
        elif block := os.read(pipe := next(each for each in (output, errors, status) if each in ready), 65536):
            said += block if pipe == status else b""
            while block and pipe in to:
                block = block[os.write(to[pipe], block) :]
        else:
            close(pipe)
    return int(said) if said.strip().isdigit() else 1


def take(folder: str, name: str) -> tuple[list[str], int]:
    """Makes the caller's input, output and variables this process's. Returns its arguments, and the status's pipe.

    Raises OSError. The caller may have put anything in the folder.
    """
    opened = {}
    for part in _PARTS:
        path, mode = f"{folder}/{name}.{part}", os.O_RDONLY if part in _FILES else os.O_WRONLY
        opened[part] = os.open(path, mode | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY)
        os.unlink(path)  # noqa: PTH108
        if not (stat.S_ISREG if part in _FILES else stat.S_ISFIFO)(os.fstat(opened[part]).st_mode):
            raise OSError(f"{path} is no part of a call")
        os.set_blocking(opened[part], True)
    words = os.fsdecode(os.read(opened["words"], MOST_BYTES)).split("\0")
    end = words.index("") if "" in words else len(words)
    os.environ.update(each.partition("=")[::2] for each in words[:end] if each.startswith(PASSED_ON))
    for standard, part in enumerate(("input", "output", "errors")):
        os.dup2(opened[part], standard)
        os.close(opened[part])
    os.write(opened["status"], b" ")
    return words[end + 1 :], opened["status"]
