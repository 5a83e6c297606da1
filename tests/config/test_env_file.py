import os

import pytest

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.config.env_file import read_env_files


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "env").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_env_files([tmp_path / "env"])

    return read


def test_nothing_is_expanded_and_only_the_trailing_comment_is_flagged(read):
    environment = read('export A=1\nB="x y"\nC=$HOME/z\nD=7 # note\n')
    assert environment.values == {"A": "1", "B": "x y", "C": "$HOME/z", "D": "7 # note"}
    assert [(each.line, each.name) for each in environment.suspect] == [(4, "D")]


VALUES = {
    "comments and blank lines are skipped": ("# A=1\n\n  # B=2\n", {}),
    "a line splits at its first equals sign": ("A=b=c", {"A": "b=c"}),
    "one pair of quotes is stripped": ("A=\"'x'\"\nB=' y '", {"A": "'x'", "B": " y "}),
    "a hash in quotes or in a word is no comment": ('A="a # b"\nB=a#b', {"A": "a # b", "B": "a#b"}),
    "spaces around the parts are dropped": ("  export\tA = 1  ", {"A": "1"}),
    "a value may be empty": ('A=\nB=""', {"A": "", "B": ""}),
    "export can start a name": ("exported=1", {"exported": "1"}),
    "a byte-order mark and CRLF change nothing": ('\ufeffA="1"\r\nB=2\r\n', {"A": "1", "B": "2"}),
    "a unicode line separator stays in the value": ("A=x\u2028y", {"A": "x\u2028y"}),
}


@pytest.mark.parametrize(("text", "values"), VALUES.values(), ids=list(VALUES))
def test_plain_lines(read, text, values):
    environment = read(text)
    assert (environment.values, environment.suspect) == (values, [])


SUSPECT = {
    "a bare token": ("SECRET", None, "skipped"),
    "a name with a space": ("SECRET KEY=1", None, "skipped"),
    "a comment after quotes": ('A="SECRET" # note', "A", "comment"),
    "an unclosed quote": ('A="SECRET', "A", "opening quote"),
    "curly quotes": ("A=\u201cSECRET\u201d", "A", "curly"),
    "a path that extends itself": ('PATH="$PATH:/SECRET"', "PATH", "not expanded"),
    "a command": ("A=$(pass SECRET)", "A", "not run"),
    "the tail of a wrapped secret": ('SECRET="', None, "opening quote"),
}


@pytest.mark.parametrize(("line", "name", "problem"), SUSPECT.values(), ids=list(SUSPECT))
def test_a_surprising_line_is_flagged_without_its_value(read, line, name, problem):
    environment = read(f"\n{line}\n")
    (suspect,) = environment.suspect
    assert (suspect.line, suspect.name) == (2, name)
    assert problem in str(suspect)
    assert "SECRET" not in f"{suspect} {environment!r}"


def test_a_later_file_wins_and_a_missing_one_is_listed(tmp_path):
    (tmp_path / "a").write_text("A=1\nB=1")
    (tmp_path / "b").write_text("B=2")
    environment = read_env_files([tmp_path / "a", tmp_path / "gone", tmp_path / "b"])
    assert (environment.values, environment.missing) == ({"A": "1", "B": "2"}, [tmp_path / "gone"])


REFUSED = {
    "not UTF-8": (b"A=1\nB=SECRET\xff", "env:2: the file is not UTF-8"),
    "a NUL": (b"A=SECRET\0", "env:1: the file has a NUL"),
    "an oversize file": (b"A=SECRET\n" * 120_000, "over 1 MiB"),
    "a value that exec would refuse": (b"A=" + b"SECRET" * 22_000, "env:1: the value is too long"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=list(REFUSED))
def test_an_unusable_file_is_refused_without_its_values(read, content, message):
    with pytest.raises(Refusal, match=message) as refusal:
        read(content)
    assert "SECRET" not in str(refusal.value)


def test_a_pipe_is_refused_without_waiting_for_a_writer(tmp_path):
    os.mkfifo(tmp_path / "env")
    with pytest.raises(Refusal, match="not a regular file"):
        read_env_files([tmp_path / "env"])
