"""What every agent is told of harnessgen's commands, apart from any prompt."""

import shlex

from ...model.config import Harness
from ...rules.asks import AUTO_PREFIX, RECOMMENDED

COMMANDS = ("ask", "done")

_DONE = """\
You are run by harnessgen, which may give you tasks, and judges each by what it changed in your working folder. If a \
task is finished although no file there had to change, say so before you end your turn:
  {command} done 'SUMMARY'
If a task cannot be done, whatever you have changed so far, say that:
  {command} done --failed 'REASON'
Run neither in ordinary conversation, or as a subagent."""
_ASK = """\
You are running unattended under harnessgen, so nobody may be there to answer a question in the chat. When you need a \
decision, run:
  {command} ask 'QUESTION' --recommend 'WHAT YOU WOULD DO' --default 'THE SAFE CHOICE'
It prints the ruling: follow it and carry on. One that starts with "{prefix}" was made by rule, and no person saw it.
Add --blocking for anything that cannot be undone, reaches other people or spends money. That wakes the user, and is \
never settled by rule. While an ask is open, leave that step alone and do other work; add --wait to wait for the \
answer, or run the same command later to collect it. Never answer an ask yourself.
With your own question tool, end one option's label with "{recommended}" only if it is safe to take without the user."""


def standing(harness: Harness, executable: str) -> str:
    """`executable` is named in full, as it need not be on the agent's PATH."""
    text = f"{_DONE}\n\n{_ASK}" if harness.unattended.mode else _DONE
    return text.format(command=shlex.quote(executable), prefix=AUTO_PREFIX, recommended=RECOMMENDED)


def allowed_commands(executable: str) -> list[str]:
    """How the commands begin that need no permission. A path that a rule might read as a pattern is left out."""
    programs = [
        "harnessgen",
        *([executable] if shlex.quote(executable) == executable and "," not in executable else []),
    ]
    return [f"{program} {command}" for program in programs for command in COMMANDS]
