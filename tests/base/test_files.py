"""Files in a folder that a sandboxed agent can write to."""

import os
from types import SimpleNamespace

import pytest

from harnessgen.controller.base import files
from harnessgen.controller.base.files import MOST_WAITS, Busy, locked, replace_file


def test_a_link_in_the_place_of_a_draft_or_a_lock_is_not_followed(tmp_path):
    elsewhere = tmp_path / "elsewhere"
    for name in (f".file.{os.getpid()}.new", "lock"):
        (tmp_path / name).symlink_to(elsewhere)
    replace_file(tmp_path / "file", "text", durable=False)
    with pytest.raises(OSError), locked(tmp_path / "lock", 0):
        pass
    assert (tmp_path / "file").read_text() == "text" and not elsewhere.exists()


@pytest.mark.parametrize(("changes", "waits"), [(0, 1), (2, 3), (99, MOST_WAITS)])
def test_the_wait_for_a_lock_goes_on_while_its_file_changes_but_not_for_ever(tmp_path, monkeypatch, changes, waits):
    lock, guarded, naps = tmp_path / "lock", tmp_path / "guarded", []

    def nap(_):
        naps.append(1)
        if len(naps) <= changes:
            guarded.write_text("x" * len(naps))

    monkeypatch.setattr(files, "time", SimpleNamespace(sleep=nap, monotonic=lambda: 1000 * len(naps)))
    with locked(lock, 0), pytest.raises(Busy), locked(lock, 1, guarded=guarded):
        pass
    assert len(naps) == waits
