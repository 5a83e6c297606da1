"""Whether Codex would get to work with nobody there. No credential is opened."""

import subprocess
from contextlib import suppress

from ..interface import Invocation, Readiness
from ..shared import probes, records
from . import settings
from .approvals import asks_a_person

ANSWERS_WITHIN = 5.0  # seconds


def of(invocation: Invocation) -> Readiness:
    place = invocation.place
    try:
        files = settings.read_files(place.args, place)
    except settings.UNREADABLE:
        return Readiness()

    def setting(*keys: str) -> str:
        return next(filter(None, (records.text(layer, *keys) for layer in files.in_force())), "")

    provider = str(settings.overridden(place.args, "model_provider") or setting("model_provider"))
    is_signed_in: bool | None = None  # a provider that needs no key, or a login in a keyring
    if variable := setting("model_providers", provider, "env_key"):
        is_signed_in = bool(invocation.environment.get(variable))
    elif records.modified(settings.config_folder(place) / "auth.json") or invocation.environment.get("CODEX_API_KEY"):
        is_signed_in = True
    elif (
        provider in ("", "openai")
        and setting("cli_auth_credentials_store") in ("", "file")
        and "--oss" not in place.args
    ):
        is_signed_in = False
    has_key = bool(variable or invocation.environment.get("CODEX_API_KEY"))
    return Readiness(
        is_trusted=files.trusted,
        is_signed_in=is_signed_in,
        is_metered=has_key or (_has_signed_in_with_a_key(invocation) if provider in ("", "openai") else None),
        asks=asks_a_person(place.args, place),
    )


def _has_signed_in_with_a_key(invocation: Invocation) -> bool | None:
    """Asks `codex login status`, as otherwise only its credential shows that."""
    with suppress(OSError, subprocess.SubprocessError):
        done = probes.run(invocation, "login", "status", seconds=ANSWERS_WITHIN)
        return b"using ChatGPT" not in done.stdout + done.stderr if done.returncode == 0 else None
    return None
