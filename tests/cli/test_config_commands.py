"""`remove`, `rename` and `edit`, on real files, with the real reload."""

import asyncio
import errno
import os
import subprocess

import pytest

from harnessgen.cli import editing
from harnessgen.controller.base import machine
from harnessgen.controller.commands import adding, config_files
from harnessgen.controller.loop.reload import unit_files
from harnessgen.controller.loop.reload.applying import apply_config
from harnessgen.controller.store import last_good, worktrees


def table(name, workdir):
    return f'[harness.{name}]\nharness = "claude-code"\nworkdir = "{workdir}"\nworktree = true\n'


@pytest.fixture(autouse=True)
def config(desk, monkeypatch, tmp_path):
    """As the desk has it, but from files: a link to the main one, and b in harness_d."""

    async def no_units(*_, **__):
        pass

    monkeypatch.setattr(unit_files, "replace_all", no_units)
    monkeypatch.setattr(editing, "require_installed", lambda _: None)
    monkeypatch.delenv("VISUAL", raising=False)
    (tmp_path / "more").mkdir()
    desk.main, desk.more = tmp_path / "dotfile.toml", tmp_path / "more/b.toml"
    settings = '# mine\n[server]\nharness_d = "more"\n\n[profile.night]\nharnesses = ["a", "b"]\n'
    desk.main.write_text("\n".join([settings, table("a", desk.app), table("c", desk.web)]))
    desk.main.chmod(0o640)
    desk.more.write_text(table("b", desk.app))
    desk.paths.config.symlink_to(desk.main)
    reload(desk)
    desk.cli("tick")


def reload(desk):
    assert asyncio.run(apply_config(desk.paths, desk.manager)).errors == []


def texts(desk):
    return desk.main.read_text(), desk.more.read_text()


def in_force(desk):
    return last_good.read(desk.paths).config.harnesses


def holders(desk):
    return [(int(task["id"]), task["harness"]) for task in desk.json("tasks")]


def with_a_checkout(desk, name):
    tree = worktrees.of(desk.paths, in_force(desk)[name])
    subprocess.run(["git", "-C", tree.repository, "worktree", "add", "-q", "-b", tree.branch, tree.folder], check=True)
    (tree.folder / "loose").touch()
    return tree


def test_a_rename_spans_files_and_keeps_links_modes_tasks_and_asks(desk, tmp_path):
    main, more = texts(desk)
    os.link(desk.more, tmp_path / "hard")
    desk.cli("send", "b", "x")
    desk.cli("ask", "Which?", "--harness", "b")
    assert "Renamed b to my b" in desk.cli("rename", "b", "my b").output
    assert texts(desk) == (main.replace('"b"', '"my b"'), more.replace("harness.b", 'harness."my b"'))
    assert desk.paths.config.is_symlink() and desk.main.stat().st_mode & 0o777 == 0o640
    assert (tmp_path / "hard").samefile(desk.more)
    assert holders(desk) == [(1, "my b")] and [ask["harness"] for ask in desk.json("asks")] == ["my b"]


def test_its_checkout_and_branch_stay_its_own_through_any_renames(desk):
    tree = with_a_checkout(desk, "a")
    desk.cli("send", "a", "x")
    for old, new in ("ax", "xy", "ya", "az"):
        assert desk.json("rename", old, new)["landing_branch"] == "harness/a"
        assert worktrees.of(desk.paths, in_force(desk)[new]) == tree and holders(desk) == [(1, new)]
    desk.cli("rename", "b", "a")
    assert worktrees.of(desk.paths, in_force(desk)["a"]).branch == "harness/b", "harness/a is taken"


def test_a_later_harness_of_the_old_name_gets_another_checkout(desk, monkeypatch):
    with_a_checkout(desk, "a")
    desk.cli("rename", "a", "z")
    monkeypatch.setattr(adding, "_is_metered", lambda *_: False)
    added = adding.add(desk.paths, "a", "claude-code", None, desk.app, confine=False)
    assert worktrees.of(desk.paths, added.harness).branch == "harness/a-2"
    desk.main.write_text(desk.main.read_text().replace('worktree_name = "a-2"', ""))
    assert "would share the checkout and the branch named a with z" in desk.cli("check", status=1).output


def test_remove_says_what_is_left_and_its_table_brings_it_back(desk):
    tree, (main, more) = with_a_checkout(desk, "b"), texts(desk)
    desk.cli("send", "--profile", "night", "a can take this")
    desk.cli("ask", "Which?", "--harness", "b")
    said = desk.cli("remove", "b").output
    assert texts(desk) == (main.replace(', "b"', ""), "") and list(in_force(desk)) == ["a", "c"]
    assert "".join(f"{line[4:]}\n" for line in said.splitlines() if line.startswith("    ")) == more
    for words in (f"{tree.folder}, with 1 uncommitted file", "the branch harness/b", "1 open ask", "profile night"):
        assert words in said
    assert (tree.folder / "loose").exists() and len(holders(desk)) == 1


def test_remove_strands_no_task(desk):
    desk.cli("send", "a", "x")
    desk.cli("send", "--profile", "night", "y")
    desk.cli("send", "c", "z")
    before = texts(desk)
    assert "a still has task 1 to do" in desk.cli("remove", "a", status=1).output and texts(desk) == before
    assert desk.json("remove", "a", "--cancel")["cancelled"] == ["1"]
    assert "b still has task 2 to do" in desk.cli("remove", "b", status=1).output, "it is the profile's last"
    assert desk.json("remove", "b", "--cancel")["cancelled"] == ["2"]
    assert holders(desk) == [(3, "c")]


def test_a_new_name_does_not_bring_the_tasks_of_an_earlier_harness(desk):
    desk.cli("send", "c", "x")
    desk.main.write_text(desk.main.read_text().replace(table("c", desk.web), ""))
    reload(desk)
    assert "an earlier c has left tasks" in desk.cli("rename", "a", "c", status=1).output


def test_a_command_that_names_it_is_pointed_out(desk):
    hook = '[harness.h]\ncmd = "harnessgen"\n[harness.i]\ncmd = "sh"\nargs = ["-c", "harnessgen start a"]\n'
    desk.more.write_text(desk.more.read_text() + hook)
    reload(desk)
    assert desk.cli("rename", "a", "z").stderr.endswith(f"a command still names a, at {desk.more}:9\n")


ELSEWHERE = '[harness.far]\ncmd = "x"\nhosts = ["elsewhere"]\n'
REFUSALS = {
    "rename a b": ("", "there is a harness named b already"),
    "rename a a": ("", "has that name already"),
    "rename a x/y": ("", "cannot contain /"),
    "rename a x\udcff": ("", "control or invisible"),
    "rename aa x": ("", "did you mean 'a'?"),
    "rename a far": (ELSEWHERE, "another machine has a harness named far"),
    "remove far": (ELSEWHERE, "far is for another machine"),
    "rename bare budget": ('[bare]\ncmd = "x"\n', "would have an error"),
    "rename bare server": ('[bare]\ncmd = "x"\n', "cannot be edited safely; with `harnessgen edit`, change bare to"),
}


@pytest.mark.parametrize("line", REFUSALS, ids=ascii)
def test_a_refusal_changes_nothing(desk, line):
    more, words = REFUSALS[line]
    desk.main.write_text(desk.main.read_text() + more)
    reload(desk)
    before = texts(desk)
    assert words in desk.cli(*line.split(), status=1).output and texts(desk) == before


@pytest.mark.parametrize(("more", "words"), [("oops", "has an error"), ("enabled = true", "not in force")])
def test_nothing_is_cancelled_for_an_edit_that_cannot_be_made(desk, more, words):
    desk.cli("send", "a", "x")
    desk.main.write_text(desk.main.read_text() + more)
    assert words in desk.cli("remove", "a", "--cancel", status=1).output and holders(desk) == [(1, "a")]


@pytest.mark.parametrize("line", ["remove a", "rename a z", "edit"])
def test_no_harness_may(desk, monkeypatch, line):
    monkeypatch.setattr(machine, "inside_a_harness", lambda: True)
    assert "a harness may not" in desk.cli(*line.split(), status=1).output


def test_if_one_file_cannot_be_written_none_is(desk, monkeypatch):
    def replace_file(path, *rest, real=config_files.replace_file, **options):
        if path == desk.more:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, *rest, **options)

    before = texts(desk)
    monkeypatch.setattr(config_files, "replace_file", replace_file)
    assert "No space left" in desk.cli("rename", "b", "z", status=1).output and texts(desk) == before


def edit(desk, monkeypatch, script, *words, answers=None, status=0):
    monkeypatch.setenv("EDITOR", f"f() {{ {script}; }}; f")
    monkeypatch.setattr(editing, "_has_a_user", lambda: answers is not None)
    return desk.cli("edit", *words, status=status, input=answers).output


def drafts(desk):
    return [each.read_text() for each in desk.paths.config.parent.rglob(".draft-*")]


def test_an_edit_is_applied(desk, monkeypatch):
    assert "Nothing was changed" in edit(desk, monkeypatch, "true")
    assert "is in force: 3 harnesses" in edit(desk, monkeypatch, "echo 'check = \"make\"' >>$1")
    edit(desk, monkeypatch, "echo 'check = \"true\"' >>$1", "b")
    assert [in_force(desk)[name].check for name in "abc"] == [None, "true", "make"]
    assert desk.paths.config.is_symlink() and drafts(desk) == []


BAD_EDITS = {
    "an error": ("echo 'chekc = 1' >>$1", None, "did you mean check?"),
    "an error, and no second try": ("echo 'chekc = 1' >>$1", "n\n", "Edit it again?"),
    "an error, and Ctrl-D": ("echo 'chekc = 1' >>$1", "", "Edit it again?"),
    "an editor that fails": ("echo '# chekc' >>$1; false", None, "exited with status 1"),
}


@pytest.mark.parametrize(("script", "answers", "words"), BAD_EDITS.values(), ids=list(BAD_EDITS))
def test_a_bad_edit_is_neither_saved_nor_lost(desk, monkeypatch, script, answers, words):
    before = texts(desk)
    said = edit(desk, monkeypatch, script, answers=answers, status=1)
    assert words in said and "your edit is kept in" in said and texts(desk) == before
    edit(desk, monkeypatch, "sed -i 's/.*chekc.*/check = \"mended\"/' $1", answers="\n")
    assert in_force(desk)["c"].check == "mended" and drafts(desk) == []


def test_an_emptied_draft_removes_no_harness(desk, monkeypatch):
    assert "the draft is empty" in edit(desk, monkeypatch, "echo >$1", status=1)
    assert len(in_force(desk)) == 3 and drafts(desk) == []


def test_a_change_made_meanwhile_is_not_overwritten(desk, monkeypatch):
    main = desk.main.read_text()
    said = edit(desk, monkeypatch, f"echo '# ours' >>$1; echo '# theirs' >>{desk.main}", status=1)
    assert "was changed meanwhile" in said and (texts(desk)[0], drafts(desk)) == (
        f"{main}# theirs\n",
        [f"{main}# ours\n"],
    )
    assert "Go on with" not in edit(desk, monkeypatch, "true", answers=""), "which would undo theirs"


def test_two_broken_files_can_be_mended_one_by_one(desk, monkeypatch):
    before = texts(desk)
    desk.main.write_text(before[0] + "oops = 1\n")
    desk.more.write_text(before[1] + "oops\n")
    assert "your edit is saved" in edit(desk, monkeypatch, "sed -i /oops/d $1", "b", status=1)
    edit(desk, monkeypatch, "sed -i /oops/d $1")
    assert texts(desk) == before
