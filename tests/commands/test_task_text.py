"""The texts of tasks, as people save them."""

import io

import pytest

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.commands import task_text

REFUSED = {
    "is not UTF-8": "- é".encode("utf-16"),
    "NUL": b"- a\0",
    "over 4 MiB": b"x" * (task_text.MOST_FILE_BYTES + 1),
}


def test_a_bom_and_line_ends_from_windows_are_no_part_of_the_text():
    assert task_text.read(io.BytesIO("\ufeffa\r\nb\rc".encode()), "f") == "a\nb\nc"


@pytest.mark.parametrize("problem", REFUSED)
def test_a_file_that_is_no_text_is_refused_with_the_cause(problem):
    with pytest.raises(Refusal, match=problem):
        task_text.read(io.BytesIO(REFUSED[problem]), "f")


@pytest.mark.parametrize("text", [" \n", "é" * 60_001, "\udcff"], ids=["empty", "too long", "not text"])
def test_a_text_that_cannot_be_sent_is_refused(text):
    with pytest.raises(Refusal, match="the task is"):
        task_text.check(text, "the task")
