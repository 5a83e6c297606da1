"""Git as a harness's unit runs it for us: with the agent's environment, which the repository's filters may need."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..base.text import masked
from ..base.values import replace
from ..git.program import LOCATIONS, Answer, Git, GitFailed
from ..systemd.datagrams import ask_for_a_minute
from .spawning import Spawner

MOST_SECONDS = 1800


def git_for(spawner: Spawner, folder: Path) -> Git:
    environment = environment_of(spawner)

    def start(command: Sequence[str], variables: Mapping[str, str], input: bytes) -> Answer:
        own = replace(spawner, workdir="/", environment=environment | dict(variables))
        result = own.run(command, MOST_SECONDS, is_wanted=wait_on, input=input)
        if result.was_killed:
            raise GitFailed(f"git took over {MOST_SECONDS // 60} minutes")
        return Answer(result.status, result.output, masked(result.errors.decode(errors="replace"), spawner.secrets))

    return Git(folder, start)


def environment_of(spawner: Spawner) -> dict[str, str]:
    unset = (*LOCATIONS, "HARNESSGEN_HARNESS")
    return {name: value for name, value in spawner.environment.items() if name not in unset}


def wait_on() -> bool:
    ask_for_a_minute()
    return True
