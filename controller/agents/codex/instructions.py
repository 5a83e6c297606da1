"""Our standing instructions, after the user's own `developer_instructions`. Unlike a hook, they need no trust."""

from collections.abc import Sequence

from ...store.installation import executable_for_units
from ..interface import Invocation
from ..shared import instructions
from ..shared.records import text
from . import arguments, settings

KEY = "developer_instructions"


def with_instructions(args: Sequence[str], invocation: Invocation) -> list[str]:
    if not arguments.runs_turns_here(args):
        return list(args)
    try:
        files = settings.read_files(args, invocation.place).in_force()
    except settings.UNREADABLE:
        return list(args)  # ours would displace any that they hold
    given = (settings.overridden(args, KEY), *(layer.get(KEY) for layer in files))
    theirs = text(next((each for each in given if each is not None), ""))
    ours = instructions.standing(invocation.harness, executable_for_units(invocation.paths))
    both = settings.toml(f"{theirs}\n\n{ours}" if theirs else ours)
    return arguments.with_options(
        arguments.without(args, settings.override_options(args, KEY)), f"--config={KEY}={both}"
    )
