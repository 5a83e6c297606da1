"""Task lists as people save them."""

import io

import pytest

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.commands import task_text

LISTS = {
    "any bullet or number": ("- a\n* b\n+ c\n\n1. d\n10) e\n", ["a", "b", "c", "d", "e"]),
    "boxes": ("- [ ] a\n- [x] b\n  - [ ] of b\n- [X] c\n- [link](d)\n", ["a", "[link](d)"]),
    "indented lines": ("- a\n  more\n\n  - inner\n      deep\n- b", ["a\nmore\n\n- inner\n    deep", "b"]),
    "tabs": ("- a\n\t- inner\n-\tb\n", ["a\n- inner", "b"]),
    "what is no item": ("# Title\n\n```\n- code\n```\n\n* * *\n\n<!--\n- hidden\n-->\n> - quoted\n\n- a\n-\n", ["a"]),
    "a BOM and CRLF": ("\ufeff- a\r\n  b\r\n- c\r\n", ["a\nb", "c"]),
    "no-break spaces": ("-\xa0[\xa0]\xa0a\xa0b\n\xa0\xa0c\n", ["a\xa0b\nc"]),
    "signs": ("- /clear\n- !ls `x` \"y\"\n", ["/clear", '!ls `x` "y"']),
}  # fmt: skip
REFUSED = {
    "is not UTF-8": "- é".encode("utf-16"),
    "NUL": b"- a\0",
    "no list item": b"Just words.\n",
    "is ticked": b"- [x] a\n",
    "over 4 MiB": b"x" * (task_text.MOST_FILE_BYTES + 1),
}


def items(data):
    return task_text.items_of(task_text.read(io.BytesIO(data), "f"), "f")


@pytest.mark.parametrize(("text", "tasks"), LISTS.values(), ids=list(LISTS))
def test_each_top_level_item_is_a_task(text, tasks):
    assert items(text.encode()) == tasks


@pytest.mark.parametrize("problem", REFUSED)
def test_a_file_with_no_task_is_refused_with_the_cause(problem):
    with pytest.raises(Refusal, match=problem):
        items(REFUSED[problem])


@pytest.mark.parametrize("text", [" \n", "é" * 60_001, "\udcff"], ids=["empty", "too long", "not text"])
def test_a_text_that_cannot_be_sent_is_refused(text):
    with pytest.raises(Refusal, match="the task is"):
        task_text.check(text, "the task")
