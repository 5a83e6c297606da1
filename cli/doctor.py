"""`harnessgen doctor`."""

import click

from ..controller.base.moments import rfc3339
from ..controller.base.paths import Paths
from ..controller.base.text import one_line
from ..controller.views.doctor import tonight as night
from ..controller.views.doctor.examining import examine
from ..controller.views.doctor.finding import worst_first
from ..controller.views.surveying import survey
from .listing import COLOURS
from .output import json_option, paint, print_json, say, wants_json


@click.command(epilog="Example: harnessgen doctor")
@click.option("--notify-test", is_flag=True, help="Send a test to notify_command and [notify] too.")
@click.option("--tonight", is_flag=True, help="Also say whether each agent will work while you sleep.")
@json_option
def doctor(notify_test: bool, tonight: bool) -> None:
    """Look for trouble, and say how to fix it."""

    paths = Paths.from_environment()
    seen = survey(paths) if tonight else None
    findings = worst_first([*examine(paths, seen), *(night.examine(paths, seen) if seen else ())])
    outlooks = night.outlooks(seen, findings) if seen else []
    if notify_test:
        from ..controller.commands.notify_trial import send

        findings += send(paths)
    if wants_json():
        ready = [each._asdict() | {"starts_at": each.starts_at and rfc3339(each.starts_at)} for each in outlooks]
        print_json({"findings": [finding._asdict() for finding in findings]} | ({"tonight": ready} if tonight else {}))
    elif not findings and not tonight:
        say("No fault was found. `harnessgen doctor --tonight` also checks each agent's login, trust and work.")
    else:
        for id, severity, harness, detail, hint in findings:
            about = f"{harness}: " if harness and not id.startswith("config-") else ""
            click.echo(f"{paint(severity, COLOURS.get(severity))} [{id}] {one_line(about + detail)}")
            say(f"  fix: {hint}")
    if seen and not wants_json():
        for each in outlooks:
            say(night.in_words(each, seen.rows[each.harness].case))
    if any(finding.severity == "error" for finding in findings) or any(
        not each.ready and each.starts_at for each in outlooks
    ):
        raise click.exceptions.Exit(1)
