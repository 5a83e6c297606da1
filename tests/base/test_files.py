"""Files in a folder that a sandboxed agent can write to."""

import os

import pytest

from harnessgen.controller.base.files import locked, replace_file


def test_a_link_in_the_place_of_a_draft_or_a_lock_is_not_followed(tmp_path):
    elsewhere = tmp_path / "elsewhere"
    for name in (f".file.{os.getpid()}.new", "lock"):
        (tmp_path / name).symlink_to(elsewhere)
    replace_file(tmp_path / "file", "text", durable=False)
    with pytest.raises(OSError), locked(tmp_path / "lock", 0):
        pass
    assert (tmp_path / "file").read_text() == "text" and not elsewhere.exists()
