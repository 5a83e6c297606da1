"""Two ticks, a command's and the controller's, may both stop an agent. Neither stop may pass for the operator's."""

import os
import time

import pytest

from harnessgen.controller.store import catalog, claims


def claim_a_stop(paths, job):
    with claims.claiming(paths, "stop", "a") as record_job:
        record_job(job)


def test_a_stop_stays_claimed_while_a_second_tick_claims_it(paths, monkeypatch):
    claim_a_stop(paths, 7)
    real, seen = time.monotonic, []

    def look_as_the_stop_hook_would():
        monkeypatch.setattr(time, "monotonic", real)
        seen.append(claims.covers(paths, "stop", "a", 7))
        return real()

    monkeypatch.setattr(time, "monotonic", look_as_the_stop_hook_would)
    claim_a_stop(paths, 7)
    assert seen == [True]


def test_a_late_stop_keeps_its_claim_through_the_hooks_of_a_restart(paths):
    with claims.claiming(paths, "stop", "a") as record_job:
        claims.drop_stop(paths, "a")
        record_job(9)
    assert claims.covers(paths, "stop", "a", 9) and not claims.covers(paths, "stop", "a", 10)


def test_the_claim_of_a_killed_tick_covers_one_stop(paths):
    claim_a_stop(paths, None)
    assert claims.covers(paths, "stop", "a", 7)
    claims.drop_stop(paths, "a")
    assert not claims.covers(paths, "stop", "a", 8)


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_whatever_lies_in_its_place_gives_way(paths, make):
    make(catalog.STOP_CLAIM.path(paths, "a"))
    claim_a_stop(paths, 7)
    assert claims.covers(paths, "stop", "a", 7)
