"""The error that a Crush turn ended in. Its details may quote a key or a URL, so only a status is passed on."""

import re
from datetime import datetime

from ...model.readings import Failure
from ..shared.http_failures import kind_of_status
from ..shared.records import text

_STATUS = r'POST "[^"]*": ([1-5][0-9][0-9])\b'
_NETWORK = r"dial tcp|connection reset|unexpected EOF|i/o timeout|stream error"


def failure_in(finish: object, at: datetime) -> Failure | None:
    """`finish` is the data of a reply's last part."""
    reason, details = text(finish, "reason"), text(finish, "details")
    if reason == "content_filter":
        return Failure(kind="rejected", detail="the provider's content filter stopped the reply", at=at)
    if reason != "error":
        return None
    if status := re.search(_STATUS, details):
        return Failure(kind=kind_of_status(int(status[1])), detail=f"the API answered {status[1]}", at=at)
    if re.search(_NETWORK, details):
        return Failure(kind="passing", detail="the connection to the API failed", at=at)
    return Failure(kind="rejected", detail="its turn ended in an error", at=at)
