"""`harnessgen remove` and `rename`. They only edit the config: the reload does the rest, as for an edit by hand."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..agents.registry import AGENTS
from ..base.errors import Refusal
from ..base.names import known
from ..base.paths import Paths
from ..base.values import replace
from ..config import rewriting
from ..config.load import Loaded, load_config
from ..config.stored import harness_to_json, to_json
from ..git.branches import HEADS
from ..git.program import Git
from ..loop.reload.applying import apply_config
from ..loop.tick import Outcome
from ..model.config import Config, Harness
from ..model.facts import Facts
from ..rules import projects
from ..rules.life import leaving
from ..rules.tasks import arranging
from ..store import worktrees
from ..views import tasks
from ..views.surveying import survey
from . import changing_queues, config_files
from .operating import Operator


class Edit(NamedTuple):
    before: dict[Path, bytes]  # every file
    after: dict[Path, bytes]  # those that change
    config: Config

    def mentions(self, name: str) -> list[str]:
        """Each FILE:LINE that seems to give the name to a command, as a hook may. Those are not ours to edit."""
        command = re.compile(rf"""^[^#]*(harnessgen\b[^#]*[\s"']|harness@){re.escape(name)}(?![\w-])""")
        return [
            f"{file}:{number}"
            for file, data in (self.before | self.after).items()
            for number, line in enumerate(data.decode().split("\n"), 1)
            if command.match(line)
        ]


class Removed(NamedTuple):
    harness: Harness
    edit: Edit
    table: str
    profiles: list[str]  # that listed it, and may have given it its hours
    cancelled: list[str]


async def remove(operator: Operator, name: str, *, cancel: bool) -> Removed:
    paths, facts = operator.ticker.paths, await operator.facts()
    _plan_removal(paths, facts, name)  # nothing is cancelled for an edit that cannot be made
    if cancel:
        cancelled = await _give_up_work(operator, facts, name)
    else:
        seen, cancelled = survey(paths), []
        row = seen.rows[known(name, seen.rows)]
        waiting = leaving.tasks_that_need(seen.facts, name, tasks.all_open(paths, seen.facts))
        leaving.refuse_removal(row.case, row.activity, waiting)
    with config_files.lock(paths):
        edit, table = _plan_removal(paths, facts, name)
        config_files.save(edit.before, edit.after)
    config = facts.applied.config
    profiles = [each.name for each in config.profiles.values() if name in each.harnesses]
    return Removed(config.harnesses[name], edit, table, profiles, cancelled)


async def rename(operator: Operator, old: str, new: str) -> Edit:
    paths, facts = operator.ticker.paths, await operator.facts()
    with config_files.lock(paths):
        loaded, harness = _find(paths, facts, old)
        leaving.refuse_rename(facts, old, new, tasks.all_open(paths, facts))
        if new in loaded.elsewhere:
            raise Refusal(f"another machine has a harness named {new}", hint="choose another name")
        is_taken = any(each.worktree_name == new for each in facts.applied.config.harnesses.values())
        pins = harness.worktree and harness.worktree_name is None and (is_taken or _has_a_checkout(paths, harness))
        by_hand = f"change {old} to {new}" + (f', and add worktree_name = "{old}" to its table' if pins else "")
        edit = _plan(paths, loaded, old, lambda text: rewriting.renamed(text, old, new, keeps_checkout=pins), by_hand)
        expected = replace(harness, worktree_name=old) if pins else harness
        if new not in edit.config.harnesses or harness_to_json(edit.config.harnesses[new]) != harness_to_json(expected):
            raise Refusal(f"[{new}] would be taken for a table of settings", hint="choose another name")
        projects.check_units_differ(projects.with_main(facts.applied, edit.config))
        config_files.save(edit.before, edit.after)
    return edit


async def put_in_force(operator: Operator, gone: str, *come: str) -> Outcome:
    """Waits until the old name is down, unless it has a turn to finish first."""
    try:
        await apply_config(operator.ticker.paths, operator.ticker.manager)
    except Refusal as refusal:
        raise Refusal(f"the edit is saved, but is not in force: {refusal}", hint="run `harnessgen reload`") from refusal
    await operator.wait_until_settled([gone])
    await operator.facts()  # which forgets it, once it is down
    return await operator.wait_until_settled(come)


def _find(paths: Paths, facts: Facts, name: str) -> tuple[Loaded, Harness]:
    """The config's files, if they are what is in force, and that harness of them."""
    applied, loaded = facts.applied, load_config(paths.config, AGENTS)
    if (project := projects.project_of(name)) in applied.projects and name in applied.config.harnesses:
        hint = f"edit {applied.projects[project or '']}, or run `harnessgen down {shlex.quote(project or '')}`"
        raise Refusal(f"{name} belongs to a project", hint=hint)
    if loaded.config is None:
        raise Refusal(f"the config has an error: {loaded.errors[0]}", hint="mend it with `harnessgen edit`")
    if name in loaded.elsewhere:
        raise Refusal(f"{name} is for another machine", hint="run this there, where its work is")
    leaving.refuse_while_closing(applied, name)
    harness = loaded.config.harnesses[known(name, loaded.config.harnesses)]
    if to_json(projects.with_main(applied, loaded.config).config) != to_json(applied.config):
        raise Refusal("the config has changes that are not in force", hint="run `harnessgen reload` first")
    return loaded, harness


def _plan_removal(paths: Paths, facts: Facts, name: str) -> tuple[Edit, str]:
    tables = []

    def without(text: str) -> str:
        rest, table = rewriting.without(text, name)
        tables.append(table)
        return rest

    return _plan(paths, _find(paths, facts, name)[0], name, without, f"take {name} out"), "".join(tables)


def _plan(paths: Paths, loaded: Loaded, name: str, rewrite: Callable[[str], str], by_hand: str) -> Edit:
    before = {file: config_files.read(file) for file in config_files.files_of(loaded)}
    try:
        after = {file: new for file, data in before.items() if (new := rewrite(data.decode()).encode()) != data}
    except rewriting.Unsafe:
        lines = ((file, line) for file, data in before.items() for line in rewriting.lines_naming(data.decode(), name))
        hint = f"with `harnessgen edit`, {by_hand}: see {', '.join(f'{file}:{line}' for file, line in lines)}"
        raise Refusal(f"{name} is written in a way that cannot be edited safely", hint=hint) from None
    except ValueError:  # it was sound a moment ago
        raise Refusal("the config was changed meanwhile", hint="try again") from None
    for file in after:
        config_files.require_writable(file)
    tried = load_config(paths.config, AGENTS, drafts=before | after)
    if tried.config is None:
        error = replace(tried.errors[0], line=None)  # which counts in a text that nobody has
        raise Refusal(f"the config would have an error: {error}", hint="nothing was changed")
    return Edit(before, after, tried.config)


def _has_a_checkout(paths: Paths, harness: Harness) -> bool:
    """Or may have: its repository may be out of reach, or another machine may have one."""
    if (tree := worktrees.of(paths, harness)) is None or harness.hosts[1:]:
        return True
    return tree.folder.exists() or Git(tree.repository).answer("show-ref", "--quiet", HEADS + tree.branch).status != 1


async def _give_up_work(operator: Operator, facts: Facts, name: str) -> list[str]:
    paths = operator.ticker.paths
    chosen = leaving.tasks_that_need(facts, name, tasks.all_open(paths, facts))
    # Those that wait come first, or one would begin when the one in hand ends.
    await changing_queues.cancel(operator, facts, [task for task in chosen if arranging.is_free(facts, task)])
    await operator.stop([name])
    if problem := operator.problems.get(name):
        raise Refusal(problem, hint="it is still in the config")
    facts = await operator.facts()
    rest = leaving.tasks_that_need(facts, name, tasks.all_open(paths, facts))
    await changing_queues.cancel(operator, facts, rest)
    facts = await operator.facts()
    found = (tasks.find_any(paths, facts, id) for id in sorted({task.id for task in (*chosen, *rest)}))
    return [str(task.id) for task in found if task and task.state == "cancelled"]
