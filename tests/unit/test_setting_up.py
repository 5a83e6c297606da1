"""The key `setup`, with the real git and shell."""

import shutil

import pytest
from checkouts import commit, git, spawner_in, write

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.config import Harness
from harnessgen.controller.store import catalog, worktrees
from harnessgen.controller.unit import setting_up, worktree


@pytest.fixture
def tree(paths, tmp_path):
    files = {"uv.lock": "1", "web/package-lock.json": "1", "web/api/go.sum": "1", "web/a": "", ".gitignore": "modules"}
    tree = worktrees.of(paths, Harness(name="a", workdir=commit(tmp_path / "repo", files) / "web", worktree=True))
    worktree.make_ready(tree, spawner_in(paths))
    return tree


@pytest.fixture
def set_up(paths, tree):
    def run(command, **others):
        harness = Harness(name="a", worktree=True, setup=command)
        setting_up.run(tree, harness, spawner_in(paths, **others))
        return harness

    return run


def test_it_is_due_for_a_new_key_lock_file_or_checkout_and_for_nothing_else(paths, tree, set_up):
    assert not setting_up.is_due(tree, Harness(name="a")) and setting_up.is_due(tree, Harness(name="a", setup="true"))
    harness = set_up('echo "$PWD" > modules')
    assert (tree.workdir / "modules").read_text() == f"{tree.workdir}\n"
    write(tree.folder, {"web/a": "edited", "uv.lock": "1"})
    assert not setting_up.is_due(tree, harness) and setting_up.is_due(tree, replace(harness, setup="true"))
    for name in ("uv.lock", "web/package-lock.json", "web/api/go.sum", "web/requirements-dev.txt"):
        write(tree.folder, {name: "2"})
        assert setting_up.is_due(tree, harness), name
        assert not setting_up.is_due(tree, set_up(harness.setup))
    (tree.folder / "uv.lock").unlink()
    assert setting_up.is_due(tree, harness)
    set_up(harness.setup)
    shutil.rmtree(tree.folder)
    worktree.make_ready(tree, spawner_in(paths))
    assert setting_up.is_due(tree, harness)


def test_one_that_rewrites_a_lock_file_is_not_due_again(tree, set_up):
    harness = set_up("echo 2 > package-lock.json; echo 1 > yarn.lock")
    assert not setting_up.is_due(tree, harness)
    git(tree.folder, "checkout", ".")
    assert not setting_up.is_due(tree, harness)


def test_its_files_are_those_that_it_made_in_any_run(tree, set_up):
    write(tree.workdir, {"the agent's": ""})
    set_up("mkdir -p gen/deep empty; touch gen/deep/a modules ../stamp 'api/é \n' a")
    write(tree.workdir, {"later": ""})
    with pytest.raises(Refusal):
        set_up("rm ../stamp; touch half; false")
    assert setting_up.files_of(tree) == {"web/gen", "web/api/é \n", "web/half"}


def test_a_kill_half_way_leaves_it_due_and_its_files_known(tree, set_up, monkeypatch):
    harness = set_up("test -e modules && touch half; touch modules")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(setting_up.brake, "is_on", lambda paths: (tree.workdir / "half").exists() and die())
        set_up("touch half; sleep 2")
    assert setting_up.is_due(tree, harness)
    set_up("true")
    assert setting_up.files_of(tree) == {"web/half"}


def die():
    raise KeyboardInterrupt


def test_a_failure_shows_the_end_of_the_output_masked(tree, set_up):
    write(tree.folder, {".env": "API_TOKEN=from-the-project"})
    command = r"seq 100000; printf '\033[31mno made-up-secret\n'; cat ../.env >&2; exit 3"
    with pytest.raises(Refusal, match=r"status 3: 99995 .* 100000 \| no \*\*\* \| API_TOKEN=\*\*\*; try"):
        set_up(command, secrets=frozenset({"made-up-secret"}))
    assert setting_up.is_due(tree, Harness(name="a", setup=command))


def test_the_brake_and_the_time_limit_end_it(paths, set_up, monkeypatch):
    with pytest.raises(Refusal, match="brake"):
        set_up(f"touch {catalog.BRAKE.path(paths)}; sleep 600")
    catalog.BRAKE.path(paths).unlink()
    monkeypatch.setattr(setting_up, "MOST_SECONDS", 0.1)
    with pytest.raises(Refusal, match="killed after"):
        set_up("sleep 600")


@pytest.mark.parametrize("text", ["", "[]", '{"made": 1}', "\udcff"], ids=ascii)
def test_a_damaged_record_makes_it_due(tree, set_up, text):
    harness = set_up("true")
    tree.beside("setup.json").write_text(text, errors="surrogateescape")
    assert setting_up.is_due(tree, harness) and not setting_up.files_of(tree)
