"""Loads the config file and its harness_d folder, reporting everything that is wrong in one pass."""

import os
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harnessgen.controller.config.document import Document, Table
from harnessgen.controller.config.harness_table import read_harness
from harnessgen.controller.config.inactive_keys import inactive_names
from harnessgen.controller.config.keys import DAEMON_KEYS, HARNESS_KEYS, POLICY_TABLES, PROFILE_KEYS, SERVER_KEYS
from harnessgen.controller.config.model import Config, Harness, Profile
from harnessgen.controller.config.names import check_typable, escape_name
from harnessgen.controller.config.policy_tables import policies_of, read_policies
from harnessgen.controller.config.problems import Problem
from harnessgen.controller.config.quoting import quoted
from harnessgen.controller.errors import Refusal

__all__ = ["Loaded", "Problem", "load_config"]

MOST_HARNESSES = 2000

_SECTIONS = ("harness", "profile", "daemon", "server", *POLICY_TABLES)


@dataclass(frozen=True)
class Loaded:
    config: Config | None
    errors: list[Problem]
    warnings: list[Problem]
    # What to watch for a change: the main file, then the harness_d folder and its files.
    sources: tuple[Path, ...]


def load_config(path: Path) -> Loaded:
    main = Document(path)
    server = main.root.child("server")
    folder = server.read("server", SERVER_KEYS).get("harness_d")
    files = _drop_in_files(server, folder) if folder else []
    sources = (path, folder, *files) if folder else (path,)

    documents, tables = [main], _main_harness_tables(main.root)
    for file in files:
        if len(tables) <= MOST_HARNESSES:
            documents.append(Document(file))
            tables += _drop_in_harness_tables(documents[-1].root)
    if len(tables) > MOST_HARNESSES:
        problem = Problem(path, None, None, None, f"there are over {MOST_HARNESSES} harnesses", "remove some")
        return Loaded(None, [problem], [], sources)

    policies = read_policies(main.root, policies_of(Config()))
    harnesses = _read_harnesses(tables, policies)
    # With a file unread, a member that is nowhere to be seen may well be in it.
    all_read = (*server.path, "harness_d") not in main.errors and not any(() in each.errors for each in documents)
    profiles = {
        table.path[-1]: _read_profile(table, harnesses if all_read else None)
        for table in main.root.named_tables("profile")
    }
    settings = main.root.child("daemon").read("daemon", DAEMON_KEYS)

    errors = [error for each in documents for error in sorted(each.errors.values(), key=_line)]
    warnings = [warning for each in documents for warning in sorted(each.warnings, key=_line)]
    config = None if errors else Config(_with_autostart(harnesses, profiles), profiles, **settings, **policies)
    return Loaded(config, errors, warnings, sources)


def _line(found: Problem | Table) -> int:
    return found.line or 0


def _drop_in_files(server: Table, folder: Path) -> list[Path]:
    try:
        files = sorted(file for file in folder.iterdir() if file.suffix == ".toml")
    except OSError as error:
        # Not a warning: loading without the folder would remove its harnesses.
        server.error("harness_d", f"cannot list {folder}: {error.strerror}", "create the folder, or correct the path")
        return []
    main = os.path.realpath(server.document.file)
    # Editors keep their locks and backups under hidden names.
    return [file for file in files if not file.name.startswith(".") and os.path.realpath(file) != main]


def _main_harness_tables(root: Table) -> list[Table]:
    """Each [harness.NAME] and bare [NAME], in file order. Other top-level names are reported."""
    tables, bare = list(root.named_tables("harness")), []
    inactive = inactive_names("")
    for name, value in root.values.items():
        if name in _SECTIONS:
            continue
        if name in inactive:
            root.report_inactive("", name, _SECTIONS)
        elif not isinstance(value, dict):
            header = "[daemon]" if name in DAEMON_KEYS else "[server]" if name in SERVER_KEYS else "[harness.NAME]"
            root.error(name, "is not under any table", f"put it under {header}")
        elif any(key in HARNESS_KEYS and not isinstance(value[key], dict) for key in value):
            bare.append(root.child(name, is_harness=True))
        else:
            hint = root.guess(name, [*_SECTIONS, *inactive]) or "a harness needs the key harness or cmd"
            root.error(name, "unknown table", hint)
    return sorted(tables + bare, key=_line) if tables and bare else tables + bare


def _drop_in_harness_tables(root: Table) -> list[Table]:
    for name in root.values:
        if name != "harness":
            root.error(name, "a harness_d file holds only [harness.NAME] tables", "move it to the main config")
    return list(root.named_tables("harness"))


def _read_harnesses(tables: list[Table], policies: Mapping[str, Any]) -> dict[str, Harness]:
    harnesses = {}
    first_with: dict[str, Table] = {}
    for table in tables:
        harness = read_harness(table, policies)
        # Composed and decomposed accents look the same in every listing.
        first = first_with.setdefault(escape_name(unicodedata.normalize("NFC", harness.name)), table)
        if first is not table:
            table.error(None, f"the name is already taken at {first.document.file}:{first.line}", "rename one")
        harnesses[harness.name] = harness
    return harnesses


def _read_profile(table: Table, known: Collection[str] | None) -> Profile:
    name = table.path[-1]
    try:
        check_typable(name)
    except Refusal as refusal:
        table.error(None, refusal.problem, refusal.hint)
    profile = Profile(name, **table.read("profile", PROFILE_KEYS))
    if known is not None and (unknown := [member for member in profile.harnesses if member not in known]):
        hint = table.guess(unknown[0], known) or "define it, or take it off the list"
        table.error("harnesses", f"no harness is named {' or '.join(map(quoted, unknown))}", hint)
    return profile


def _with_autostart(harnesses: dict[str, Harness], profiles: dict[str, Profile]) -> dict[str, Harness]:
    members = {name for profile in profiles.values() if profile.autostart for name in profile.harnesses}
    return {name: replace(each, enabled=True) if name in members else each for name, each in harnesses.items()}
