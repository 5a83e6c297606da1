"""Loads the config file and its harness_d folder, reporting everything that is wrong in one pass."""

import math
import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from ..base.names import check_typable, escape_name
from ..base.values import frozen, replace
from ..model.agent_traits import KnownAgents
from ..model.config import Config, Harness, Profile, Trigger
from .budget_keys import read_budget
from .document import Document, Problem, Table
from .env_file import UnusableEnvFile, read_env_files
from .firing_keys import read_sources
from .harness_table import Surroundings, is_elsewhere, read_harness, sources_only_for_elsewhere
from .hours_layers import Layer, take_layer
from .inactive_keys import inactive_names
from .keys import DAEMON_KEYS, DEFAULTS_KEYS, HARNESS_KEYS, HOURS_KEYS, PROFILE_KEYS, SECTIONS, SERVER_KEYS
from .policy_tables import check_limits_are_on, policies_of, read_notify, read_policies
from .quoting import quoted
from .text_file import Missing
from .webhook_keys import TLS_KEYS, check_senders, read_listener, read_webhooks

MOST_HARNESSES = 2000
_MOST_NAMES_QUOTED = 10

_SECTIONS = [section.name for section in SECTIONS]


@frozen()
class Loaded:
    config: Config | None
    errors: list[Problem]
    warnings: list[Problem]
    # What to watch for a change: the main file, then the harness_d folder and its files.
    sources: tuple[Path, ...]
    advice: tuple[Problem, ...] = ()  # for `check` alone
    elsewhere: tuple[str, ...] = ()  # the harnesses that are for other machines


def load_config(path: Path, agents: KnownAgents, *, drafts: Mapping[Path, bytes] | None = None) -> Loaded:
    """`drafts` are read in place of what those files hold."""
    drafts = drafts or {}
    main = Document(path, drafts.get(path))
    server = main.root.child("server")
    folder = server.read("server", SERVER_KEYS, tables=("webhook_listen", *TLS_KEYS)).get("harness_d")
    files = _drop_in_files(server, folder, path) if folder else []
    sources = (path, folder, *files) if folder else (path,)

    documents, tables = [main], harness_tables(main.root, _SECTIONS)
    for file in files:
        if len(tables) <= MOST_HARNESSES:
            documents.append(Document(file, drafts.get(file)))
            tables += _drop_in_harness_tables(documents[-1].root)
    if refused := too_many(tables, sources):
        return refused

    # With a file unread, a member that is nowhere to be seen may well be in it.
    all_read = (*server.path, "harness_d") not in main.errors and not any(() in each.errors for each in documents)
    profiles, profile_hours = _read_profiles(main.root, {table.path[-1] for table in tables} if all_read else None)
    defaults = main.root.child("defaults")
    inherited = defaults.read("defaults", DEFAULTS_KEYS)
    for adapter in inherited.get("args", {}).keys() - agents.keys():
        defaults.child("args").error(adapter, "is not an agent", f"use one of {', '.join(agents)}")
    for_others = sources_only_for_elsewhere(tables)
    declared = read_webhooks((each.root for each in documents), without_secret=for_others)
    webhooks = {name: each for name, each in declared.items() if each.source not in for_others}
    listener = read_listener(server, has_webhooks=bool(webhooks))
    surroundings = Surroundings(
        agents=agents,
        policies=read_policies(main.root, policies_of(Config())),
        budget=read_budget(main.root),
        defaults=[take_layer(defaults, inherited)],
        default_args=inherited.pop("args", {}),
        presets=inherited,
        profiles=profile_hours,
        sources={**read_sources(main.root), **{each.source: Trigger(name) for name, each in declared.items()}},
        in_project="project" in main.root,
    )
    if surroundings.in_project:
        main.root.error("project", "makes this a project file, not a main config", "run `harnessgen up` in its folder")
    harnesses = _with_autostart(read_harnesses(tables, surroundings), profiles)
    check_limits_are_on(main.root, [surroundings.policies["limits"], *(each.limits for each in harnesses.values())])
    settings = main.root.child("daemon").read("daemon", DAEMON_KEYS)
    settings |= {"notify": read_notify(main.root), "webhooks": webhooks, "webhook_listen": listener}
    profiles = {
        name: replace(each, harnesses=tuple(filter(harnesses.__contains__, each.harnesses)))
        for name, each in profiles.items()
    }
    config = Config(harnesses, profiles, budget=surroundings.budget, **settings, **surroundings.policies)
    check_senders((each.root for each in documents), config, agents)
    return report(config, documents, sources, tables)


def too_many(tables: list[Table], sources: tuple[Path, ...]) -> Loaded | None:
    if len(tables) <= MOST_HARNESSES:
        return None
    problem = Problem(sources[0], None, None, None, f"there are over {MOST_HARNESSES} harnesses", "remove some")
    return Loaded(None, [problem], [], sources)


def report(config: Config, documents: list[Document], sources: tuple[Path, ...], tables: list[Table]) -> Loaded:
    errors = [error for each in documents for error in sorted(each.errors.values(), key=_line)]
    warnings = [warning for each in documents for warning in sorted(each.warnings, key=_line)]
    advice = tuple(problem for each in documents for problem in each.advice)
    elsewhere = tuple(table.path[-1] for table in tables if is_elsewhere(table))
    return Loaded(None if errors else config, errors, warnings, sources, advice, elsewhere)


def env_warnings(harnesses: Iterable[Harness]) -> Iterator[Problem]:
    """What is wrong in the env files, for `check`. A shared one is reported once, and a missing one by the loader.

    Never errors: the files are read at each start, and may be right by then.
    """
    users: dict[Path, list[str]] = {}
    for harness in harnesses:
        for file in harness.env_file:
            users.setdefault(file, []).append(harness.name)
    for file, names in users.items():
        name = names[0] if len(names) == 1 else None
        try:
            environment = read_env_files([file])
        except UnusableEnvFile as error:
            if not isinstance(error.cause, Missing):
                yield Problem(file, error.cause.line, name, "env_file", error.cause.problem, error.hint)
            continue
        for suspect in environment.suspect:
            yield Problem(file, suspect.line, name, suspect.name, suspect.problem)


def _line(found: Problem | Table) -> float:
    return found.line or math.inf


def _drop_in_files(server: Table, folder: Path, main_file: Path) -> list[Path]:
    try:
        files = sorted(file for file in folder.iterdir() if file.suffix == ".toml")
    except OSError as error:
        # Not a warning: loading without the folder would remove its harnesses.
        server.error("harness_d", f"cannot list {folder}: {error.strerror}", "create the folder, or correct the path")
        return []
    main = os.path.realpath(main_file)
    # Editors keep their locks and backups under hidden names.
    return [file for file in files if not file.name.startswith(".") and os.path.realpath(file) != main]


def harness_tables(root: Table, sections: Collection[str]) -> list[Table]:
    """Each [harness.NAME] and bare [NAME], in file order. Other top-level names are reported."""
    tables, bare = list(root.named_tables("harness")), []
    inactive = inactive_names("")
    for name, value in root.document.until_full(root.values.items()):
        if name != "harness" and name in (*sections, *inactive) and _names_a_program(value):
            root.error(name, "is the name of a table of settings", f"write [harness.{name}] for a harness")
        elif name in sections:
            continue
        elif name in inactive:
            root.report_inactive("", name, sections)
        elif not isinstance(value, dict):
            header = "[daemon]" if name in DAEMON_KEYS else "[server]" if name in SERVER_KEYS else "[harness.NAME]"
            root.error(name, "is not under any table", f"put it under {header}")
        elif any(key in (*HARNESS_KEYS, "source") and not isinstance(value[key], dict) for key in value):
            bare.append(root.child(name, is_harness=True))
        else:
            hint = root.guess(name, [*sections, *inactive]) or "a harness needs the key harness or cmd"
            root.error(name, "unknown table", hint)
    return sorted(tables + bare, key=_line) if tables and bare else tables + bare


def _names_a_program(table: object) -> bool:
    return isinstance(table, dict) and any(isinstance(table.get(key), str) for key in ("harness", "cmd"))


def _drop_in_harness_tables(root: Table) -> list[Table]:
    for name in root.values:
        if name not in ("harness", "webhook"):
            root.error(
                name,
                "a harness_d file holds only [harness.NAME] and [webhook.NAME] tables",
                "move it to the main config",
            )
    return list(root.named_tables("harness"))


def read_harnesses(tables: list[Table], surroundings: Surroundings) -> dict[str, Harness]:
    harnesses = {}
    first_with: dict[str, Table] = {}
    checkouts: dict[str, str] = {}
    for table in tables:
        if table.document.full:
            continue
        harness = read_harness(table, surroundings)
        # Composed and decomposed accents look the same in every listing.
        first = first_with.setdefault(escape_name(unicodedata.normalize("NFC", harness.name)), table)
        if first is not table:
            table.error(None, f"the name is already taken at {first.document.file}:{first.line}", "rename one")
        if is_elsewhere(table):
            continue
        harnesses[harness.name] = harness
        if harness.worktree and (other := checkouts.setdefault(harness.checkout_name, harness.name)) != harness.name:
            problem = f"it would share the checkout and the branch named {harness.checkout_name} with {other}"
            table.error(None, problem, "give the one that is new another worktree_name")
    return harnesses


def _read_profiles(root: Table, known: Collection[str] | None) -> tuple[dict[str, Profile], dict[str, list[Layer]]]:
    """The profiles by name, and what they say of hours by member."""
    profiles: dict[str, Profile] = {}
    hours: dict[str, list[Layer]] = {}
    for table in root.named_tables("profile"):
        name = table.path[-1]
        with table.reporting(None):
            check_typable(name)
        fields = table.read("profile", PROFILE_KEYS | HOURS_KEYS)
        layer = take_layer(table, fields)
        profiles[name] = profile = Profile(name, **fields)
        for member in profile.harnesses:
            hours.setdefault(member, []).append(layer)
        if known is not None and (unknown := [member for member in profile.harnesses if member not in known]):
            hint = table.guess(unknown[0], known) or "define it, or take it off the list"
            names = " or ".join(map(quoted, unknown[:_MOST_NAMES_QUOTED]))
            more = f", nor {rest} more of them" if (rest := len(unknown[_MOST_NAMES_QUOTED:])) else ""
            table.error("harnesses", f"no harness is named {names}{more}", hint)
    return profiles, hours


def _with_autostart(harnesses: dict[str, Harness], profiles: dict[str, Profile]) -> dict[str, Harness]:
    members = {name for profile in profiles.values() if profile.autostart for name in profile.harnesses}
    return {name: replace(each, enabled=True) if name in members else each for name, each in harnesses.items()}
