"""Commands that change what runs."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import click

from ..controller.base import machine
from ..controller.base.moments import spoken
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.config.durations import LONGEST
from ..controller.model.config import Harness, zone_of
from ..controller.model.facts import Facts
from ..controller.model.inputs import PutOnHold
from ..controller.rules.life import intent
from ..controller.systemd.health import controller_health
from ..controller.views.rows import row_of
from .arguments import Duration, parse_time
from .output import Progress, complain, json_option, print_json, say, wants_json, warn
from .showing import sentence

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator
    from ..controller.loop.tick import Outcome

names_argument = click.argument("names", nargs=-1, metavar="NAME...")
all_option = click.option("--all", "everything", is_flag=True, help="Every harness.")


def run_as_operator(command: Callable[["Operator"], Awaitable[None]]) -> None:
    import asyncio

    from ..controller.commands.operating import operator

    async def run() -> None:
        async with operator(Paths.from_environment(), progress.show) as acting:
            await command(acting)

    progress = Progress()
    try:
        asyncio.run(run())
    finally:
        progress.show(())


def operate(
    names: Sequence[str], everything: bool, act: Callable[["Operator", list[str]], Awaitable["Outcome"]]
) -> None:
    if bool(names) == everything:
        raise click.UsageError("give one or more names, or --all")

    async def command(operator: "Operator") -> None:
        applied = (await operator.facts()).applied
        choices = [*applied.config.harnesses, *applied.retired]
        chosen = list(dict.fromkeys(known(name, choices) for name in names)) or choices
        report(operator, chosen, await act(operator, chosen))

    run_as_operator(command)


def report(operator: "Operator", names: Sequence[str], outcome: "Outcome") -> None:
    decisions = outcome.plan.decisions
    rows = [row_of(operator.ticker.paths, decisions[name]) for name in names if name in decisions]
    if wants_json():
        print_json([row.as_json() for row in rows])
    else:
        for row in rows:
            if row.decision.case.name not in operator.problems:
                say(sentence(row))
    if any(row.pid for row in rows) and not controller_health().ticking:
        warn("the controller is not working, so nothing will stop it on time; run `harnessgen doctor`")
    for problem in operator.problems.values():
        complain(problem)
    if operator.problems:
        raise click.exceptions.Exit(1)


@click.command(epilog="Example: harnessgen start claude-src --for 2h")
@names_argument
@all_option
@click.option("--for", "length", type=Duration(), help="The length of the lease, out of hours.  [default: 1h]")
@click.option("--until", metavar="TIME", help="The end of the lease; a time of day alone is the next one.")
@click.option("--over-budget", is_flag=True, help="Ignore the budgets and the pace, for this lease or run.")
@json_option
def start(
    names: Sequence[str], everything: bool, length: timedelta | None, until: str | None, over_budget: bool
) -> None:
    """Enable and start; out of hours, under a lease."""
    if length and until is not None:
        raise click.UsageError("give either --for or --until")

    def ends(harness: Harness, facts: Facts) -> datetime | None:
        now, zone = machine.now(), zone_of(harness, facts.zone)
        end = None if until is None else parse_time(until, zone, now, option="--until", lean=+1)
        if end and not timedelta(0) < end - now <= LONGEST:
            raise click.BadParameter(f"{spoken(end, zone)} is past, or over a year away", param_hint="--until")
        return end and end.astimezone(UTC)

    operate(
        names, everything, lambda operator, chosen: operator.start(chosen, length, until=ends, over_budget=over_budget)
    )


@click.command(epilog="Example: harnessgen stop claude-src")
@names_argument
@all_option
@json_option
def stop(names: Sequence[str], everything: bool) -> None:
    """Stop at once, cancel the work in hand, and stay down until `start`."""
    operate(names, everything, lambda operator, chosen: operator.stop(chosen))


@click.command(epilog="Example: harnessgen restart claude-src")
@names_argument
@all_option
@click.option("--fresh", is_flag=True, help="In a new conversation, which is sent first_prompt.")
@json_option
def restart(names: Sequence[str], everything: bool, fresh: bool) -> None:
    """Stop and start again, under the same lease or deadline."""
    operate(names, everything, lambda operator, chosen: operator.restart(chosen, fresh=fresh))


@click.command(epilog="Example: harnessgen hold claude-src --until '2027-01-11 09:00'")
@names_argument
@all_option
@click.option("--for", "length", type=Duration(), help="Hold for this long.")
@click.option("--until", metavar="TIME", help="Hold until then; a time of day alone is the next one.")
@json_option
def hold(names: Sequence[str], everything: bool, length: timedelta | None, until: str | None) -> None:
    """Close for a while; it returns by itself, or at `start`."""
    if (length is None) == (until is None):
        raise click.UsageError("give either --for or --until")

    def on_hold(harness: Harness, facts: Facts) -> PutOnHold:
        now, zone = machine.now(), zone_of(harness, facts.zone)
        if length is not None:
            end = intent.after(now, length)
        else:
            end = parse_time(until or "", zone, now, option="--until", lean=+1).astimezone(UTC)
        return PutOnHold(end, may_loosen=not machine.inside_a_harness())

    async def act(operator: "Operator", chosen: list[str]) -> "Outcome":
        await operator.change(chosen, on_hold)
        return await operator.wait_until_settled(chosen)

    operate(names, everything, act)


@click.command("use-profile", epilog="Example: harnessgen use-profile work")
@click.argument("profile")
@json_option
def use_profile(profile: str) -> None:
    """Enable a profile's members; their hours still apply."""

    async def command(operator: "Operator") -> None:
        profiles = (await operator.facts()).applied.config.profiles
        members = profiles[known(profile, profiles, "profile")].harnesses
        report(operator, members, await operator.use_profile(profile, members))

    run_as_operator(command)
