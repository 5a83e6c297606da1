"""Whether a request comes from someone who has the secret. A body is taken in pieces, and never held whole."""

import hmac
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from datetime import datetime
from hashlib import sha256

from ...model.webhooks import Webhook, standard_key

# By lower-case name. Each character of a value is one byte that was sent.
Headers = Mapping[str, str]

MOST_SKEW = 300  # seconds
DELIVERY_ID = re.compile(r"[!-~]{1,256}")

_SIGNATURES = {"github": ("x-hub-signature-256", "sha256="), "gitea": ("x-gitea-signature", "")}


def is_genuine(webhook: Webhook, secret: str, headers: Headers, body: Iterable[bytes], now: datetime) -> bool:
    key = secret.encode(errors="surrogateescape")
    match webhook.verify:
        case "bearer":
            scheme, _, token = headers.get("authorization", "").partition(" ")
            return _same(token.lstrip(" "), key) and scheme.lower() == "bearer"
        case "gitlab":
            return _same(headers.get("x-gitlab-token", ""), key)
        case "hmac-sha256" | "github" | "gitea":
            header, prefix = _SIGNATURES.get(webhook.verify, (webhook.signature_header, webhook.signature_prefix))
            given = headers.get(header.lower(), "")
            return given.startswith(prefix) and _same(given[len(prefix) :].lower(), _mac(key, body).hex().encode())
        case "standard-webhooks":
            return _is_standard(standard_key(secret), headers, body, now)
    return False


def _is_standard(key: bytes | None, headers: Headers, body: Iterable[bytes], now: datetime) -> bool:
    id, sent_at = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if key is None or not DELIVERY_ID.fullmatch(id) or not re.fullmatch(r"[0-9]{1,12}", sent_at):
        return False
    if abs(int(now.timestamp()) - int(sent_at)) > MOST_SKEW:
        return False
    wanted = b"v1," + b64encode(_mac(key, body, before=f"{id}.{sent_at}.".encode()))
    return any(_same(entry, wanted) for entry in headers.get("webhook-signature", "").split(" "))


def _mac(key: bytes, body: Iterable[bytes], *, before: bytes = b"") -> bytes:
    mac = hmac.new(key, before, sha256)
    for piece in body:
        mac.update(piece)
    return mac.digest()


def _same(given: str, wanted: bytes) -> bool:
    # Of digests, so that the time does not tell the secret's length either.
    return hmac.compare_digest(sha256(given.encode("latin-1")).digest(), sha256(wanted).digest())
