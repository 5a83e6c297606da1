"""What the config says to run, and where an agent runs. Neither holds a secret: the launcher reads the env files."""

from collections.abc import Mapping
from pathlib import Path

from ..base.values import field, frozen, replace

EXIT_NOT_STARTED = 127  # the launcher's, when it cannot reach the program
OUTSIDE = "outside "  # before a variable in a confined agent's place: the value that it would have had


@frozen(kw_only=True)
class Confinement:
    """What the config says that a confined harness is to see."""

    adapter: str = "generic"
    workdir: str  # or the top of its clone
    has_clone: bool = False
    borrowed: tuple[str, ...] = ()  # what that clone reads of its owner's repository
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()


@frozen(kw_only=True)
class ProgramConfig:
    program: str  # as written, and yet to be found
    args: tuple[str, ...]
    workdir: str
    env_files: tuple[str, ...]
    has_terminal: bool
    adapter: str
    fingerprint: str
    confinement: Confinement | None = None


@frozen(kw_only=True)
class Place:
    """What decides where an agent keeps its records."""

    workdir: Path
    home: Path
    env: Mapping[str, str] = field(default_factory=dict)  # location variables and Agent.ask_program: this is saved
    args: tuple[str, ...] = ()

    def folder(self, variable: str, in_home: str) -> Path:
        """The one that the variable names, or else the usual one."""
        return self.workdir / (self.env.get(variable) or self.home / in_home)

    @property
    def is_confined(self) -> bool:
        return any(name.startswith(OUTSIDE) for name in self.env)

    def unconfined(self) -> "Place":
        """Where its owner's own agent keeps them."""
        theirs = {name.removeprefix(OUTSIDE): value for name, value in self.env.items() if name.startswith(OUTSIDE)}
        both = {**self.env, **theirs}.items()
        return replace(self, env={name: value for name, value in both if value and not name.startswith(OUTSIDE)})
