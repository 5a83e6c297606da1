"""Whole texts of an agent's, fit to show."""

from collections.abc import Callable

from ..base.errors import Refusal
from ..base.text import masked, plain
from ..config.env_file import read_env_files
from ..model.config import Harness

Mask = Callable[[str], str]

WITHHELD = "(withheld, as its env_file cannot be read to mask it)"


def mask_for(harness: Harness) -> Mask:
    try:
        secrets = list(read_env_files(harness.env_file).values.values())
    except Refusal:
        return lambda text: text and WITHHELD
    return lambda text: masked(plain(text), secrets)


def gist(text: str, width: int) -> str:
    """On one line. Mask it first."""
    words = " ".join(text.split())
    return words if len(words) <= width else f"{words[: width - 1].rstrip()}…"
