"""The files and variables that point each real agent at mock_model_api.py, with no first-run dialog."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

# Filled by install-agents.
PROGRAMS = Path(f"/var/cache/harnessgen-tests/agents{'-older' if os.environ.get('OLDER_AGENTS') else ''}/bin")
OPENCODE = PROGRAMS.parent / "opencode/opencode"
TOKEN = "made-up-token"


@dataclass(frozen=True)
class Setup:
    files: dict[Path, str]
    env: dict[str, str]

    def write(self) -> None:
        for path, text in self.files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def mock_setup(adapter: str, *, url: str, home: Path, workdirs: list[Path], config: Path | None = None) -> Setup:
    """The agent shows its first-run dialog in any folder that is not among `workdirs`.

    `config` takes the place of its usual config folder, which makes it another account.
    """
    set_ups = {"claude-code": _claude, "codex": _codex, "crush": _crush, "opencode": _opencode}
    return set_ups[adapter](url, home, workdirs, config)


def script(*steps: dict) -> str:
    """A prompt that makes the mock answer with these steps."""
    return "MOCK" + json.dumps(steps)


def shell_step(adapter: str, command: str) -> dict:
    """A step that runs a command in the foreground with the agent's own shell tool."""
    return {
        "claude-code": {"tool": "Bash", "input": {"command": command}},
        "codex": {"tool": "exec_command", "input": {"cmd": command, "yield_time_ms": 30000}},
        "crush": {"tool": "bash", "input": {"command": command, "description": "test"}},
        "opencode": {"tool": "bash", "input": {"command": command}},
    }[adapter]


def _claude(url: str, home: Path, workdirs: list[Path], folder: Path | None) -> Setup:
    """The files hold only what Claude Code saves when a user answers its first-run dialogs."""
    projects = {str(workdir): {"hasTrustDialogAccepted": True} for workdir in workdirs}
    return Setup(
        files={
            (folder or home) / ".claude.json": json.dumps({"hasCompletedOnboarding": True, "projects": projects}),
            (folder or home / ".claude") / "settings.json": json.dumps({"skipDangerousModePermissionPrompt": True}),
        },
        env={
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_OAUTH_TOKEN": TOKEN,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",  # or some requests would bypass the mock
            **_moved("CLAUDE_CONFIG_DIR", folder),
        },
    )


def _codex(url: str, home: Path, workdirs: list[Path], folder: Path | None) -> Setup:
    config = f"""\
model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"
"""
    trust = "".join(f'\n[projects.{json.dumps(str(workdir))}]\ntrust_level = "trusted"\n' for workdir in workdirs)
    return Setup(
        files={(folder or home / ".codex") / "config.toml": config + trust},
        env={"MOCK_API_KEY": TOKEN, **_moved("CODEX_HOME", folder)},
    )


def _crush(url: str, home: Path, workdirs: list[Path], folder: Path | None) -> Setup:
    model = {"id": "m", "name": "m", "context_window": 200000, "default_max_tokens": 4096}
    config = {
        "providers": {"mock": {"type": "anthropic", "base_url": url, "api_key": TOKEN, "models": [model]}},
        "models": {size: {"provider": "mock", "model": "m"} for size in ("large", "small")},
    }
    initialized = {workdir / ".crush/init": "" for workdir in workdirs}
    files = {(folder or home / ".config/crush") / "crush.json": json.dumps(config), **initialized}
    return Setup(files=files, env=_moved("CRUSH_GLOBAL_CONFIG", folder))


def _opencode(url: str, home: Path, workdirs: list[Path], folder: Path | None) -> Setup:
    config = {"model": "anthropic/claude-sonnet-4-5", "permission": {"bash": {"*": "allow", "touch *": "ask"}}}
    return Setup(
        files={(folder or home / ".config") / "opencode/opencode.json": json.dumps(config)},
        env={
            "ANTHROPIC_BASE_URL": f"{url}/v1",
            "ANTHROPIC_API_KEY": TOKEN,
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_registry": url,  # it loads no plugin until it has its answer, and a 404 will do
            **_moved("XDG_CONFIG_HOME", folder),
            **_moved("XDG_DATA_HOME", folder),
        },
    )


def _moved(variable: str, folder: Path | None) -> dict[str, str]:
    return {variable: str(folder)} if folder else {}
