import pytest

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.names import check_name, escape_name

ESCAPED = {
    "claude-src": "claude-src",
    "a.b_c:d@e": "a.b_c:d@e",
    "my app+50%": r"my\x20app\x2b50\x25",
    "caf\u00e9": r"caf\xc3\xa9",
    r"a\x20b": r"a\x5cx20b",
    "x" * 200: "x" * 200,
}


@pytest.mark.parametrize(("name", "instance"), ESCAPED.items(), ids=[name[:12] for name in ESCAPED])
def test_a_name_is_escaped_only_where_systemd_needs_it(name, instance):
    check_name(name)
    assert escape_name(name) == instance


@pytest.mark.parametrize(
    "name",
    ["", " ", "a/b", "a*", "a?", "a[1]", "x.service", "x.timer", "a\nb", "a\u202e", "-a", ".", "..", "\u00e9" * 26],
)
def test_a_name_that_commands_could_not_use_is_refused(name):
    with pytest.raises(Refusal):
        check_name(name)
