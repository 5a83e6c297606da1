import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harnessgen.controller.agents.shared.shell_words import literal_commands


def here_document(text):
    return f"\"$(cat <<'EOF'\n{text}\nEOF\n)\""


def by_bash(arguments, folder):
    """With ~ for home, so that the one expansion that is left to the caller changes nothing."""
    script = f"printf '%s\\0' first {arguments}"
    done = subprocess.run(
        ["/bin/bash", "-c", script], cwd=folder, env={"HOME": "~", "PATH": "/bin"}, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode().split("\0")[1:-1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has a file, so that a wildcard would show."""
    folder = tmp_path_factory.mktemp("words")
    (folder / "a").touch()
    return folder


LITERAL = {
    "a \t b\n": ["a", "b"],
    "'a; $b'\"c d\"e": ["a; $bc de"],
    "'' \"\"": ["", ""],
    r'"\$\`\"\\\n" \;': ['$`"\\\\n', ";"],
    "a \\\n  b": ["a", "b"],
    "HEAD~1 HEAD^ ~/x café": ["HEAD~1", "HEAD^", "~/x", "café"],
    here_document("it's $(x) `y`\n\n(z"): ["it's $(x) `y`\n\n(z"],
    here_document("blank lines after\n\n"): ["blank lines after"],
}


@pytest.mark.parametrize(("command", "words"), LITERAL.items(), ids=repr)
def test_literal(folder, command, words):
    assert literal_commands(command) == [words] == [by_bash(command, folder)]


@pytest.mark.parametrize("command", ["a '';b", "a '' && b;", "a ''||b", "a '' \n\n b", "a '' &&\n  b", "a '' ; \\\n b"])
def test_a_chain(command):
    assert literal_commands(command) == [["a", ""], ["b"]]


# fmt: off
NOT_LITERAL = [
    "", "; a", "a;; b", "a &&", "a &&& b", "a |& b", "a;~+",
    "a & b", "a | b", "a\rb", "a > b", "a < b", "a <(b)", "(a)", "a # b", "! a",
    "$a", "$(a)", "`a`", '"$a"', '"$(a)"', '"`a`"', "$'a'", "a*", "a?", "[a]", "{a,b}", "~+", "a ~root/x",
    "a b=~+", "'a", '"a', "a\\", "a\\\nb", "a\0", "a\ud800", "a" * 70_000,
    here_document("$(a)").replace("'", ""), here_document("a\nEOF\nb"), here_document("EOF)\nb"), here_document("a\\"),
]
# fmt: on


@pytest.mark.parametrize("command", NOT_LITERAL, ids=lambda command: ascii(command[:40]))
def test_not_literal(command):
    assert literal_commands(command) is None


def joined(pieces, most):
    return st.lists(pieces, max_size=most).map("".join)


noise = st.sampled_from([*"aé1 \t\n'\"\\$`;&|<>()*?[]{}#!~+-=:,/^%@", "EOF", "\\\n", "$(", "\u00a0"])
inside = joined(noise, 4)
bare = st.sampled_from([*"a~=:/+-, ", " "])
pieces = st.one_of(
    bare,
    noise,
    noise.map("\\{}".format),
    inside.map("'{}'".format),
    inside.map('"{}"'.format),
    inside.map(here_document),
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, database=None, max_examples=1000)
@given(arguments=joined(pieces, 6))
def test_whatever_is_taken_for_literal_is_what_bash_passes(folder, arguments):
    chain = literal_commands(f"first {arguments}")
    if chain and len(chain) == 1:
        assert chain[0][1:] == by_bash(arguments, folder)
