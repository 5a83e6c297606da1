"""A harness leaves a config's text, or gets another name there, and no other byte changes."""

import pytest

from harnessgen.controller.config.rewriting import Unsafe, lines_naming, renamed, without

B = '[harness.b]\ncmd = "b"\n'
FORMS = {"as it is": str, "CRLF": lambda text: text.replace("\n", "\r\n"), "a BOM": "\ufeff".__add__}

REMOVALS = {
    "the first": (f'[harness.a]\ncmd = "x"\n\n{B}', B),
    "the last": (f'{B}\n[harness.a]\ncmd = "x"\n', B),
    "with no last line end": (f'{B}\n[harness.a]\ncmd = "x"', B),
    "the only one": ('[harness.a]\ncmd = "x"\n', ""),
    "between two": (f'[daemon]\n\n[harness.a]\ncmd = "x"\n\n{B}', f"[daemon]\n\n{B}"),
    "its comments go": (f'[harness.a] # 1\n# 2\n\ncmd = "x" # 3\n# check = "4"\n\n{B}', B),
    "one above it stays, apart from the next": (f'# all\n[harness.a]\ncmd = "x"\n\n{B}', f"# all\n\n{B}"),
    "the next one's stays": (f'[harness.a]\ncmd = "x"\n# about b\n{B}', f"# about b\n{B}"),
    "one after a gap stays": (f'[harness.a]\ncmd = "x"\n\n# [harness.c]\n\n{B}', f"# [harness.c]\n\n{B}"),
    "a sub-table far away": (f'[harness.a]\ncmd = "x"\n{B}[harness.a.limits]\nmode = "off"\n', B),
    "quoted and spaced": (f"  [ \"harness\" . 'a' ]\n  cmd = 'x'\n{B}", B),
    "escaped": (f'[harness."\\u0061"]\ncmd = "x"\n{B}', B),
    "bare": (f'[a]\ncmd = "x"\n[a.limits]\nmode = "off"\n{B}', B),
    "dotted": ('[harness]\na.cmd = "x"\nb.cmd = "b"\na.args = [\n"1",\n]\n', '[harness]\nb.cmd = "b"\n'),
    "inline": ('[harness]\na = { cmd = "x" }\nb = { cmd = "b" }\n', '[harness]\nb = { cmd = "b" }\n'),
    "a header in its prompt": (f"[harness.a]\nprompt = '''\n[harness.b]\n'''\n{B}", B),
    "its header in a prompt": ('[harness.b]\nprompt = """\n[harness.a]\n"""\n',) * 2,
    "a longer name": ('[harness.ab]\ncmd = "a"\n[harness."a.b"]\ncmd = "a"\n',) * 2,
    "a profile of its name": ('[profile.a]\ndescription = "a"\nharnesses = ["b"]\n',) * 2,
}
MEMBERS = {
    '["a"]': "[]",
    '["a", "b"]': '["b"]',
    '["b", \'a\', "c"]': '["b", "c"]',
    '["b", "a"] # "a"': '["b"] # "a"',
    '["a", "b", """a"""]': '["b"]',
    '[\n  "a",\n  "b",\n]': '[\n  "b",\n]',
    '[\n  "b", # 1\n  "a"\n]': '[\n  "b", # 1\n]',
    '[\n  "a", # 1\n  "b",\n]': '[\n  # 1\n  "b",\n]',
    '[ "a"\n, "b"\n]': '[ \n "b"\n]',
}
REMOVALS |= {old: tuple(f"[profile.p]\nharnesses = {each}\n" for each in (old, new)) for old, new in MEMBERS.items()}


@pytest.mark.parametrize("form", FORMS.values(), ids=list(FORMS))
@pytest.mark.parametrize(("before", "after"), REMOVALS.values(), ids=list(REMOVALS))
def test_removing(before, after, form):
    assert without(form(before), "a")[0] == form(after)


def test_what_is_taken_out_is_given_back():
    assert without(f'[harness.a] # 1\ncmd = "x"\n{B}[harness.a.limits]\n', "a")[1] == (
        '[harness.a] # 1\ncmd = "x"\n[harness.a.limits]\n'
    )


def test_an_edit_that_would_not_do_what_is_meant_is_refused():
    text = '# 1\nharness = { a = { cmd = "x" }, b = { cmd = "y" } }\n[profile.p]\nharnesses = ["a"]\n'
    with pytest.raises(Unsafe):
        without(text, "a")
    assert lines_naming(text, "a") == [2, 4]
    with pytest.raises(Unsafe):
        renamed('[a]\ncmd = "x"\n[daemon]\nresident = false\n', "a", "daemon")


# @ is where the name is, and + where worktree_name goes.
PIN = 'worktree_name = "a"  # its checkout and branch keep this name\n'
RENAMES = {
    "a table": ('# a\n[harness.@] # a\n+cmd = "a"\n[harness.@.limits]\n[harness.ab]\na = 1\n', PIN),
    "a sub-table first": ("[harness.@.limits]\n[harness.@]\n+cmd = 'a'", PIN),
    "quoted": ("[ harness . '@' ]\n+  cmd = 'a'\n[harness.\"@\".limits]\n", f"  {PIN}"),
    "bare": ("[@]\n+cmd = 'a'\n", PIN),
    "dotted": ("+harness.@.cmd = 'a'\nharness.@.args = []\n", "harness.new." + PIN),
    "inline": ("harness = { @ = {+ cmd = 'a' }, b = { a = 1 } }\n", ' worktree_name = "a",'),
    "in profiles": ("[harness.@]\n+cmd = 'a'\n[profile]\na = { harnesses = ['@', \"ab\", \"@\"] }\n", PIN),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=list(FORMS))
@pytest.mark.parametrize(("text", "pin"), RENAMES.values(), ids=list(RENAMES))
def test_renaming(text, pin, form):
    before, after = form(text.replace("@", "a").replace("+", "")), text.replace("@", "new")
    assert renamed(before, "a", "new") == form(after.replace("+", ""))
    assert renamed(before, "a", "new", keeps_checkout=True) == form(after.replace("+", pin))


@pytest.mark.parametrize(("name", "key"), [("my app", '"my app"'), ("v1.2", '"v1.2"'), ('é"\\', '"é\\"\\\\"')])
def test_a_name_is_quoted_if_it_has_to_be(name, key):
    assert renamed("[harness.a]\ncmd = 'a'\n", "a", name) == f"[harness.{key}]\ncmd = 'a'\n"
