"""A webhook source. Its secret is never stored: only where to read it."""

import re
from base64 import b64decode
from pathlib import Path
from typing import Literal, NamedTuple

from ..base.values import frozen

Verify = Literal["bearer", "hmac-sha256", "github", "gitea", "gitlab", "standard-webhooks"]
FORGES = ("github", "gitea", "gitlab")


class Rate(NamedTuple):
    requests: int
    seconds: int


@frozen(kw_only=True)
class Webhook:
    name: str = ""
    verify: Verify | None = None
    secret_variable: str = ""
    env_file: Path | None = None
    enabled: bool = True
    description: str = ""
    events: tuple[str, ...] = ()  # none: all
    signature_header: str = ""
    signature_prefix: str = ""
    event_header: str = ""
    delivery_header: str = ""
    max_body: int = 1024 * 1024
    rate_limit: Rate | None = Rate(60, 60)
    trusted_actors: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        return f"webhook.{self.name}"


def standard_key(secret: str) -> bytes | None:
    """None if it is no secret of the Standard Webhooks form."""
    found = re.fullmatch(r"whsec_((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)", secret)
    key = b64decode(found[1]) if found else b""
    return key if 24 <= len(key) <= 64 else None
