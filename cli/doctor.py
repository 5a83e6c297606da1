"""`harnessgen doctor`."""

from collections.abc import Iterable, Sequence

import click

from ..controller.base import machine
from ..controller.base.moments import rfc3339
from ..controller.base.paths import Paths
from ..controller.base.text import one_line
from ..controller.model.config import Harness
from ..controller.views.doctor import rehearsed
from ..controller.views.doctor import tonight as night
from ..controller.views.doctor.examining import examine
from ..controller.views.doctor.finding import Finding, worst_first
from ..controller.views.surveying import survey
from .listing import COLOURS
from .output import Progress, json_option, paint, print_json, say, wants_json


@click.command(epilog="Example: harnessgen doctor --tonight")
@click.option("--notify-test", is_flag=True, help="Send a test to the phone and the notify hooks too.")
@click.option("--tonight", is_flag=True, help="Rehearse each agent's night, at no cost, and say whether it will work.")
@click.option("--quick", is_flag=True, help="With --tonight: start nothing, and go by the last rehearsal.")
@json_option
def doctor(notify_test: bool, tonight: bool, quick: bool) -> None:
    """Look for trouble, and say how to fix it."""
    paths = Paths.from_environment()
    seen = survey(paths) if tonight else None
    findings = [*examine(paths, seen), *(night.examine(paths, seen) if seen else ())]
    if seen and not quick and (due := night.to_rehearse(seen, findings)):
        names = {harness.name for harness in due}
        findings = [each for each in findings if not (each.id in rehearsed.IDS and each.harness in names)]
        findings += rehearse(paths, due)
    findings = worst_first(findings)
    outlooks = night.outlooks(paths, seen, findings) if seen else []
    if notify_test:
        from ..controller.commands.notify_trial import send

        findings += send(paths)
    if wants_json():
        ready = [each._asdict() | {"starts_at": each.starts_at and rfc3339(each.starts_at)} for each in outlooks]
        print_json({"findings": [finding._asdict() for finding in findings]} | ({"tonight": ready} if tonight else {}))
    elif not findings and not tonight:
        say("No fault was found. `harnessgen doctor --tonight` also rehearses each agent's night.")
    else:
        print_findings(findings)
    if seen and not wants_json():
        for each in outlooks:
            say(night.in_words(each, seen.rows[each.harness].case))
    if any(finding.severity == "error" for finding in findings) or any(
        not each.ready and each.starts_at for each in outlooks
    ):
        raise click.exceptions.Exit(1)


def rehearse(paths: Paths, harnesses: Sequence[Harness]) -> list[Finding]:
    from ..controller.commands import rehearsing

    machine.require_operator("rehearse a night, but it may use --quick")
    return rehearsing.rehearse(paths, harnesses, Progress().show)


def print_findings(findings: Iterable[Finding]) -> None:
    for id, severity, harness, detail, hint in findings:
        about = f"{harness}: " if harness and not id.startswith("config-") else ""
        click.echo(f"{paint(severity, COLOURS.get(severity))} [{id}] {one_line(about + detail)}")
        say(f"  fix: {hint}")
