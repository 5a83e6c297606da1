"""The folders that git writes to make a commit, which Codex's sandbox keeps read-only."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

TIMEOUT = 10.0


def commit_folders(workdir: Path, environment: Mapping[str, str]) -> list[Path]:
    """Empty outside a repository. For a linked worktree, they leave out the repository's hooks and config."""
    command = ["git", "rev-parse", "--absolute-git-dir", "--git-common-dir"]
    try:
        done = subprocess.run(
            command, cwd=workdir, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT
        )
        own, common = ((workdir / os.fsdecode(line)).resolve() for line in done.stdout.splitlines())
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return []
    if own == common:
        return [own]  # the index and its lock lie directly in it
    shared = (common / name for name in ("objects", "refs", "logs", "reftable"))
    return [own, *filter(Path.is_dir, shared)]
