"""A user and a mount namespace in which a process sees only what a `View` lists.

A child builds them, so a failure leaves this process as it was. Joining them then takes two system calls.
"""

import ctypes
import errno
import os
import stat
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from .errors import Refusal

_libc = ctypes.CDLL(None, use_errno=True)
_NEW_USER, _NEW_MOUNTS = 0x10000000, 0x20000
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR, _LANDLOCK_CREATE, _LANDLOCK_RESTRICT = 428, 429, 442, 444, 446
_HERE, _EMPTY_PATH, _RECURSIVE, _CLONE, _FROM_DESCRIPTOR = -100, 0x1000, 0x8000, 1, 4
_ALL_PRIVATE, _NO_SUID_OR_DEVICES = 0x44000, 6
_SET_SECUREBITS, _ROOT_GAINS_NOTHING, _NO_NEW_PRIVILEGES = 28, 3, 38
_FIRST_WITH_SCOPES, _SIGNALS_AND_ABSTRACT_SOCKETS = 6, 3
_NOT_ALLOWED = "!"
THREADS_END_WITHIN = 5.0  # seconds


class Access(Enum):
    HIDDEN = auto()  # an empty folder
    SCRATCH = auto()  # an empty folder that may be written, and is gone afterwards
    READ = auto()
    WRITE = auto()


class Mount(NamedTuple):
    access: Access
    source: str = ""  # one that is missing is left out


class View(NamedTuple):
    """All that is not listed is read-only. No path has a link in it."""

    mounts: Mapping[str, Mount]
    links: Mapping[str, str] = {}  # made where they would be hidden
    folders: tuple[str, ...] = ()  # sources that are made if they are missing
    unlisted: tuple[str, ...] = ()  # hidden folders in which a name can be opened, but not found


class NotAllowed(Refusal):
    """The machine gives this user no such namespaces."""


_built: dict[object, tuple[int, int]] = {}


def entrance(view: View, workdir: str) -> Callable[[], None]:
    """What a process calls to go in, just before it execs. Raises Refusal or OSError."""
    for folder in view.folders:
        os.makedirs(folder, 0o700, exist_ok=True)  # noqa: PTH103
    # A mount is lost, or shows the old file, once another file has been renamed to its name.
    files = [(_identity(path), _identity(mount.source)) for path, mount in view.mounts.items() if mount.source]
    if (key := repr((view, files))) not in _built:
        _built[key] = _build_in_a_child(view)
    return partial(_join, *_built[key], workdir)


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.lstat(path)
        return found.st_dev, found.st_ino
    return None


def _build_in_a_child(view: View) -> tuple[int, int]:
    (heard, said), (waited_on, released) = os.pipe(), os.pipe()
    if not (child := os.fork()):
        try:
            os.close(released)
            os.write(said, os.fsencode(_problem_in_building(view)) + b"\n")
            os.read(waited_on, 1)
        finally:
            os._exit(0)
    try:
        os.close(said)
        problem = os.fsdecode(os.read(heard, 8192)) or "the process that set it up was killed"
        if problem := problem.removesuffix("\n"):
            kind = NotAllowed if problem.startswith(_NOT_ALLOWED) else Refusal
            raise kind(
                f"it cannot be confined, as {problem.removeprefix(_NOT_ALLOWED)}", hint="see `harnessgen doctor`"
            )
        return os.open(f"/proc/{child}/ns/user", os.O_RDONLY), os.open(f"/proc/{child}/ns/mnt", os.O_RDONLY)
    finally:
        for descriptor in (heard, waited_on, released):
            os.close(descriptor)
        os.waitpid(child, 0)


def _problem_in_building(view: View) -> str:
    try:
        _unshare()
    except OSError as error:
        return f"{_NOT_ALLOWED}this machine refuses user namespaces ({error.strerror})"
    try:
        _build(view)
    except OSError as error:
        old = "that needs Linux 5.12" if error.errno == errno.ENOSYS else ""
        return old or f"{error.filename} cannot be mounted ({error.strerror})"
    return ""


def _unshare() -> None:
    maps = {
        "setgroups": "deny",
        "uid_map": f"{os.getuid()} {os.getuid()} 1",
        "gid_map": f"{os.getgid()} {os.getgid()} 1",
    }
    _checked(_libc.unshare(_NEW_USER | _NEW_MOUNTS))
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as file:  # noqa: PTH123
            file.write(text.encode())
    # Private, or a disk that is mounted later would arrive writable.
    _checked(_libc.mount(None, b"/", None, ctypes.c_ulong(_ALL_PRIVATE), None))


def _build(view: View) -> None:
    copies = {path: _copy_of(mount) for path, mount in view.mounts.items() if mount.source}
    _set_read_only(_HERE, "/", _RECURSIVE)
    _set_read_only(_HERE, "/proc", 0, is_on=False)  # an agent's own sandbox writes its uid_map there
    emptied = []
    for path, mount in sorted(view.mounts.items()):
        if not mount.source and _make_mount_point(path, is_folder=True):
            flags = ctypes.c_ulong(_NO_SUID_OR_DEVICES)
            _checked(_libc.mount(b"tmpfs", os.fsencode(path), b"tmpfs", flags, b"mode=700"), path)
            emptied.append(path)
        elif (copy := copies.get(path)) is not None:
            _make_mount_point(path, is_folder=stat.S_ISDIR(os.fstat(copy).st_mode))
            _checked(_libc.syscall(_MOVE_MOUNT, copy, b"", _HERE, os.fsencode(path), _FROM_DESCRIPTOR), path)
    for path, target in view.links.items():
        with suppress(OSError):  # it is in view already
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)  # noqa: PTH103, PTH120
            os.symlink(target, path)  # noqa: PTH211
    ours = {os.lstat(path).st_dev for path in emptied}
    for path in view.unlisted:
        if (found := _identity(path)) and found[0] in ours:
            os.chmod(path, 0o100)  # noqa: PTH101
    for path in emptied:
        if view.mounts[path].access is Access.HIDDEN:
            _set_read_only(_HERE, path, 0)


def _copy_of(mount: Mount) -> int | None:
    """Taken before anything is covered."""
    if not os.path.exists(mount.source):  # noqa: PTH110
        return None
    copy = _checked(_libc.syscall(_OPEN_TREE, _HERE, os.fsencode(mount.source), _CLONE | _RECURSIVE), mount.source)
    if os.path.realpath(mount.source) != mount.source:  # it may have been made by whoever is confined
        raise OSError(errno.ELOOP, "it has become a link", mount.source)
    if mount.access is Access.READ:
        _set_read_only(copy, "", _EMPTY_PATH | _RECURSIVE)
    return copy


def _make_mount_point(path: str, *, is_folder: bool) -> bool:
    with suppress(OSError):
        os.makedirs(path if is_folder else os.path.dirname(path), 0o700, exist_ok=True)  # noqa: PTH103, PTH120
        if not os.path.lexists(path):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    return os.path.isdir(path)  # noqa: PTH112


def _set_read_only(descriptor: int, path: str, flags: int, *, is_on: bool = True) -> None:
    change = (ctypes.c_uint64 * 4)(is_on, not is_on)
    size = ctypes.c_size_t(ctypes.sizeof(change))
    _checked(_libc.syscall(_MOUNT_SETATTR, descriptor, os.fsencode(path), flags, change, size), path)


def _join(user: int, mounts: int, workdir: str) -> None:
    give_up = time.monotonic() + THREADS_END_WITHIN
    # Only a process with one thread may, and one that has been joined takes a moment to go.
    while (
        (result := _libc.setns(user, _NEW_USER)) and ctypes.get_errno() == errno.EINVAL and time.monotonic() < give_up
    ):
        time.sleep(0.002)
    _checked(result, "its confinement")
    _checked(_libc.setns(mounts, _NEW_MOUNTS), "its confinement")
    os.chdir(workdir)
    # The exec then drops the capabilities with which a mount could be undone.
    for option, value in ((_SET_SECUREBITS, _ROOT_GAINS_NOTHING), (_NO_NEW_PRIVILEGES, 1)):
        _checked(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))), "its confinement")
    if _libc.syscall(_LANDLOCK_CREATE, None, ctypes.c_size_t(0), 1) >= _FIRST_WITH_SCOPES:  # Linux 6.12
        scopes = (ctypes.c_uint64 * 3)(0, 0, _SIGNALS_AND_ABSTRACT_SOCKETS)
        rules = _checked(_libc.syscall(_LANDLOCK_CREATE, scopes, ctypes.c_size_t(ctypes.sizeof(scopes)), 0), "Landlock")
        _checked(_libc.syscall(_LANDLOCK_RESTRICT, rules, 0), "Landlock")


def _checked(result: int, path: str = "") -> int:
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number), path)
    return result
