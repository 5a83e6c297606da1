"""What Codex says of itself, through its server and its own commands. No credential is opened."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress

from ...base.errors import Refusal
from ...base.values import replace
from ...model.readings import Report
from ..interface import Inspection, Invocation
from ..shared import probes
from ..shared.arguments import option_value
from ..shared.records import field, items, parse, text
from . import app_server, arguments, sandbox, settings
from .approvals import asks_a_person

ANSWERS_WITHIN = 30.0  # seconds
_AS_SETTINGS = {("-s", "--sandbox"): "sandbox_mode", ("-a", "--ask-for-approval"): "approval_policy"}
_NO_SANDBOX = "dangerFullAccess"


def inspect(invocation: Invocation, words: list[str], screen: str, report: Report) -> Inspection:
    options, place = _as_settings(words), invocation.place
    # Neither its server nor its doctor takes these.
    is_hidden = bool(arguments.options(words, "-p", "--profile", "--oss", "--approve-for-me"))
    thread, hooks = None, None
    with suppress(Refusal), app_server.opened(replace(invocation, place=replace(place, args=tuple(options)))) as call:
        listed = (hook for each in items(call("hooks/list", {}), "data") for hook in items(each, "hooks"))
        hooks = any(text(each, "trustStatus") == "trusted" and " hook " in text(each, "command") for each in listed)
        try:
            thread = None if is_hidden else call("thread/start", {"ephemeral": True})
        except app_server.Refused as refused:  # a one-shot with no prompt has not got so far
            return Inspection(start_failure=refused.said)
    policy, kind = field(thread, "approvalPolicy"), text(thread, "sandbox", "type")
    asks = policy != "never" and text(thread, "approvalsReviewer") == "user" if thread else asks_a_person(words, place)
    login = None if is_hidden else field(parse(_run(invocation, "doctor", "--json", *options)[1]), "checks")
    status = text(login, "auth.credentials", "status")
    profile = [f"--profile={name}"] if (name := option_value(words, "-p", "--profile")) else []
    failed, _, said = (
        (0, "", "") if kind == _NO_SANDBOX else _run(invocation, "sandbox", *profile, *options, "--", "true")
    )
    return Inspection(
        mode=text(policy) or ("on-request" if asks else "never"),
        asks=asks,
        is_signed_in=status != "fail" if status else None,
        of_its_login=" ".join(text(login, "auth.credentials", key) for key in ("summary", "remediation")),
        hooks_answer=report.hooks_fired or hooks,  # its first fires only with a prompt, so it is asked what it trusts
        sandbox_failure=(said or f"status {failed}") if failed else "",
    )


def _as_settings(words: Sequence[str]) -> list[str]:
    given = [
        f"{each.name}={each.value}" for each in arguments.options(words, *arguments.CONFIG, "--enable", "--disable")
    ]
    values = {key: option_value(words, *names) for names, key in _AS_SETTINGS.items()}
    if arguments.options(words, *sandbox.NO_SANDBOX):
        values = {"sandbox_mode": sandbox.FULL_ACCESS, "approval_policy": "never"}
    return [*given, *(f"--config={key}={settings.toml(value)}" for key, value in values.items() if value)]


def is_metered(invocation: Invocation) -> bool | None:
    place = invocation.place
    try:
        layers = settings.read_files(place.args, place).in_force()
    except settings.UNREADABLE:
        return None

    def setting(*keys: str) -> str:
        return next(filter(None, (text(layer, *keys) for layer in layers)), "")

    provider = str(settings.overridden(place.args, "model_provider") or setting("model_provider"))
    if setting("model_providers", provider, "env_key") or invocation.environment.get("CODEX_API_KEY"):
        return True
    failed, output, errors = _run(invocation, "login", "status") if provider in ("", "openai") else (1, "", "")
    return None if failed else "using ChatGPT" not in output + errors


def _run(invocation: Invocation, *words: str) -> tuple[int, str, str]:
    try:
        done = probes.run(invocation, *words, seconds=ANSWERS_WITHIN)
    except (OSError, subprocess.SubprocessError) as error:
        return 1, "", type(error).__name__
    return done.returncode, done.stdout.decode(errors="replace").strip(), done.stderr.decode(errors="replace")
