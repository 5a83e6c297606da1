"""`harnessgen allow` and `harnessgen deny`."""

import click

from ..controller.base.paths import Paths
from ..controller.commands.permissions import settle
from ..controller.model.readings import PermissionRequest, Verdict
from .output import json_option, print_json, say, wants_json

id_option = click.option("--id", metavar="ID", help="Only if the prompt is still this one, as `describe` gave it.")


@click.command(epilog="Example: harnessgen allow claude-src")
@click.argument("name")
@id_option
@json_option
def allow(name: str, id: str | None) -> None:
    """Allow, this once, what an agent is asking permission for."""
    verdict = Verdict(behavior="allow")
    _tell(name, settle(Paths.from_environment(), name, verdict, id), verdict)


@click.command(epilog="Example: harnessgen deny claude-src 'Use the staging database'")
@click.argument("name")
@click.argument("words", nargs=-1, metavar="[REASON]")
@id_option
@json_option
def deny(name: str, words: tuple[str, ...], id: str | None) -> None:
    """Refuse what an agent is asking permission for; it is told why, and goes on."""
    verdict = Verdict(behavior="deny", reason=" ".join(words).strip().encode(errors="replace").decode())
    _tell(name, settle(Paths.from_environment(), name, verdict, id), verdict)


def _tell(name: str, request: PermissionRequest, verdict: Verdict) -> None:
    if wants_json():
        settled = {"decision": verdict.behavior, "detail": request.detail, "reason": verdict.reason or None}
        print_json({"harness": name, "id": request.id, **settled})
    else:
        say(f"{'Allowed' if verdict.behavior == 'allow' else 'Denied'} for {name}: {request.detail}")
