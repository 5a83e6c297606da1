"""`harnessgen phone`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.moments import rfc3339, spoken
from ..controller.base.paths import Paths
from ..controller.model.phone import Phone
from ..controller.rules.notifications import PHONE, trouble_of
from ..controller.store import phone_files, trouble
from ..controller.store.zone import local_zone
from ..controller.systemd.units import require_installed
from .control import run_as_operator
from .output import Progress, json_option, print_json, say, wants_json, warn

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator

_WHAT_IS_SENT = (
    "Every notification goes there: the names of this machine and its agents, the titles of tasks, an agent's",
    "questions, the commands that wait for your ruling, and the report.",
    "Whoever can read the topic can tap its buttons.",
)


@click.command(epilog="Example: harnessgen phone https://ntfy.example.org")
@click.argument("url", required=False)
@click.option("--token-file", type=click.Path(path_type=Path), metavar="FILE", help="It holds the server's token.")
@click.option("--allow", is_flag=True, help="Offer Allow at a permission prompt, if the whole command is shown.")
@click.option("--no-wait", is_flag=True, help="Do not wait for a tap on the test message.")
@click.option("--off", is_flag=True, help="End it, and forget the topics.")
@json_option
def phone(url: str | None, token_file: Path | None, allow: bool, no_wait: bool, off: bool) -> None:
    """Be told on your phone, and answer with a tap. With no URL, say whether that works."""
    if (url is None and (token_file or allow or no_wait)) or (url is not None and off):
        raise click.UsageError("give a server's URL with its options, or --off, or nothing")
    paths = Paths.from_environment()
    machine.require_operator("use the phone")
    require_installed(paths)
    if url is not None:
        _set_up(paths, url, token_file, may_allow=allow, waits=not no_wait)
    elif off:
        _turn_off(paths)
    else:
        _show(paths)


def _set_up(paths: Paths, url: str, token_file: Path | None, *, may_allow: bool, waits: bool) -> None:
    from ..controller.commands import phoning

    server, token = phoning.server_of(url), phoning.token_in(token_file) if token_file else ""
    phone = phoning.propose(paths, server, token, may_allow=may_allow)
    taps_fail = phoning.why_taps_fail(phone)

    async def turn_on(operator: "Operator") -> None:
        if warning := await phoning.turn_on(operator, phone):
            warn(warning)

    run_as_operator(turn_on)
    if wants_json():
        print_json({"server": server, "topic": phone.topic}, indent=None)
    else:
        _show_topic(phone)
    if server.startswith("http:") and urlsplit(server).hostname not in ("localhost", "127.0.0.1", "::1"):
        warn("with http, whoever sees the traffic can read the topic, and tap")
    test = phoning.send_test(paths, phone)
    if taps_fail and waits:
        raise Refusal(f"notifications are sent, but {taps_fail}")
    if taps_fail:
        warn(taps_fail)
    if not waits:
        return
    if not wants_json():
        say("A test message is there. Tap its button; Ctrl-C ends the wait, and the set-up stays.")
    progress = Progress()
    try:
        is_tapped = phoning.wait_for_tap(paths, test, lambda: progress.show(["a tap"]))
    finally:
        progress.show(())
    if not is_tapped:
        raise Refusal("it is set up, but no tap came", hint="run this again for another test; the topic stays")
    if not wants_json():
        say("Your tap arrived, so it works.")


def _show_topic(phone: Phone) -> None:
    say("In the ntfy app, subscribe to:")
    say(f"  server  {phone.server}")
    say(f"  topic   {phone.topic}")
    if sys.stdout.isatty():
        import segno

        segno.make(f"{phone.server}/{phone.topic}", error="l").terminal(compact=True, border=2)
    for line in _WHAT_IS_SENT:
        say(line)


def _turn_off(paths: Paths) -> None:
    from ..controller.commands import phoning

    was_set = phone_files.is_set(paths)

    async def turn_off(operator: "Operator") -> None:
        if warning := await phoning.turn_off(operator):
            warn(warning)

    run_as_operator(turn_off)
    if wants_json():
        print_json({"server": None})
    else:
        say("The phone is off, and its topics are forgotten." if was_set else "No phone was set up.")


def _show(paths: Paths) -> None:
    from ..controller.commands import phoning
    from ..controller.services.phone import ntfy
    from ..controller.views.doctor import notifications

    phone = phone_files.read(paths)
    problems = [f"{each.detail}; {each.hint}" for each in notifications.phone(paths)]
    try:
        ntfy.try_listening(phone)
        unsent = trouble.current(paths, trouble_of(PHONE)).removesuffix(".")
        problems += filter(None, [phoning.why_taps_fail(phone), unsent])
    except Refusal as refusal:
        problems = [refusal.problem]
    times = {of: phone_files.time_of(paths, of) for of in (phone_files.LAST_SENT, phone_files.LAST_TAP)}
    if wants_json():
        last = {f"last_{of}": at and rfc3339(at) for of, at in times.items()}
        print_json(
            {"server": phone.server, "allow": phone.may_allow, "works": not problems, "problems": problems} | last
        )
    else:
        say(f"The phone {'does not work' if problems else 'works'}, through {phone.server}.")
        for problem in problems:
            say(f"  {problem}")
        sent, tap = (spoken(at, local_zone(paths)) if at else "never" for at in times.values())
        say(f"Last message: {sent}. Last tap: {tap}. Allow is {'on' if phone.may_allow else 'off'}.")
    if problems:
        raise click.exceptions.Exit(1)
