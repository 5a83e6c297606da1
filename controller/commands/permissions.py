"""Allowing or denying what an agent is asking permission for."""

import shlex

from ..base import machine
from ..base.errors import Refusal
from ..base.names import known
from ..base.paths import Paths
from ..model.readings import PermissionRequest, Verdict
from ..rules.life import permissions
from ..store import permission_requests
from ..views.surveying import survey

MOST_REASON = 4000


def settle(paths: Paths, name: str, verdict: Verdict, id: str | None = None) -> PermissionRequest:
    """Gives the verdict to the hook that waits for it. Raises Refusal if nothing was done."""
    machine.require_operator("settle a permission prompt")
    if len(verdict.reason) > MOST_REASON:
        raise Refusal(f"the reason is over {MOST_REASON:,} characters", hint="shorten it")
    rows = survey(paths).rows
    request = permissions.to_settle(rows[known(name, rows)].case, allow=verdict.behavior == "allow", id=id)
    if not permission_requests.settle(request, verdict):
        hint = f"it may just have been answered; `harnessgen why {shlex.quote(name)}` says what it is doing"
        raise Refusal(f"{name} did not take the answer", hint=hint)
    return request
