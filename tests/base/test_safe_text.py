import pytest

from harnessgen.controller.base.text import masked, one_line, plain

SHOWN = {
    "colour": ("\x1b[1;32mdone\x1b[0m", "done"),
    "a redrawn line": ("\r| working\r/ working\r\x1b[Kdone\r\nnext", "done\nnext"),
    "a window title": ("a\x1b]0;title\x07b", "ab"),
    "a clipboard write with no end": ("a\x1b]52;c;c2VjcmV0", "a"),
    "eight-bit controls and reordering marks": ("a\x9b\u202eb\x00", "ab"),
}


@pytest.mark.parametrize(("raw", "shown"), SHOWN.values(), ids=list(SHOWN))
def test_plain_text_drops(raw, shown):
    assert plain(raw) == shown


def test_one_line_shows_what_it_cannot_print():
    assert one_line("a\nb\x1b[0m\udcff é") == r"a\nb\x1b[0m\udcff é"


def test_a_value_is_masked_even_when_broken_over_lines():
    assert masked("│ key sk-abc │\n│ defgh, DEBUG=1", ["sk-abcdefgh", "1"]) == "│ key ***, DEBUG=1"


def test_a_value_of_several_lines_is_masked_whole_and_line_by_line():
    key = "first line\n  bGFzdA\nx="
    assert masked("a first line\n│ bGFzdA\n│ x= b", [key]) == "a *** b"
    assert masked("bGFzdA", [key]) == "***"
    assert masked(r'"first line\n  bGFzdA"', [key]) == r'"***\n  ***"'
