"""A conversation as any agent's records tell it."""

from datetime import datetime
from typing import Literal, NamedTuple

FURTHEST_BACK = 64 * 1024 * 1024  # bytes of a transcript
# How the two refusals begin that are ours, and no want of a permission.
PAUSING = "harnessgen is pausing this session:"
PUT_ASIDE = "harnessgen has taken this question."


class Entry(NamedTuple):
    """One thing that was said or run. Its text is the agent's own: whole, and not yet masked."""

    at: datetime
    kind: Literal["prompt", "words", "call", "result", "interruption", "error"]
    text: str = ""  # of a call: its most telling argument
    tool: str = ""  # of a call
    call: str = ""  # the id that a call and its result share
    failed: bool = False  # of a result
    denied: bool = False  # of a result: the call lacked a permission, and was not run
    unfinished: bool = False  # of a result: its command is still running
    given: str = ""  # of a call: its arguments, in a form that is equal only for the same call


def is_our_refusal(result: str) -> bool:
    """An agent may put a few words of its own first."""
    return PAUSING in result[:300] or PUT_ASIDE in result[:300]
