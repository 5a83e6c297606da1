"""`harnessgen add`: a harness's table, with settings that suit a night, at the end of the config."""

import json
import os
import shlex
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..agents import programs
from ..agents.registry import AGENTS
from ..base.errors import Refusal
from ..base.files import append_whole
from ..base.names import check_name
from ..base.paths import Paths
from ..base.text import some_of
from ..config.confine_keys import holds_home
from ..config.hours_grammar import parse_hours
from ..config.load import load_config
from ..config.rewriting import as_key
from ..facts import repositories
from ..git.program import Git
from ..model.config import Budget, Harness, Limits
from ..store import known_secrets, worktrees
from ..store.worktrees import Worktree
from ..views import confinement
from ..views.confinement import invocation_of
from . import config_files, proposals

DOLLARS_A_DAY = 20
TOKENS_A_DAY = 30_000_000  # most of them read from the cache


class Choice(NamedTuple):
    key: str
    value: object
    why: str = ""
    is_proposal: bool = False  # written as a comment


class Added(NamedTuple):
    table: str
    harness: Harness
    notes: list[str]  # what its owner should know of its checkout


def installed_agents(paths: Paths) -> list[str]:
    def is_installed(adapter: str) -> bool:
        try:
            return bool(programs.locate(paths, Harness(name="", adapter=adapter), {}, os.environ.get("PATH", "")))
        except Refusal:
            return False

    return list(filter(is_installed, AGENTS))


def add(
    paths: Paths,
    name: str,
    adapter: str,
    hours: str | None,
    workdir: Path,
    *,
    worktree: bool = True,
    confine: bool = True,
) -> Added:
    """If it raises Refusal, nothing has changed."""
    check_name(name)
    if hours is not None:
        parse_hours(hours)
    if not workdir.is_dir():
        raise Refusal(f"the workdir {workdir} is not a folder", hint="create it, or give another with --workdir")
    if confine and holds_home(workdir):
        hint = "run it in a project's folder, give one with --workdir, or pass --no-confine"
        raise Refusal(f"the workdir {workdir} holds your home folder, which an agent is kept out of", hint=hint)
    if confine and (refused := confinement.refusal(paths)):
        raise Refusal(refused.problem, hint=f"{refused.hint}; or pass --no-confine")
    spare = _spare_checkout_name(paths, name)
    found = worktrees.of(paths, Harness(name=name, workdir=workdir, worktree=True, worktree_name=spare))
    found = None if found and confine and holds_home(found.repository) else found
    tree, notes = _look_at_repository(found, name) if found and worktree else (None, [])
    for_the_project = _for_the_project(workdir, found.repository if found else workdir, has_worktree=tree is not None)
    if tree and spare:
        for_the_project.insert(1, Choice("worktree_name", spare, "A harness that was renamed still has the usual one."))
    if confine:
        for_the_project.append(
            Choice("confine", True, "It can change only its workdir, and cannot see your home folder.")
        )
        if found and not tree:
            notes.append(f"The repository {found.repository} itself is exposed to it, with its history.")
    try:
        return Added(*_add(paths, name, adapter, hours, workdir, for_the_project), notes)
    except OSError as error:
        raise Refusal(f"cannot write {paths.config}: {error.strerror}", hint="nothing was added") from error


def _spare_checkout_name(paths: Paths, name: str) -> str | None:
    config = load_config(paths.config, AGENTS).config
    taken = {each.checkout_name for each in config.harnesses.values()} if config else set()
    return next(spare for n in count(2) if (spare := f"{name}-{n}") not in taken) if name in taken else None


def _look_at_repository(tree: Worktree, name: str) -> tuple[Worktree | None, list[str]]:
    """The worktree if it can have one, and what that will lack."""
    git = Git(tree.repository)
    try:
        start = repositories.starting_point(tree, git)
        repositories.check_branch_names(tree, git)
        included = repositories.included_files(git)
        ignored = repositories.untracked_files(git, "--ignored", "--exclude-standard", "--directory")
        status = git.run("status", "--porcelain", "-z", "--no-renames", "-unormal", GIT_OPTIONAL_LOCKS="0")
    except repositories.NotCommitted as refusal:
        return None, [f"It will work in the workdir itself: {refusal.problem}."]
    except Refusal as refusal:
        raise Refusal(refusal.problem, hint=f"{refusal.hint or 'put that right'}, or pass --no-worktree") from None
    notes = [] if start == "HEAD" else [f"It goes on from {tree.branch}, which is there already."]
    if uncommitted := [line[3:] for line in status.split("\0")[:-1] if line[3:] != repositories.INCLUDE_FILE]:
        notes.append(f"Its checkout will lack what you have not committed: {some_of(uncommitted)}.")
    env_files = {path for path in ignored if known_secrets.is_env_file(path.rpartition("/")[2])}
    if absent := sorted(env_files.difference(included)):
        notes.append(
            f"Its checkout will lack the ignored {some_of(absent)}. To bring one in, put its path on a line of "
            f"{tree.repository / repositories.INCLUDE_FILE}, and `harnessgen restart {shlex.quote(name)}` if it is up."
        )
    if included:
        notes.append(f"Its checkout gets {some_of(included)}, as {repositories.INCLUDE_FILE} says.")
    return tree, notes


def _for_the_project(workdir: Path, top: Path, *, has_worktree: bool) -> list[Choice]:
    choices = []
    if has_worktree:
        choices.append(Choice("worktree", True, "It works in a checkout of its own, and yours is left alone."))
        if setup := proposals.setup_for(workdir, top):
            why = "A guess at what makes that checkout ready. To use it, remove the #."
            choices.append(Choice("setup", setup, why, is_proposal=True))
    if check := proposals.check_for(workdir, top):
        why = "A guess at what must pass before a task is done. To use it, remove the #."
        choices.append(Choice("check", check, why, is_proposal=True))
    return choices


def _add(
    paths: Paths, name: str, adapter: str, hours: str | None, workdir: Path, for_the_project: list[Choice]
) -> tuple[str, Harness]:
    with config_files.lock(paths):
        loaded = load_config(paths.config, AGENTS)
        if loaded.config is None:
            raise Refusal(f"the config has an error: {loaded.errors[0]}", hint="`harnessgen check` lists them all")
        if name in (*loaded.config.harnesses, *loaded.elsewhere):
            raise Refusal(
                f"there is a harness named {name} already", hint=f"choose another name, or edit {paths.config}"
            )
        before = paths.config.read_bytes()
        basics = [Choice("harness", adapter), Choice("workdir", _from_home(workdir)), Choice("enabled", True)]
        basics += [] if hours is None else [Choice("operating_hours", hours)]
        if loaded.elsewhere or any(each.hosts for each in loaded.config.harnesses.values()):
            basics.append(Choice("hosts", [os.uname().nodename], "Other machines read this config too."))
        # What it inherits is the user's choice already.
        plain = _try(paths, before, _table(name, basics), name)
        bounds = _bounds(plain, loaded.config.budget, _is_metered(paths, plain))
        table = _table(name, [*basics, *for_the_project, *_for_a_night(plain), *bounds])
        harness = _try(paths, before, table, name)
        # In place, which keeps a link and the file's mode. Half a table could be an agent with no hours and no cap.
        with paths.config.open("ab", buffering=0) as file:
            append_whole(file, _addition(before, table), durable=True)
    return table, harness


def _is_metered(paths: Paths, harness: Harness) -> bool | None:
    try:
        return AGENTS[harness.adapter].is_metered(invocation_of(paths, harness))
    except Refusal:
        return None


def _bounds(plain: Harness, budget: Budget, is_metered: bool | None) -> list[Choice]:
    """The keys that bound its spending. Only a subscription has a usage limit to stop it."""
    agent, limits, choices = AGENTS[plain.adapter], plain.limits, []
    if is_metered is not False and budget.daily_cost_usd is None:
        why = "It pays for each token" if is_metered else "It may pay for each token"
        # Under a cap in dollars, an answer that has no price holds it for the day.
        if agent.prices_every_model or (is_metered and (agent.records_cost or budget.prices)):
            choices.append(Choice("daily_cost_usd", DOLLARS_A_DAY, f"{why}, so it is held once a day has cost this."))
        elif not agent.counts_tokens:
            why += ", so it is held once a day has cost this, or at once on a model with no price."
            choices.append(Choice("daily_cost_usd", DOLLARS_A_DAY, why))
        else:
            why += ", and may report no dollars, so it is held once a day has used this many."
            choices.append(Choice("daily_tokens", TOKENS_A_DAY, why))
    if agent.reports_usage and not is_metered and limits == Limits():
        why = (
            f"At a subscription's usage limit it pauses. If the reset is within {limits.wait_max_hours:g} hours, the\n"
            "machine stays awake and it goes on then. A later one, as of the weekly limit, waits for you."
        )
        choices.append(Choice("limits", {"keep_awake": True}, why))
    return choices


def _for_a_night(plain: Harness) -> list[Choice]:
    agent = AGENTS[plain.adapter]
    choices = [Choice(*each) for each in agent.for_a_night if not getattr(plain, each[0])]
    if agent.has_hooks:
        choices.append(Choice("wind_down", "5m", "It is told to save its work before a close would cut it."))
    if not plain.unattended.mode:
        waits = {"permission_timeout": "10m"} if agent.has_hooks and not plain.unattended.permission_timeout else {}
        why = "Its routine questions are settled at once"
        why += ", and a permission prompt is denied after ten minutes." if waits else "."
        choices.append(Choice("unattended", {"mode": "on", **waits}, why))
    return choices


def _table(name: str, choices: list[Choice]) -> str:
    lines = [f"[harness.{as_key(name)}]"]
    for key, value, why, is_proposal in choices:
        lines += [*(f"# {line}" for line in why.splitlines()), f"{'# ' if is_proposal else ''}{key} = {_toml(value)}"]
    return "\n".join([*lines, ""])


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{key} = {_toml(each)}' for key, each in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _from_home(folder: Path) -> str:
    return str("~" / folder.relative_to(Path.home()) if folder.is_relative_to(Path.home()) else folder)


def _addition(before: bytes, table: str) -> bytes:
    gap = "" if not before.strip() else "\n" if before.endswith(b"\n") else "\n\n"
    try:
        return (gap + table).replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
    except UnicodeEncodeError:
        raise Refusal("the name or the workdir is not UTF-8", hint="rename it") from None


def _try(paths: Paths, before: bytes, table: str, name: str) -> Harness:
    loaded = load_config(paths.config, AGENTS, drafts={paths.config: before + _addition(before, table)})
    if loaded.config is None:
        raise Refusal(f"the config would have an error: {loaded.errors[0].problem}", hint=loaded.errors[0].hint)
    return loaded.config.harnesses[name]
