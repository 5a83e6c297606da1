"""An agent's text, with no secret in it."""

from collections.abc import Callable

from ..base.errors import Refusal
from ..base.text import gist, masked, plain
from ..model.config import Harness
from ..store import known_secrets

Mask = Callable[[str], str]

WITHHELD = "(withheld, as its env_file cannot be read to mask it)"
MAX_DETAIL = 200


def mask_for(harness: Harness) -> Mask:
    try:
        secrets = known_secrets.of_harness(harness)
    except Refusal:
        return lambda text: text and WITHHELD
    return lambda text: masked(plain(text), secrets)


def fit_to_tell(harness: Harness, text: str, length: int = MAX_DETAIL) -> str:
    """For the state, the journal and a notification: one short line."""
    return text and gist(mask_for(harness)(text), length)  # finding the secrets takes a search
