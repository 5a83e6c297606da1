"""What `list` says that an agent is doing."""

import sys
from datetime import UTC, datetime, timedelta

import pytest

from harnessgen.cli import listing
from harnessgen.cli.output import width_of
from harnessgen.controller.base import machine
from harnessgen.controller.store.last_listing import Line

NOW = datetime(2027, 1, 4, 10, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _clock(monkeypatch):
    monkeypatch.setattr(machine, "now", lambda: NOW)
    monkeypatch.setattr(listing, "wants_json", lambda: False)


def fields(activity, seconds=None, **more):
    since = {} if seconds is None else {"activity_since": (NOW - timedelta(seconds=seconds)).isoformat()}
    return {"name": "app", "state": "running", "restart_count": 0, "activity": activity, **since, **more}


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (fields("idle", 7.9 * 3600), "idle 7h"),
        (fields("idle", 3 * 86400), "idle 3d"),
        (fields("working", 2400, tool="Bash npm test"), "working 40m: Bash npm test"),
        (fields("working", 59), "working 59s"),
        (fields("working", -3600), "working 0s"),
        (fields("working"), "working"),
        (fields("waiting", 60), "waiting for input"),
    ],
)
def test_the_words(row, words):
    assert listing.activity(row) == words


@pytest.mark.parametrize("columns", [200, 64])
@pytest.mark.parametrize("word", ["long ", "長い"])
def test_on_a_terminal_only_the_command_gives_way(monkeypatch, capsys, columns, word):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    listing.print_lines([Line(fields("working", 60, tool=f"Bash {word * 39}", config_changed=True), "-", "")], "")
    row = capsys.readouterr().out.splitlines()[1]
    assert row.endswith("…, config changed") and min(80, columns) - 3 < width_of(row) <= min(80, columns)


def test_a_pipe_gets_the_whole_command(capsys):
    listing.print_lines([Line(fields("working", 60, tool="Bash " + "x" * 150), "-", "")], "")
    assert capsys.readouterr().out.endswith("x" * 150 + "\n")
