"""Our standing instructions: as `developer_instructions`, which unlike a hook need no trust, or else from a hook."""

from collections.abc import Sequence
from contextlib import suppress

from ...base.files import replace_file
from ...store.installation import executable_for_units
from ..interface import Invocation
from ..shared import instructions
from ..shared.records import text
from . import arguments, settings
from .hooks import instructions_file

KEY = "developer_instructions"


def with_instructions(args: Sequence[str], invocation: Invocation) -> list[str]:
    if not arguments.runs_turns_here(args):
        return list(args)
    ours = instructions.standing(invocation.harness, executable_for_units(invocation.paths))
    theirs = settings.overridden(args, KEY)
    if theirs is None and _may_be_in_a_file(args, invocation):
        # Ours would displace those, and to join them would show them in the process list.
        file = instructions_file(invocation.paths, invocation.harness.name)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(file, ours, durable=False)
        return list(args)
    both = settings.toml(f"{text(theirs)}\n\n{ours}" if theirs else ours)
    others = arguments.without(args, settings.override_options(args, KEY))
    return arguments.with_options(others, f"--config={KEY}={both}")


def _may_be_in_a_file(args: Sequence[str], invocation: Invocation) -> bool:
    with suppress(*settings.UNREADABLE):
        return any(layer.get(KEY) for layer in settings.read_files(args, invocation.place).in_force())
    return True
