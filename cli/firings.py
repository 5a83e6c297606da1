"""Commands for the runs of one-shots, and for the sources that fire them."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.moments import rfc3339, spoken
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.model.config import zone_of
from ..controller.model.inputs import Fire
from ..controller.model.records import Run
from ..controller.rules.case import Case
from ..controller.rules.runs import firings
from ..controller.rules.runs.firings import BAD_OUTCOMES
from ..controller.store import past_runs
from .control import run_as_operator
from .output import Coloured, complain, json_option, print_json, print_table, say, wants_json
from .showing import row_named, warned_survey

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator

# As timeout(1) and sysexits.h's EX_TEMPFAIL have them.
EXIT_CODES = {"success": 0, "timed_out": 124, "skipped": 75, "paused": 75, "budget_exceeded": 75}
SOURCE_COLOURS = {"listening": "green", "error": "red"}


@click.command(epilog="Example: harnessgen trigger nightly --wait")
@click.argument("name")
@click.option(
    "--wait", is_flag=True, help="Exit with the run's code: 124 on a timeout, 75 if a hold or a cap ended it."
)
@click.option("--over-budget", is_flag=True, help="Let this run pass the day's budgets and the pace.")
@click.option("--event", type=click.Path(path_type=Path), metavar="FILE", help="Give the run this saved event.")
@json_option
def trigger(name: str, wait: bool, over_budget: bool, event: Path | None) -> None:
    """Fire a one-shot now, whatever its hours."""

    async def command(operator: "Operator") -> None:
        config = (await operator.facts()).applied.config
        harness = config.harnesses[known(name, config.harnesses)]
        fire = Fire(may_loosen=not machine.inside_a_harness(), over_budget=over_budget)
        if event:
            from ..controller.services.receiving import replay

            decisions = replay(operator.ticker.paths, config, harness, event, fire)
        else:
            decisions = await operator.change([name], fire)
        if not decisions:
            raise Refusal(operator.problems.get(name, f"{name} has left the config"))
        before = (decisions[0].run_id or 1) - 1
        await operator.wait_until_settled([name])
        if wait and await operator.wait_for_run(name, before) is None:
            raise Refusal(f"{name} was stopped before it ran")
        case = (await operator.ticker.tick()).plan.decisions[name].case
        run = next((each for each in case.record.runs.all if each.id == before + 1), None)
        _tell(case, run or Run(id=before + 1, source="manual", fired_at=case.now, started_at=case.now), wait)

    run_as_operator(command)


def _tell(case: Case, run: Run, waited: bool) -> None:
    detail = _detail(run)
    line = f"Run {run.id} of {case.name}: {_outcome(run).replace('_', ' ')}{(f' ({detail})' if detail else '')}."
    code = EXIT_CODES.get(run.outcome, run.exit_code or 1) if waited else int(run.outcome == "skipped")
    if wants_json():
        print_json(_as_json(case, run))
    else:
        (complain if code else say)(line)
    raise click.exceptions.Exit(code)


@click.command(epilog="Example: harnessgen runs nightly")
@click.argument("name")
@json_option
def runs(name: str) -> None:
    """Show a one-shot's runs, oldest first."""
    case = row_named(name).decision.case
    found = past_runs.with_all(Paths.from_environment(), case.harness, case.record).runs.all
    if wants_json():
        print_json([_as_json(case, run) for run in found])
    elif not found:
        say(f"{name} has no runs on record.")
    else:
        print_table(
            [["RUN", "FIRED", "BY", "OUTCOME", "TOOK", "EXIT", "DETAIL"], *(_cells(case, run) for run in found)]
        )


@click.command(epilog="Example: harnessgen triggers --json")
@json_option
def triggers() -> None:
    """List webhooks and watched paths, and whether each is listening."""
    from ..controller.views.sources import sources

    facts = warned_survey().facts
    found = sources(Paths.from_environment(), facts)
    if wants_json():
        times = [each.last_event_at and rfc3339(each.last_event_at, facts.zone) for each in found]
        print_json([each._asdict() | {"last_event_at": at} for each, at in zip(found, times, strict=True)])
    elif not found:
        say("The config has no webhook, and no harness watches a path.")
    else:
        rows: list[list[str | Coloured]] = [["SOURCE", "STATE", "FIRES", "LAST EVENT", "IGNORED", "AT", "DETAIL"]]
        for each in found:
            last = spoken(each.last_event_at.replace(second=0), facts.zone) if each.last_event_at else "-"
            state = Coloured(each.state, SOURCE_COLOURS.get(each.state))
            fires, ignored = ", ".join(each.harnesses) or "-", str(each.ignored or "-")
            rows.append([each.source, state, fires, last, ignored, each.address or "-", each.detail])
        print_table(rows)


def _outcome(run: Run) -> str:
    return run.outcome if run.ended_at else "running" if run.started_at else "queued"


def _detail(run: Run) -> str:
    more = f"and {run.coalesced:,} like it" if run.coalesced else ""
    return "; ".join(filter(None, [run.detail, more, firings.describe_denials(run.denials) if run.denials else ""]))


def _cells(case: Case, run: Run) -> list[str | Coloured]:
    took = (
        f"{((run.ended_at or case.now) - (run.retrying_since or run.started_at)).total_seconds():.0f} s"
        if run.started_at
        else "-"
    )
    outcome = Coloured(_outcome(run), "red" if run.outcome in BAD_OUTCOMES else None)
    code = "-" if run.exit_code is None else str(run.exit_code)
    return [str(run.id), case.say(run.fired_at.replace(microsecond=0)), run.source, outcome, took, code, _detail(run)]


def _as_json(case: Case, run: Run) -> dict[str, object]:
    zone = zone_of(case.harness, case.facts.zone)
    fields = {
        key: rfc3339(value, zone) if isinstance(value, datetime) else value
        for key, value in vars(run).items()
        if key not in ("retrying_since", "ticket", "event_under", "first")
    }
    return {"harness": case.name, **fields, "outcome": _outcome(run)}
