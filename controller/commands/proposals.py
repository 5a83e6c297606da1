"""The `setup` and `check` that a project's files suggest. They are guesses, so `add` writes them as comments."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..store.documents import read_text

MOST_BYTES = 1024 * 1024
# For each language, the first file that is there decides. Where it can, a command leaves the lock file as it is.
_NODE = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "npm-shrinkwrap.json": "npm ci",
    "package.json": "npm install --no-package-lock",
}
_PYTHON = {
    "uv.lock": ("uv sync --locked", "uv run "),
    "poetry.lock": ("poetry install", "poetry run "),
    "pdm.lock": ("pdm sync", "pdm run "),
    "Pipfile.lock": ("pipenv sync --dev", "pipenv run "),
    "requirements.txt": ("python3 -m venv .venv && .venv/bin/pip install -r requirements.txt", ".venv/bin/python -m "),
}
_OTHER_SETUPS = {"Gemfile.lock": "bundle install", "composer.lock": "composer install", "mix.lock": "mix deps.get"}
_OTHER_CHECKS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "mix.exs": "mix test",
    "gradlew": "./gradlew test",
    "mvnw": "./mvnw test",
    "pom.xml": "mvn test",
    ".rspec": "bundle exec rspec",
}
_PYTEST_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt", "Pipfile")


def setup_for(workdir: Path, top: Path) -> str:
    commands = ["git submodule update --init --recursive"] if (top / ".gitmodules").is_file() else []
    commands += [_node_setup(workdir, top), _python(workdir)[0]]
    commands += [command for file, command in _OTHER_SETUPS.items() if _text(workdir / file)]
    return " && ".join(filter(None, commands))


def check_for(workdir: Path, top: Path) -> str:
    for program, files in (("make", ("GNUmakefile", "Makefile", "makefile")), ("just", ("justfile", "Justfile"))):
        for target in ("test", "check"):
            if _mentions(workdir, files, rf"(?m)^{target} *:(?!=)"):
                return f"{program} {target}"
    if _has_test_script(workdir):
        program = _node_setup(workdir, top).partition(" ")[0]
        return "bun run test" if program == "bun" else f"{program} test"
    if _text(workdir / "pytest.ini") or _mentions(workdir, _PYTEST_FILES, r"\bpytest\b"):
        return f"{_python(workdir)[1]}pytest"
    return next((command for file, command in _OTHER_CHECKS.items() if _text(workdir / file)), "")


def _node_setup(workdir: Path, top: Path) -> str:
    if not _text(workdir / "package.json"):
        return ""
    # A workspace has one lock file, at its top.
    return next(command for file, command in _NODE.items() if _text(workdir / file) or _text(top / file))


def _python(workdir: Path) -> tuple[str, str]:
    """What installs its dependencies, and what goes before a command that needs them."""
    return next((commands for file, commands in _PYTHON.items() if _text(workdir / file)), ("", ""))


def _has_test_script(workdir: Path) -> bool:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        script = json.loads(_text(workdir / "package.json").removeprefix("\ufeff"))["scripts"]["test"]
        return bool(script) and "no test specified" not in script  # as `npm init` leaves it
    return False


def _mentions(folder: Path, files: Sequence[str], pattern: str) -> bool:
    return any(re.search(pattern, _text(folder / file)) for file in files)


def _text(file: Path) -> str:
    return read_text(file, MOST_BYTES) or ""
