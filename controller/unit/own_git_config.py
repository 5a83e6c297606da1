"""The global git config that a confined harness has in place of its owner's, which may hold tokens."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..base.files import replace_file
from ..git import clone_settings
from ..git.program import Answer, Git, GitFailed, start_here
from ..store import own_folders, worktrees
from .spawning import Spawner


def write(spawner: Spawner) -> None:
    """With what their includes add in its workdir, and copies of the files that it names."""

    def start(command: Sequence[str], variables: Mapping[str, str], input: bytes) -> Answer:
        return start_here(command, {**spawner.environment, **variables}, input)

    file = own_folders.of(spawner.paths, spawner.name).git_config
    file.parent.mkdir(mode=0o700, exist_ok=True)
    # No git is run in a clone, whose own config has those includes.
    folder, settings = "/" if worktrees.clone_around(spawner.paths, spawner.workdir) else spawner.workdir, []
    with suppress(GitFailed):  # a plain program's machine may have no git
        settings = clone_settings.of_owner(Git(Path(folder), start), ("global",))
    for key, value in dict(settings).items():
        named, copy = Path(os.path.expanduser(value)), file.with_name(key)  # noqa: PTH111 (never raises)
        if key in (*clone_settings.NAME_A_FILE, "core.hookspath") and named.is_absolute():
            settings += [(key, str(copy))] if clone_settings.copy(named, copy) else []
    replace_file(file, clone_settings.as_text(settings), durable=False)
