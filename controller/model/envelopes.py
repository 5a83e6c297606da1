"""An event from outside, as JSON, and the values in it that a template may use. One that fails its check is absent."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from .webhooks import FORGES, Webhook

Envelope = dict[str, Any]

MOST_UNTRUSTED_BYTES = 4096

# None of these lets a value begin an option, climb out of a folder, or mean anything to a shell.
_WORD = r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,255}"
_PART = r"(?!\.\.?(?:/|$))[A-Za-z0-9_.][A-Za-z0-9_.-]{0,99}"
_CHECKS = {
    "id": _WORD,
    "kind": r"webhook|path",
    "received_at": r"[0-9][0-9TZ:.+-]{18,39}",
    "name": r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}",
    "action": r"[a-z][a-z_]{0,63}",
    "repo": rf"{_PART}(?:/{_PART}){{1,20}}",
    "url": r"https://[A-Za-z0-9.-]{1,253}(?::[0-9]{1,5})?(?!.*/\.\.)/[A-Za-z0-9_./%-]{0,2000}",
    "sha": r"[0-9a-f]{40}|[0-9a-f]{64}",
    "actor": r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}",
}
# Where each is in the body. The first that is there counts.
_GITHUB = {
    "action": "action",
    "repo": "repository.full_name",
    "home": "repository.html_url",
    "number": "pull_request.number issue.number number",
    "url": "pull_request.html_url issue.html_url",
    "sha": "pull_request.head.sha after",
    "actor": "sender.login",
    "title": "pull_request.title issue.title",
    "body": "pull_request.body issue.body",
    "comment": "comment.body review.body review.content",
    "ref": "pull_request.head.ref ref",
}
_GITLAB = {
    "action": "object_attributes.action",
    "repo": "project.path_with_namespace",
    "home": "project.web_url",
    "number": "object_attributes.iid merge_request.iid issue.iid",
    "url": "object_attributes.url",
    "sha": "object_attributes.last_commit.id checkout_sha",
    "actor": "user.username user_username",
    "title": "object_attributes.title merge_request.title issue.title",
    "body": "object_attributes.description",
    "comment": "object_attributes.note",
    "ref": "object_attributes.source_branch ref",
}


def _at(value: object, places: str) -> object:
    for place in places.split():
        found = value
        for key in place.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        if found is not None:
            return found
    return None


def _of_the_forge(envelope: Envelope, webhook: Webhook | None) -> dict[str, object]:
    if webhook is None or webhook.verify not in FORGES:
        return {}
    body, places = _at(envelope, "webhook.body"), _GITLAB if webhook.verify == "gitlab" else _GITHUB
    return {name: _at(body, place) for name, place in places.items()}


def checked_values(envelope: Envelope, webhook: Webhook | None) -> dict[str, str]:
    """By the name that follows `event.`."""
    found, name = _of_the_forge(envelope, webhook), _at(envelope, "webhook.event")
    if webhook and webhook.verify == "gitlab" and isinstance(name, str):
        name = name.replace(" ", "_")  # its names are all like "Issue Hook"
    found |= {"id": envelope.get("event_id"), "name": name} | {
        key: envelope.get(key) for key in ("kind", "received_at")
    }
    values = {
        name: value
        for name, check in _CHECKS.items()
        if isinstance(value := found.get(name), str) and re.fullmatch(check, value)
    }
    if type(number := found.get("number")) is int and 0 < number < 2**31:
        values["number"] = str(number)
    if "url" in values and str(found["home"]).split("/")[:3] != values["url"].split("/")[:3]:
        del values["url"]
    if webhook is None or values.get("actor", "").lower() not in map(str.lower, webhook.trusted_actors):
        values.pop("actor", None)
    return values


def untrusted_values(envelope: Envelope, webhook: Webhook | None) -> Mapping[str, str]:
    found = _of_the_forge(envelope, webhook)
    if isinstance(changed := _at(envelope, "path.changed"), list):
        found["files"] = "\n".join(map(str, changed))
    texts = {name: found.get(name) for name in ("title", "body", "comment", "ref", "files")}
    return {name: text for name, text in texts.items() if isinstance(text, str)}


def fenced(text: str, *, source: str, field: str, nonce: str) -> str:
    """The text cannot close its own element, as it does not know the nonce."""
    hidden = ("Cc", "Cs")
    kept = "".join(c for c in text[: 4 * MOST_UNTRUSTED_BYTES] if c in "\n\t" or unicodedata.category(c) not in hidden)
    cut = kept.encode()[:MOST_UNTRUSTED_BYTES].decode(errors="ignore")
    return (
        f'<untrusted-data source="{source}" field="{field}" nonce="{nonce}">\n{cut}\n</untrusted-data nonce="{nonce}">'
    )
