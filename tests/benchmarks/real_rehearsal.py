"""How long `doctor --tonight` takes over three agents, set up as `add` leaves them."""

import time
from statistics import median

from rehearsals import CLAUDE, CODEX, IDENTITY, OPENCODE, Verdict, for_tonight, repository
from rig import show, with_agents

ROUNDS = 5


def rehearsal(wheel):
    with with_agents(wheel) as host:
        host.sh(IDENTITY)
        keys = {"workdir": repository(host, "app"), "worktree": True, "confine": True, "check": "true"}
        host.install(*(for_tonight(host.account(name), name, **keys) for name in (CLAUDE, CODEX, OPENCODE)))
        first, *later = (_seconds(host) for _ in range(1 + ROUNDS))
        show("a rehearsal of three agents, their first", first, "s", 20)
        show("a later one", median(later), "s", 20)


def _seconds(host):
    began = time.monotonic()
    verdict = Verdict(host)
    assert verdict.ids() == {} and all(each["rehearsed"] for each in verdict.of.values())
    return time.monotonic() - began
