"""A change anywhere on the way to a config is seen at once, and applied when its writer is done."""

import asyncio
import fcntl
import subprocess

import pytest

from harnessgen.controller.loop.reload import following
from harnessgen.controller.loop.reload.folder_watch import FolderWatch
from harnessgen.controller.store import reloads

LAYOUT = """
mkdir -p config dotfiles/{one,two}/more
touch dotfiles/{one,two}/harness.toml dotfiles/extra dotfiles/other
ln -s one dotfiles/now
ln -s now dotfiles/alias
ln -s "$PWD/dotfiles/alias/harness.toml" dotfiles/hop
ln -s ../dotfiles/hop config/harness.toml
ln -s ../dotfiles/now/more config/more
ln -s ../../extra dotfiles/one/more/extra.toml
ln -s config xdg
"""
SOURCES = ("xdg/harness.toml", "xdg/more", "xdg/more/extra.toml")
CHANGES = {
    "a folder's link, and then the new file": ["ln -sfn two dotfiles/now", "echo >dotfiles/two/harness.toml"],
    "a link in the middle": ["ln -sfn other dotfiles/hop", "echo >dotfiles/other"],
    "the first component": ["mkdir new; ln -sfn new xdg", "touch new/harness.toml"],
    "another way to the same file": ["ln -s one dotfiles/too; ln -sfn too dotfiles/alias", "ln -sfn two dotfiles/too"],
    "a real folder": ["mv dotfiles old", "cp -a old dotfiles", "echo >dotfiles/one/harness.toml"],
    "a link that dangles for a while": ["ln -sfn a/b dotfiles/now", "mkdir dotfiles/a", "mkdir dotfiles/a/b"],
    "a loop": ["ln -sfn alias dotfiles/now", "ln -sfn one dotfiles/now"],
    "harness_d's files": ["touch dotfiles/one/more/new.toml", "echo >dotfiles/extra"],
}


@pytest.fixture
def shell(tmp_path):
    def shell(script):
        subprocess.run(["bash", "-euc", script], cwd=tmp_path, check=True)

    shell(LAYOUT)
    return shell


def noticed(tmp_path, shell, scripts):
    async def each():
        changed = asyncio.Event()
        watch = FolderWatch(changed.set, ".toml")
        watch.follow(tmp_path / source for source in SOURCES)
        for script in scripts:
            changed.clear()
            shell(script)
            for _ in range(3):  # the kernel has queued its events, so these turns of the loop read them
                await asyncio.sleep(0)
            assert watch.sees_all
            yield changed.is_set()

    async def collect():
        return [seen async for seen in each()]

    return asyncio.run(collect())


@pytest.mark.parametrize("scripts", CHANGES.values(), ids=list(CHANGES))
def test_each_change_on_the_way_is_noticed(tmp_path, shell, scripts):
    assert noticed(tmp_path, shell, scripts) == [True] * len(scripts)


def test_what_is_not_on_the_way_wakes_nothing(tmp_path, shell):
    scripts = ["touch x.toml dotfiles/one/more/notes", "ln -sfn two dotfiles/now", "echo >dotfiles/one/harness.toml"]
    assert noticed(tmp_path, shell, scripts) == [False, True, False]


@pytest.mark.parametrize("leases", [True, False], ids=["local", "as on NFS"])
def test_an_edit_waits_for_its_writer_and_no_longer(tmp_path, monkeypatch, leases):
    def refuse(*_):
        raise BlockingIOError

    if not leases:
        monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(following, "QUIET", 0)
    monkeypatch.setattr(following, "QUIET_IF_UNSURE", 0)
    attempt = reloads.Attempt(sources={str(tmp_path / "harness.toml"): "older"})
    with (tmp_path / "harness.toml").open("w"):
        assert not asyncio.run(following._writer_is_done(attempt))
    assert asyncio.run(following._writer_is_done(attempt))
