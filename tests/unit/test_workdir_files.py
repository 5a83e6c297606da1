"""What counts as a change in a workdir, with the real git."""

import pytest
from checkouts import commit, git, spawner_in, write

from harnessgen.controller.unit import workdir_files


@pytest.fixture
def repo(tmp_path):
    """With a submodule that has one of its own, one that is not checked out, and a nested repository."""
    deep, library, top = (commit(tmp_path / name, {"file": "1", ".gitignore": "*.log"}) for name in ("d", "l", "top"))
    local = ("-c", "protocol.file.allow=always", "submodule")
    git(library, *local, "add", deep, "deep")
    commit(library, {})
    git(top, *local, "add", library, "vendor/lib")
    git(top, *local, "add", deep, "absent")
    git(top, *local, "update", "--init", "--recursive")
    commit(top, {})
    git(top, "submodule", "deinit", "absent")
    commit(top / "nested", {"file": "1", ".gitignore": "*.log"})
    return top


def test_a_commit_or_an_edit_counts_in_every_repository_and_an_ignored_file_in_none(paths, repo):
    spawner = spawner_in(paths, repo)
    seen = [workdir_files.survey(spawner).checksum]
    for folder in (repo, repo / "vendor/lib", repo / "vendor/lib/deep", repo / "nested"):
        write(folder, {"test.log": "ran"})
        assert workdir_files.survey(spawner).checksum == seen[-1]
        git(folder, "commit", "--allow-empty", "-m", "More")
        seen.append(workdir_files.survey(spawner).checksum)
        write(folder, {"file": "longer"})
        seen.append(workdir_files.survey(spawner).checksum)
    assert len(set(seen)) == len(seen)


def test_the_listing_is_from_the_workdir(paths, repo):
    listing = workdir_files.survey(spawner_in(paths, repo / "vendor")).files
    assert set(listing) == {"lib/file", "lib/.gitignore", "lib/.gitmodules", "lib/deep/file", "lib/deep/.gitignore"}
    assert listing["lib/file"] == (1, (repo / "vendor/lib/file").stat().st_mtime_ns)


def test_a_folder_of_repositories_that_is_none_itself(paths, tmp_path):
    write(tmp_path / "all", {"notes/a": "", ".hidden/b": "", ".c": ""})
    app = commit(tmp_path / "all/app", {".gitignore": "*.log", "test.log": ""})
    spawner = spawner_in(paths, tmp_path / "all")
    assert set(workdir_files.survey(spawner).files) == {"notes/a", "app/.gitignore"}
    before = workdir_files.survey(spawner).checksum
    commit(app, {})
    assert workdir_files.survey(spawner).checksum != before
