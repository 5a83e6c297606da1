"""Tab completion of names and of tasks' ids. It reads only our files, and asks systemd nothing."""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ..controller.agents.registry import AGENTS
from ..controller.base.errors import Refusal
from ..controller.base.paths import Paths

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from ..controller.model.facts import Applied

NAMED_ARGUMENTS = ("name", "names", "name_or_expression", "profile", "project")
# What the options of `send` and `tasks` take, and the first arguments of the commands that judge tasks.
TASK_OPTIONS = {"profile": "profile", "to_profile": "profile", "to": "name", "after": "task", "file": "file"}
VERDICTS = ("accept", "reject", "retry")
MOST_ENDED = 50


def with_completion(command: click.Command) -> click.Command:
    """Make the parameters of this command, and of any under it, complete the names and ids that they take."""
    for parameter in command.params:
        if _kind_of(command, parameter):
            # What click's own `shell_complete=` keyword sets.
            parameter._custom_shell_complete = _complete
    for child in getattr(command, "commands", {}).values():
        with_completion(child)
    return command


def _kind_of(command: click.Command, parameter: click.Parameter) -> str | None:
    name = parameter.name or ""
    if not isinstance(parameter, click.Argument):
        return TASK_OPTIONS.get(name) if command.name in ("send", "tasks") else None
    if command.name in (*VERDICTS, "review"):
        is_first = parameter is next(each for each in command.params if isinstance(each, click.Argument))
        return "ended task" if is_first else None
    return name if name in NAMED_ARGUMENTS and not isinstance(parameter.type, click.Path) else None


def _complete(context: click.Context, parameter: click.Parameter, incomplete: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    kind, command, options = _kind_of(context.command, parameter), context.command.name, context.params
    if kind == "file":
        return [CompletionItem(incomplete, type="file")]
    given = options.get(parameter.name or "") if parameter.nargs < 0 else ()
    if kind == "names" and command == "tasks" and not options.get("everything"):
        kind = "open task" if any(map(options.get, ("cancel", "move", "first", "edit"))) else kind
    is_text = (command == "send" and kind == "name" and options.get("profile")) or (options.get("edit") and given)
    if is_text or (known := _known(context)) is None:
        return []
    names: Iterable[str] = {"profile": known.config.profiles, "project": known.projects}.get(
        kind or "", known.config.harnesses
    )
    if kind in ("task", "open task", "ended task"):
        names = [*_task_ids(kind), *(names if command == "review" else ())]
    matches = [name for name in names if name.startswith(incomplete) and name not in (given or ())]
    # zsh and fish quote what they insert; bash would put a name's `$(...)` on the command line as it is.
    is_bash = os.environ.get("_HARNESSGEN_COMPLETE") == "bash_complete"
    return [CompletionItem(shlex.quote(name) if is_bash else name) for name in matches]


def _task_ids(kind: str) -> list[str]:
    """Of the ended ones, the newest that may await a verdict. Only git could say which do."""
    from ..controller.store import catalog, task_files

    paths = Paths.from_environment()
    ids = [] if kind == "ended task" else list(task_files.owners(catalog.OPEN_TASK, paths))
    for id in [] if kind == "open task" else list(task_files.owners(catalog.ENDED_TASK, paths))[-MOST_ENDED:]:
        task = task_files.read_any(catalog.ENDED_TASK, paths, id)
        ids += [id] if task and not task.settled and not task.rejected_at else []
    return [str(id) for id in sorted(set(ids))]


def _known(context: click.Context) -> "Applied | None":
    """What the command will act on: the file if it takes --config, and else the config in force."""
    from ..controller.model.facts import Applied
    from ..controller.store import last_good

    paths = Paths.from_environment()
    # A complaint would land in the middle of the line being typed.
    with suppress(Refusal, OSError, RuntimeError):  # the last: ~USER names no user
        if "config_file" not in context.params and (applied := last_good.read(paths)):
            return applied
        from ..controller.config.load import load_config

        file = context.params.get("config_file") or paths.config
        if config := load_config(file.expanduser().absolute(), AGENTS).config:
            return Applied(config=config)
    return None
