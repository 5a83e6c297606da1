"""What OpenCode says of itself: the models that it can use, and through our plugin its config."""

import subprocess
from contextlib import suppress

from ...model.readings import Report
from ...store import harness_folders
from ..interface import Inspection, Invocation
from ..shared import probes
from ..shared.arguments import option_value, options_of
from ..shared.records import field, parse, text

ANSWERS_WITHIN = 60.0  # seconds
_ITS_OWN = "opencode/"  # these it lists with no key too, and our plugin refuses them unless one is named


def inspect(invocation: Invocation, words: list[str], screen: str, report: Report) -> Inspection:
    models = None
    with suppress(OSError, subprocess.SubprocessError):
        done = probes.run(invocation, "models", seconds=ANSWERS_WITHIN)
        models = None if done.returncode else done.stdout.decode(errors="replace").split()
    config = parse(
        harness_folders.read(harness_folders.path_of(invocation.paths, invocation.harness.name) / "config.json")
    )
    model = option_value(words, "-m", "--model") or text(config, "model")
    usable = [each for each in models or () if (each == model if model else not each.startswith(_ITS_OWN))]
    asks = field(config, "asks") is True and "--auto" not in options_of(words)
    return Inspection(
        mode="ask" if asks else "allow",
        asks=asks,
        is_signed_in=None if models is None else bool(usable),
        of_its_login=f"`opencode models` lists {f'no {model}' if model else 'only its own'}",
        hooks_answer=config is not None,
    )
