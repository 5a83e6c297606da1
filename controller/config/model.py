"""A validated config."""

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Literal

from harnessgen.controller.rules.hours import Hours


@dataclass(frozen=True, kw_only=True)
class Harness:
    name: str
    adapter: str = "generic"
    cmd: str | None = None
    args: tuple[str, ...] = ()
    argv: tuple[str, ...] = ()
    workdir: Path | None = None
    env_file: tuple[Path, ...] = ()
    description: str = ""
    enabled: bool = False
    restart: Literal["no", "always", "on-failure"] = "always"
    restart_delay: timedelta = timedelta(0)
    backend: Literal["native", "tmux"] = "native"
    operating_hours: Hours | None = None
    hours_shutdown: Literal["graceful", "immediate"] = "graceful"
    hours_shutdown_timeout: timedelta = timedelta(minutes=15)
    prompt: str | None = None
    prompt_file: Path | None = None
    model: str | None = None
    auto_accept: bool = False
    max_turns: int | None = None
    quiet: bool | None = None
    system_prompt_file: Path | None = None
    mcp_config: Path | None = None
    allowed_tools: tuple[str, ...] = ()
    first_prompt: str | None = None
    resume: bool = True
    resume_prompt: str = "You were stopped in the middle of a turn. Check what you had finished, then carry on."

    @property
    def one_shot(self) -> bool:
        return self.prompt is not None or self.prompt_file is not None


@dataclass(frozen=True)
class Profile:
    name: str = ""
    description: str = ""
    harnesses: tuple[str, ...] = ()
    autostart: bool = False


@dataclass(frozen=True)
class Config:
    harnesses: dict[str, Harness] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)
    watch_config: bool = True
    resident: bool = True
