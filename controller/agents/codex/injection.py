"""Our hooks, given to Codex on its command line with the hashes that make it trust them for this launch alone."""

import hashlib
import json
import re
import shlex
from collections.abc import Sequence

from ...model.program_config import Place
from ...model.readings import Report
from ...store import reports
from ...store.handoff import handoff_folder
from ...store.installation import executable_for_units
from .. import hook_calls
from ..interface import Invocation
from ..shared.records import Record, field, items
from . import approvals, arguments, sandbox, settings
from .hooks import HOOKS

_FEATURE_NAMES = ("hooks", "codex_hooks")


def with_hooks(args: list[str], invocation: Invocation) -> list[str]:
    paths, harness = invocation.paths, invocation.harness
    if not runs_hooks(args, invocation):
        if _wanted(invocation):
            reports.add(paths, harness.name, Report(hooks_disabled=True))
        return args

    handoff = handoff_folder(paths, harness.name)
    handoff.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Of two overrides of one key only the last counts, so the user's own become part of ours.
    theirs = settings.overridden(args, "hooks")
    hooks = _added_to(theirs if isinstance(theirs, dict) else {}, invocation)
    args = arguments.without(args, settings.override_options(args, "hooks"))
    args = arguments.with_options(args, f"--config=hooks={settings.toml(hooks)}")
    return sandbox.with_writable(args, [handoff], invocation.place)


def runs_hooks(args: Sequence[str], invocation: Invocation) -> bool:
    return _wanted(invocation) and arguments.runs_turns_here(args) and not _turned_off(args, invocation.place)


def _wanted(invocation: Invocation) -> bool:
    """Whether it needs hooks. It gets none otherwise, as a Codex that hashed them differently would show a dialog."""
    harness = invocation.harness
    may_wind_down = harness.limits.mode != "off" or harness.wind_down is not None
    is_capped_terminal = invocation.is_capped and not harness.one_shot
    return may_wind_down or is_capped_terminal or harness.unattended.mode or _asks_a_person(invocation)


def _asks_a_person(invocation: Invocation) -> bool:
    return not invocation.harness.one_shot and approvals.asks_a_person(invocation.place.args, invocation.place)


def _turned_off(args: Sequence[str], place: Place) -> bool:
    try:
        required = settings.read_file(settings.SYSTEM_FOLDER / "requirements.toml")
        files = settings.read_files(args, place).in_force()
    except settings.UNREADABLE:
        required, files = {}, []
    switches = arguments.options(args, "--enable", "--disable")
    layers = [
        required.get("features"),
        {option.value: option.name == "--enable" for option in switches},
        settings.overridden(args, "features"),
        *(layer.get("features") for layer in files),
    ]
    values = (field(layer, name) for layer in layers for name in _FEATURE_NAMES)
    enabled = next((value for value in values if isinstance(value, bool)), True)
    return not enabled or required.get("allow_managed_hooks_only") is True


def _added_to(theirs: Record, invocation: Invocation) -> Record:
    paths, harness = invocation.paths, invocation.harness
    executable, asks = executable_for_units(paths), _asks_a_person(invocation)
    hooks, state = dict(theirs), theirs.get("state")
    hooks["state"] = dict(state) if isinstance(state, dict) else {}
    for name, hook in HOOKS.items():
        event, matcher = hook.event or name, {"matcher": hook.matcher} if hook.matcher else {}
        if hook.waits and not asks:
            continue
        seconds = hook_calls.WAITING_HOOK_SECONDS if hook.waits else hook_calls.HOOK_SECONDS
        test = f"{hook.only_if(paths, harness.name)} && " if hook.only_if else ""
        # Status 2 would block the tool. Codex gives the line to the user's own shell, which need not be a POSIX one.
        script = f"{test}{hook_calls.command(paths, harness, executable, name)}; exit 0"
        handler = {"type": "command", "command": shlex.join(["/bin/sh", "-c", script]), "timeout": seconds}
        groups, label = items(hooks, event), re.sub(r"\B[A-Z]", r"_\g<0>", event).lower()
        hooks[event] = [*groups, {**matcher, "hooks": [handler]}]
        key = f"/<session-flags>/config.toml:{label}:{len(groups)}:0"
        hooks["state"][key] = {"trusted_hash": _trusted_hash(label, matcher, handler)}
    return hooks


def _trusted_hash(event: str, matcher: Record, handler: Record) -> str:
    identity = {"event_name": event, **matcher, "hooks": [{**handler, "async": False}]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode(errors='replace')).hexdigest()}"
