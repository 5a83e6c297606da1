"""An agent's text, with no value from its env files."""

from collections.abc import Callable
from pathlib import Path

from ..base.errors import Refusal
from ..base.files import are_unchanged
from ..base.text import gist, masked, plain
from ..config.env_file import read_env_files
from ..model.config import Harness
from ..store.runs import RunNote

Mask = Callable[[str], str]

WITHHELD = "(withheld, as its env_file cannot be read to mask it)"
MAX_DETAIL = 200


def mask_for(harness: Harness) -> Mask:
    try:
        secrets = list(read_env_files(harness.env_file).values.values())
    except Refusal:
        return lambda text: text and WITHHELD
    return lambda text: masked(plain(text), secrets)


def fit_to_tell(harness: Harness, text: str, length: int = MAX_DETAIL) -> str:
    """For the state, the journal and a notification: one short line."""
    return gist(mask_for(harness)(text), length)


def secrets_of(note: RunNote | None) -> list[str] | None:
    """The values that a run was started with, if they can still be known."""
    if note is None or not are_unchanged(note.env_files):
        return None
    try:
        return [value for file in note.env_files for value in read_env_files([Path(file)]).values.values()]
    except Refusal:
        return None
