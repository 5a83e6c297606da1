"""Our plugin, put into one launch through its environment, and the prompts for it. No file of the user's is touched."""

import json
import shutil
import time
from pathlib import Path

from ...base.errors import Refusal
from ...base.files import replace_file
from ...base.paths import Paths
from ...base.slowness import stretched
from ...store import catalog, harness_folders, stop_warnings
from ...store.handoff import handoff_folder
from ...store.installation import executable_for_units
from .. import hook_calls
from ..interface import Invocation
from ..shared import instructions, records
from ..shared.arguments import option_value, options_of
from .hooks import HOOKS
from .locations import PLUGIN_FOLDER

_SCRIPT = "plugin.js"
_CONFIG = "opencode.json"
_INSTRUCTIONS = "instructions.md"
RECEIPT_WITHIN = 20.0
LOOK_EVERY = 0.05


def environment(paths: Paths, name: str) -> dict[str, str]:
    """The variables that load the plugin. Either of OpenCode's two does, so the user may take one of them."""
    folder = _folder(paths, name)
    return {
        PLUGIN_FOLDER: str(harness_folders.path_of(paths, name)),
        "OPENCODE_CONFIG": str(folder / _CONFIG),
        "OPENCODE_CONFIG_CONTENT": _config(folder),
    }


def install(invocation: Invocation, session: str | None) -> None:
    """Writes the plugin, or refuses a start that would not load it, as a resume's prompt would be dropped."""
    paths, harness, given = invocation.paths, invocation.harness, invocation.environment
    ours, folder = environment(paths, harness.name), _folder(paths, harness.name)
    if "--pure" in options_of(invocation.place.args) or given.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        raise Refusal("--pure or OPENCODE_PURE keeps harnessgen's plugin out of OpenCode", hint="remove it")
    if all(given.get(variable) != ours[variable] for variable in ("OPENCODE_CONFIG", "OPENCODE_CONFIG_CONTENT")):
        problem = "both OPENCODE_CONFIG and OPENCODE_CONFIG_CONTENT are set, and harnessgen's plugin needs one"
        raise Refusal(problem, hint="put those settings in one of them")

    shutil.rmtree(folder, ignore_errors=True)  # of a launch that no stop hook saw
    harness_folders.clear(paths, harness.name)
    harness_folders.make(paths, harness.name)
    handoff, executable = handoff_folder(paths, harness.name), executable_for_units(paths)
    for each in (folder.parent, folder, handoff):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings = {
        "hooks": {event: hook_calls.command(paths, harness, executable, event) for event in HOOKS},
        "marker": str(stop_warnings.marker(paths, harness.name)),
        "handoff": str(handoff),
        "instructions": str(folder / _INSTRUCTIONS),
        "allowed_commands": instructions.allowed_commands(executable),
        "one_shot": harness.one_shot,
        "only_reads": harness.one_shot and not harness.auto_accept,
        "model": option_value(invocation.place.args, "-m", "--model") or harness.model,
        "max_turns": harness.max_turns,
        "session": session,
    }
    replace_file(folder / "settings.json", json.dumps(settings), durable=False)
    replace_file(folder / _CONFIG, _config(folder), durable=False)
    replace_file(folder / _INSTRUCTIONS, instructions.standing(harness, executable), durable=False)
    shutil.copyfile(Path(__file__).with_name(_SCRIPT), folder / _SCRIPT)


def leave_prompt(
    folder: Path,
    text: str,
    session: str | None,
    *,
    new: bool = False,
    agent: str | None = None,
    model: str | None = None,
) -> None:
    """Writes a terminal's prompt to a file that our plugin takes, as it loads or when the file appears.

    With no session it goes to a new one, or else the newest. With no agent or model, the session keeps its own.
    """
    prompt = {"text": text, "session": session, "new": new, "agent": agent, "model": model}
    harness_folders.write(folder / "prompt.json", json.dumps(prompt))


def deliver(folder: Path, text: str, session: str) -> None:
    receipt, give_up = folder / "receipt.json", time.monotonic() + stretched(RECEIPT_WITHIN)
    harness_folders.discard(receipt)
    leave_prompt(folder, text, session)
    while (answer := records.parse(harness_folders.read(receipt))) is None:
        if time.monotonic() > give_up:
            harness_folders.discard(folder / "prompt.json")
            raise Refusal("harnessgen's plugin gave no receipt")
        time.sleep(LOOK_EVERY)
    if answer.get("sent") is not True:
        raise Refusal("OpenCode did not take the prompt")


def _folder(paths: Paths, name: str) -> Path:
    return catalog.AGENT_FILES.path(paths, name) / "opencode"


def _config(folder: Path) -> str:
    return json.dumps({"plugin": [(folder / _SCRIPT).as_uri()]})
