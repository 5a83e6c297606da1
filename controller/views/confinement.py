"""A harness as its unit would run it, seen from its owner's shell; and whether this machine can confine one."""

import os
import shlex
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..agents import confinement, programs
from ..agents.interface import Invocation
from ..base import namespaces
from ..base.errors import Refusal
from ..base.namespaces import Access, View
from ..base.paths import Paths
from ..base.values import replace
from ..config.env_file import read_env_files
from ..model.config import Harness
from ..store import own_folders
from ..store.documents import read_text
from ..store.installation import executable_for_units
from ..systemd import systemctl

_SWITCHES = {"kernel/unprivileged_userns_clone": 1, "user/max_user_namespaces": 15000}
_APPARMOR_SWITCH = "kernel/apparmor_restrict_unprivileged_userns"


class Surroundings(NamedTuple):
    program: str
    environment: dict[str, str]
    view: View | None


def manager_environment() -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in systemctl.ask("show-environment").splitlines())


def surroundings_of(paths: Paths, harness: Harness) -> Surroundings:
    """With none of this session's own variables. Raises Refusal."""
    of_manager, values = manager_environment(), read_env_files(harness.env_file).values
    program, path = programs.locate(
        paths, harness, values, f"{of_manager.get('PATH', '')}:{os.environ.get('PATH', '')}"
    )
    environment, config = {**of_manager, **values, "PATH": path}, programs.config_of(harness)
    if config.confinement is None:
        return Surroundings(program, environment, None)
    view = confinement.view_of(paths, harness.name, config.confinement, environment, (program, *config.args))
    return Surroundings(program, confinement.environment_inside(environment), view)


def invocation_of(paths: Paths, harness: Harness) -> Invocation:
    """The invocation that its unit would have, but for the session's own variables. Raises Refusal."""
    program, environment, view = surroundings_of(paths, harness)
    invocation = programs.invocation_of(paths, harness, program, environment, programs.expand(harness, harness.args))
    programs.furnish(invocation)
    return replace(invocation, entrance=partial(namespaces.entrance, view, "/")) if view else invocation


def as_json(paths: Paths, harness: Harness) -> dict[str, list[str]]:
    """What it may write, what it may read that would be hidden, and what is hidden. Raises Refusal."""
    view, wanted = surroundings_of(paths, harness).view, programs.confinement_of(harness)
    assert view
    assert wanted
    own = os.path.realpath(own_folders.of(paths, harness.name).top)
    ours = [os.path.realpath(each) for each in (own, paths.runtime, paths.state)]
    found: dict[str, list[str]] = {"write": [], "own": [own], "read": [], "hidden": []}
    for path, (access, source) in sorted(view.mounts.items()):
        if any(Path(path).is_relative_to(each) for each in ours):
            continue
        if not source or (source != path and access is Access.WRITE):
            found["own" if source else "hidden"].append(path)
        elif os.path.exists(path) or path == os.path.realpath(wanted.workdir):  # noqa: PTH110 (a clone may be unmade)
            found["write" if access is Access.WRITE else "read"].append(path)
    return found


def in_words(found: Mapping[str, list[str]]) -> dict[str, str]:
    def listed(kind: str) -> str:
        home = os.path.realpath(Path.home())
        return ", ".join(
            f"~{each.removeprefix(home)}" if Path(each).is_relative_to(home) else each for each in found[kind]
        )

    return {
        "can_write": listed("write"),
        "has_its_own": listed("own"),
        "can_read": f"{listed('read')}; and all else outside {listed('hidden')}",
    }


def refusal(paths: Paths) -> Refusal | None:
    """Why no harness can be confined here, found by trying."""
    try:
        namespaces.entrance(View({}), "/")
    except namespaces.NotAllowed as refused:
        return Refusal(refused.problem, hint=way_to_allow(os.path.realpath(executable_for_units(paths))))
    except Refusal as refused:
        return Refusal(refused.problem, hint="use a newer kernel")
    return None


def way_to_allow(executable: str, switches: Path = Path("/proc/sys")) -> str:
    for switch, value in _SWITCHES.items():
        if (read_text(switches / switch) or "").strip() == "0":
            setting = f"{switch.replace('/', '.')}={value}"
            return f"run `echo {setting} | sudo tee /etc/sysctl.d/60-harnessgen.conf | sudo sysctl -p -`"
    if (read_text(switches / _APPARMOR_SWITCH) or "").strip() == "1":
        profile = shlex.quote(apparmor_profile(executable))
        return f"run `echo {profile} | sudo tee /etc/apparmor.d/harnessgen-{os.getuid()} | sudo apparmor_parser -r`"
    return "a container or a security policy forbids them, which only this machine's administrator can change"


def apparmor_profile(executable: str) -> str:
    """It restricts nothing, and grants user namespaces."""
    path = "".join(f"\\{letter}" if letter in '\\"*?[]{}^' else letter for letter in executable)
    return f'abi <abi/4.0>, profile harnessgen-{os.getuid()} "{path}" flags=(unconfined) {{ userns, }}'
