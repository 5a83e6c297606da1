"""Commands for usage pauses."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.model.inputs import CancelResume, Command, EndPause, EndWaiver
from ..controller.rules.case import Case
from ..controller.rules.life import keep_awake
from ..controller.rules.life.pause_commands import WAIVER, describe_waivers
from ..controller.rules.usage import accounts, pauses
from ..controller.store import brake
from ..controller.systemd.logind import FIX, lock_status
from ..controller.views.rows import Row
from .control import report, run_as_operator
from .groups import Group
from .output import json_option, print_json, say, wants_json, warn
from .showing import sentence, warned_survey

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator


@click.group(cls=Group, epilog="Example: harnessgen overnight status")
@json_option
def overnight() -> None:
    """See and steer pauses for the usage limit."""


@overnight.command(epilog="Example: harnessgen overnight status --json")
@json_option
def status() -> None:
    """Show each account's usage, every pause, and the keep-awake lock."""
    seen, lock = warned_survey(), lock_status()
    rows = [row for row in seen.rows.values() if pauses.has_limits(row.case)]
    braked, wanted = seen.facts.braked, any(each.inhibit for each in keep_awake.awake_reasons(seen.plan))
    if wants_json():
        locks = {
            "wanted": wanted,
            "held": lock.blocks_sleep,
            "locks": lock.held,
            "why": lock.why,
            "others": [{"who": each.who, "why": each.why} for each in lock.others],
        }
        paused = any(row.case.record.is_paused and row.case.record.enabled for row in rows)
        harnesses = [row.as_json() for row in rows]
        print_json({"brake": braked, "paused": paused, "harnesses": harnesses, "keep_awake": locks})
        return
    if braked:
        say("The brake is on.")
    if not rows:
        say('Limits are off for every harness; set mode = "pause" under [limits].')
    for account in dict.fromkeys(row.case.record.usage.account for row in rows):
        _show_account(account, [row for row in rows if row.case.record.usage.account == account])
    if lock.blocks_sleep:
        say(f"Keep-awake is held: {lock.why}.")
    else:
        only_idle = " (only the idle lock is)" if lock.held else ""
        say(f"Keep-awake is not held{only_idle}" + (f"; {lock.problem or FIX}." if wanted else ", nor wanted now."))
    for other in lock.others:
        say(f"Sleep is also blocked by {other.who}: {other.why}")


def _show_account(account: str | None, rows: list[Row]) -> None:
    case = rows[0].case
    figures = [
        accounts.with_age(reading, case.now)
        + (f", resets {case.say_here(reading.resets_at)}" if reading.resets_at else "")
        for reading in accounts.highest(case.account)
    ]
    say(f"{account or 'No account known'}: {'; '.join(figures) or 'no reading'}")
    if waived := describe_waivers(case):
        say(f"  {waived}")
    for row in rows:
        say(f"  {sentence(row)}")


@overnight.command(epilog="Example: harnessgen overnight cancel --clear")
@click.argument("names", nargs=-1, metavar="[NAME...]")
@click.option("--clear", is_flag=True, help="Take over: end the pause with no prompt, and waive the threshold.")
@click.option("--waiver", is_flag=True, help="End a waiver instead, so that the thresholds count again.")
@json_option
def cancel(names: Sequence[str], clear: bool, waiver: bool) -> None:
    """Stop the scheduled resume, on every account or on these harnesses' accounts."""
    if clear and waiver:
        raise click.UsageError("--clear makes a waiver, and --waiver ends one; give one of the two")
    if clear:
        machine.require_operator("clear a pause")
    _steer(names, EndWaiver() if waiver else EndPause(with_prompt=False) if clear else CancelResume())


@overnight.command(epilog="Example: harnessgen overnight resume")
@click.argument("names", nargs=-1, metavar="[NAME...]")
@json_option
def resume(names: Sequence[str]) -> None:
    """Resume now, and waive the threshold until its window resets."""
    machine.require_operator("end a pause")
    if brake.is_on(Paths.from_environment()):
        raise Refusal("the brake is on, and outranks a resume", hint="run `harnessgen brake off` first")
    _steer(names, EndPause(with_prompt=True))


def _steer(names: Sequence[str], steering: Command) -> None:
    def applies(case: Case) -> bool:
        return bool(describe_waivers(case)) if isinstance(steering, EndWaiver) else case.record.is_paused

    async def command(operator: "Operator") -> None:
        await operator.facts()
        outcome = await operator.ticker.tick()
        cases = {name: decision.case for name, decision in outcome.plan.decisions.items()}
        chosen = {cases[known(name, cases)].record.usage.account for name in names or cases}
        steered = [name for name, case in cases.items() if applies(case) and case.record.usage.account in chosen]
        if steered:
            decisions = await operator.change(steered, steering)
            for waiver in (each for decision in decisions for each in decision.case.notices if each.kind == WAIVER):
                warn(waiver.message)
            outcome = await operator.wait_until_settled(steered)
        elif not wants_json():
            say("No threshold is waived." if isinstance(steering, EndWaiver) else "Nothing is paused.")
        report(operator, steered, outcome)

    run_as_operator(command)
