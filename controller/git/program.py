"""The git program, as we run it to change a repository: with no hook, and with what it writes synced."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..base.errors import Refusal
from ..base.values import frozen, replace

# A hook could refuse to save work, hang, or have been written by a sandboxed agent.
_SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.fsync=reference,index", "gc.auto=0"]
_SETTINGS += ["maintenance.auto=false", "submodule.recurse=false", "log.showSignature=false", "core.quotePath=false"]
# These would point git at another repository.
LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
MOST_SAID = 300


class Answer(NamedTuple):
    status: int
    output: bytes
    errors: str


Start = Callable[[Sequence[str], Mapping[str, str], bytes], Answer]  # a command, more variables, and its input


class GitFailed(Refusal):
    """Git has refused, or was killed."""


def start_here(command: Sequence[str], variables: Mapping[str, str], input: bytes) -> Answer:
    """Runs it as the operator's own command. Ctrl-C does not reach it, so it never stops half-way."""
    environment = {name: value for name, value in os.environ.items() if name not in LOCATIONS} | dict(variables)
    done = subprocess.run(command, env=environment, input=input, capture_output=True, process_group=0)
    return Answer(done.returncode, done.stdout, done.stderr.decode(errors="replace"))


@frozen()
class Git:
    folder: Path
    start: Start = start_here

    def within(self, folder: Path) -> "Git":
        return replace(self, folder=folder)

    def answer(self, *arguments: str, input: str = "", **variables: str) -> Answer:
        """Raises GitFailed only if git was killed or is missing."""
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        command = ["git", "--no-pager", "-C", str(self.folder), *settings, *arguments]
        try:
            answer = self.start(command, {"LC_ALL": "C", **variables}, os.fsencode(input))
        except FileNotFoundError:
            raise GitFailed("git is not installed", hint="install it") from None
        if not 0 <= answer.status <= 129:
            raise GitFailed(f"git {arguments[0]} was killed")
        return answer

    def run(self, *arguments: str, input: str = "", **variables: str) -> str:
        """Its output, less the last line end. Raises GitFailed."""
        answer = self.answer(*arguments, input=input, **variables)
        if answer.status:
            raise failure(arguments[0], answer)
        return os.fsdecode(answer.output).removesuffix("\n")

    def ask(self, *arguments: str, input: str = "") -> str | None:
        """The output of a command whose status 1 means no, for which it gives None."""
        answer = self.answer(*arguments, input=input)
        if answer.status > 1:
            raise failure(arguments[0], answer)
        return None if answer.status else os.fsdecode(answer.output).removesuffix("\n")

    def find(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", revision)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or self.ask("merge-base", "--is-ancestor", older, newer) is not None

    def path_of(self, option: str) -> Path:
        return Path(self.run("rev-parse", "--path-format=absolute", option))

    def sync(self) -> None:
        """Puts all that has been written on the disk, as git does not sync an agent's commits or checked-out files."""
        self.start(["/bin/sync", "--file-system", str(self.folder), str(self.path_of("--git-common-dir"))], {}, b"")


def failure(verb: str, answer: Answer) -> GitFailed:
    lines = answer.errors.strip().splitlines() or [f"status {answer.status}"]
    said = next((line for line in lines if line.startswith(("fatal: ", "error: "))), lines[-1])
    return GitFailed(f"git {verb} failed: {said.removeprefix('fatal: ').removeprefix('error: ')[:MOST_SAID]}")
