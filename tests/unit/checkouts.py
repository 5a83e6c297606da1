"""Real repositories, for the tests of a harness's checkout."""

import os
import subprocess

from harnessgen.controller.unit.spawning import Spawner

ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments):
    command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.org", "-C", folder, *arguments]
    return subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True, text=True).stdout.strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, files):
    """Makes the repository too, if there is none."""
    write(folder, files)
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "--allow-empty", "-m", "Work"]):
        git(folder, *arguments)
    return folder


def spawner_in(paths, workdir="/", **others):
    return Spawner(paths=paths, name="a", workdir=str(workdir), environment=ENVIRONMENT, **others)
