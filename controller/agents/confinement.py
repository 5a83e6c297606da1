"""What a confined harness can read and write."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..base import calls
from ..base.errors import Refusal
from ..base.namespaces import Access, Mount, View
from ..base.paths import Paths
from ..model.program_config import Confinement, Place
from ..store import catalog, own_folders
from ..store.documents import read_text
from ..store.handoff import handoff_folder
from ..store.installation import executable_for_units
from .registry import AGENTS

HIDDEN = ("/home", "/run", "/mnt", "/media")
# For names, users and the journal, and where NixOS has its programs.
IN_RUN = (
    "/etc/resolv.conf",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/run/systemd/journal",
    "/run/nscd",
    "/run/current-system",
    "/home/linuxbrew",
)
# Under the home folder. None is a place for credentials, as .npmrc and .cargo/credentials.toml are.
# fmt: off
TOOLS = (
    ".profile", ".bashrc", ".bash_profile", ".bash_aliases", ".zshenv", ".zshrc", ".zprofile", ".editorconfig",
    ".config/git/ignore", ".config/git/attributes",
    "bin", ".local/bin", ".local/lib", ".local/pipx", ".local/share/pipx",
    ".local/share/uv/python", ".local/share/uv/tools",
    ".pyenv", ".rbenv", ".nvm", ".config/nvm", ".npm-global", ".local/share/fnm", ".volta", ".bun/bin",
    ".bun/install/global", ".deno/bin", ".asdf", ".tool-versions", ".local/share/mise", ".config/mise", ".sdkman",
    ".rustup", ".cargo/bin", ".cargo/env", ".cargo/config.toml", "go/bin", ".nix-profile", "miniconda3", "miniforge3",
)
CACHES = (
    ".cache", ".npm", ".yarn/berry", ".local/share/pnpm/store", ".bun/install/cache", ".cargo", "go/pkg", ".gradle",
    ".m2", ".nuget/packages", ".local/state/mise",
)
# fmt: on
# They name sockets that are out of reach, or folders that may be.
UNSET = ("DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "TMUX", "TMPDIR")
# What git would run for the owner of a repository that is in view.
RUN_BY_GIT = ("hooks", "config", "config.worktree")
MOST_LINKS = 200  # in one folder


class _Plan:
    """A view that is being made. Paths are given as they are written, and kept as they really are."""

    def __init__(self) -> None:
        self.home = os.path.realpath(Path.home())
        self.mounts: dict[str, Mount] = {}
        self.links: dict[str, str] = {}
        self.folders: list[str] = []
        self._real = {"/": "/"}

    def resolve(self, path: str | Path, depth: int = 0) -> str:
        """Notes each link on the way, so that the written path leads to the same place inside."""
        parent, name = os.path.split(path := os.fspath(path))
        if path not in self._real:
            real = os.path.normpath(os.path.join(self.resolve(parent or "/", depth), name))  # noqa: PTH118
            if depth < 40 and os.path.islink(real):  # noqa: PTH114
                target = self.links[real] = os.readlink(real)  # noqa: PTH115
                real = self.resolve(os.path.join(os.path.dirname(real), target), depth + 1)  # noqa: PTH118, PTH120
            self._real[path] = real
        return self._real[path]

    def access(self, real: str) -> Access:
        while real not in self.mounts and real != "/":
            real = os.path.dirname(real)  # noqa: PTH120
        return self.mounts[real].access if real in self.mounts else Access.READ

    def is_hidden(self, real: str) -> bool:
        mount = next((self.mounts[each] for each in _upwards(real) if each in self.mounts), None)
        return mount is not None and mount.source not in _upwards(real)

    def holds_home(self, real: str) -> bool:
        return real in _upwards(self.home)

    def hide(self, path: str | Path, access: Access = Access.HIDDEN) -> None:
        self.mounts[self.resolve(path)] = Mount(access)

    def add(self, access: Access, path: str | Path, *, make: bool = False) -> None:
        real = self.resolve(path)
        self.mounts[real] = Mount(access, real)
        self.folders += [real] if make else []

    def put(self, source: Path, at: str | Path) -> None:
        """Shows a folder of its own in place of its owner's."""
        self.mounts[self.resolve(at)] = Mount(Access.WRITE, real := self.resolve(source))
        self.folders.append(real)

    def show(self, path: str | Path, *, and_links: bool = False) -> None:
        """Lets it read a tool or a setting, if that exists and is hidden."""
        # Whoever is confined could have made a link in a folder that it may write.
        if not os.path.exists(path) or self.is_its_own(os.fspath(path)):  # noqa: PTH110
            return
        real = self.resolve(path)
        if self.is_hidden(real) and not self.holds_home(real) and real not in self.mounts:
            self.add(Access.READ, real)
        if and_links and self.mounts.get(real) == Mount(Access.READ, real):
            with suppress(OSError), os.scandir(real) as entries:
                for link in [each.path for each in entries if each.is_symlink()][:MOST_LINKS]:
                    self.show(link)

    def is_its_own(self, path: str) -> bool:
        folders = (self.resolve(each) for each in _upwards(path)[1:])
        return any(self.mounts.get(each) == Mount(Access.WRITE, each) for each in folders)

    def missing_mount_points(self) -> list[str]:
        """Of its own folders, under one that is shown read-only, where they could not be made from inside."""
        own = (path for path, mount in self.mounts.items() if mount.access is Access.WRITE and mount.source != path)
        return [path for path in own if self.access(os.path.dirname(path)) is Access.READ]  # noqa: PTH120

    def guard(self, path: Path) -> None:
        """Makes read-only something in a folder that it may write."""
        if os.path.realpath(path) == str(path):
            self.mounts[str(path)] = Mount(Access.READ, str(path))


def _upwards(path: str) -> list[str]:
    parts = path.rstrip("/").split("/")
    return ["/".join(parts[:count]) or "/" for count in range(len(parts), 0, -1)]


def view_of(
    paths: Paths, name: str, wanted: Confinement, environment: Mapping[str, str], command: Sequence[str] = ()
) -> View:
    """`command` is the program's file and its arguments. Raises Refusal. Nothing is written."""
    plan, own = _Plan(), own_folders.of(paths, name)
    for folder in (*HIDDEN, Path.home()):
        plan.hide(folder)
    for folder in ("/dev/shm", paths.runtime.parent):
        plan.hide(folder, Access.SCRATCH)
    for folder in ("/tmp", "/var/tmp"):
        plan.put(own.temporary, folder)
    plan.add(Access.WRITE, own.temporary)  # Codex's sandbox looks for /tmp under this name too
    for cache in (*CACHES, environment.get("XDG_CACHE_HOME") or ".cache"):
        if not plan.holds_home(plan.resolve(Path.home() / cache)):
            plan.put(own.cache(cache), Path.home() / cache)
    _add_workdir(plan, wanted)
    for access, listed in ((Access.READ, wanted.read), (Access.WRITE, wanted.write)):
        for path in listed:
            if access is Access.WRITE and plan.holds_home(plan.resolve(path)):
                raise Refusal(f"confine_write names {path}, which holds the home folder", hint="name a folder in it")
            plan.add(access, path)
    _hide_ours(plan, paths)
    _add_its_own(plan, paths, name, wanted, environment)
    _add_tools(plan, paths, environment, command)
    plan.folders += plan.missing_mount_points()
    # So `rm -rf ~` finds neither its conversations and its login, nor its notes.
    unlisted = (plan.resolve(own.top.parent), plan.resolve(catalog.HANDOFF.parent(paths)))
    return View(plan.mounts, plan.links, tuple(plan.folders), unlisted)


def _add_workdir(plan: _Plan, wanted: Confinement) -> None:
    workdir = Path(plan.resolve(wanted.workdir))
    if plan.holds_home(str(workdir)):
        raise Refusal(f"its workdir {wanted.workdir} holds the home folder", hint="give it a folder of its own")
    above = (each for each in (workdir, *workdir.parents) if not plan.holds_home(str(each)))
    top = workdir if wanted.has_clone else next((each for each in above if os.path.lexists(each / ".git")), workdir)
    plan.add(Access.WRITE, top)
    if wanted.has_clone:
        return
    for folder in _git_folders(top):
        plan.add(Access.WRITE, folder)  # a mount point cannot be renamed
        for name in RUN_BY_GIT:
            plan.guard(folder / name)
    if (top / ".git").is_file():
        plan.guard(top / ".git")
    for agent in AGENTS.values() if wanted.adapter in AGENTS else ():
        for name in (*agent.project_folders, *agent.project_files):
            for folder in {top, workdir}:
                plan.guard(folder / name)


def _git_folders(top: Path) -> list[Path]:
    own = top / ".git"
    if own.is_dir():
        return [] if own.is_symlink() else [own]
    entry = Path(os.path.realpath(top / (read_text(own, 4096) or "").replace("\0", "").removeprefix("gitdir:").strip()))
    # Only a repository that names this worktree in turn.
    is_named = os.path.realpath(entry / (read_text(entry / "gitdir", 4096) or "").replace("\0", "").strip()) == str(own)
    if is_named and entry.parent.name == "worktrees":
        return [entry.parent.parent, entry]
    lines = (line.partition("=") for line in (read_text(entry / "config", 65536) or "").replace("\0", "").splitlines())
    named = [os.path.realpath(entry / value.strip()) for key, _, value in lines if key.strip() == "worktree"]
    return [entry] if str(top) in named else []  # a submodule's


def _hide_ours(plan: _Plan, paths: Paths) -> None:
    """Wherever they are, and whatever the keys have opened around them."""
    for folder in (paths.state, paths.data, paths.units, paths.runtime):
        if not plan.is_hidden(plan.resolve(folder)) or folder == paths.runtime:
            plan.hide(folder)
    if plan.access(config := plan.resolve(paths.config)) is Access.WRITE and not plan.is_hidden(config):
        plan.guard(Path(config))


def _add_its_own(plan: _Plan, paths: Paths, name: str, wanted: Confinement, environment: Mapping[str, str]) -> None:
    plan.add(Access.WRITE, folder := catalog.CALLS.path(paths, name), make=True)
    plan.links[plan.resolve(os.path.dirname(calls.INSIDE)) + "/" + os.path.basename(calls.INSIDE)] = str(folder)  # noqa: PTH119, PTH120
    plan.add(Access.WRITE, folder / calls.BELL)  # a mount point cannot be deleted
    plan.add(Access.READ, (git_config := own_folders.of(paths, name).git_config).parent, make=True)
    plan.links[f"{plan.home}/.gitconfig"] = str(git_config)
    plan.add(Access.READ, catalog.RUN_FILES.path(paths, name))
    for path in wanted.borrowed:
        plan.add(Access.READ, path)
    if (agent := AGENTS.get(wanted.adapter)) is None:
        return
    own = own_folders.of(paths, name).agent
    for folder in (own, handoff_folder(paths, name), catalog.HARNESS_FOLDER.path(paths, name)):
        plan.add(Access.WRITE, folder, make=True)
    for folder in (catalog.AGENT_FILES.path(paths, name), catalog.STOP_WARNING.path(paths, name).parent):
        plan.add(Access.READ, folder, make=True)
    files = agent.own_files(Place(workdir=Path(wanted.workdir), home=Path.home(), env=environment), own)
    for usual, its_own in files.moved.items():
        if plan.is_hidden(real := plan.resolve(usual)):
            plan.links[real] = str(its_own)
        else:
            plan.mounts[real] = Mount(Access.WRITE, f"{plan.resolve(own)}/{its_own.relative_to(own)}")
    for folder in files.needed:
        if plan.is_hidden(plan.resolve(folder)):
            plan.add(Access.READ, folder, make=True)
    for setting in files.read:
        plan.show(setting, and_links=True)


def _add_tools(plan: _Plan, paths: Paths, environment: Mapping[str, str], command: Sequence[str]) -> None:
    package = Path(__file__).parents[2]
    ours = (sys.prefix, sys.base_prefix, *sys.path, str(package), executable_for_units(paths))
    for path in (*IN_RUN, *filter(os.path.isabs, ours)):
        plan.show(path)
    for part in package.iterdir():  # in a checkout of harnessgen, these are links
        plan.show(part)
    for tool in TOOLS:
        plan.show(Path.home() / tool)
    for folder in filter(os.path.isabs, environment.get("PATH", "").split(os.pathsep)):
        plan.show(folder, and_links=True)
    for word in command:
        if os.path.isabs(file := word.rpartition("=")[2]) and os.path.isfile(file):  # noqa: PTH113, PTH117
            plan.show(file)
    if command and not plan.is_its_own(command[0]):
        packages, found, _ = plan.resolve(command[0]).partition("/node_modules/")
        first_line = (read_text(Path(command[0]), 256) or "").partition("\n")[0].replace("\0", "")
        interpreter = first_line[2:].split()[:1] if first_line.startswith("#!") else []
        around = (Path(each).parent.parent for each in (command[0], *interpreter))
        venvs = [str(each) for each in around if os.path.exists(each / "pyvenv.cfg")]  # noqa: PTH110
        for path in filter(os.path.isabs, (*([f"{packages}/node_modules"] if found else []), *venvs, *interpreter)):
            plan.show(path)


def with_paths(view: View, *, read: Iterable[str] = (), write: Iterable[str] = ()) -> View:
    given = {Access.READ: read, Access.WRITE: write}
    more = {real: Mount(access, real) for access, paths in given.items() for real in map(os.path.realpath, paths)}
    return view._replace(mounts={**view.mounts, **more})


def environment_inside(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in UNSET}
