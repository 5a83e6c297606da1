"""Commands for an agent's questions."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ..controller.base import machine
from ..controller.base.calls import CALLER_VARIABLE
from ..controller.base.errors import Refusal
from ..controller.base.moments import spoken
from ..controller.base.paths import Paths
from ..controller.model.asks import Ask
from ..controller.rules import asks as rules
from ..controller.store import asking, asks_file
from ..controller.store.zone import local_zone
from ..controller.views.asks import as_json, terms
from .arguments import speaker
from .output import Progress, complain, json_option, print_json, say, wants_json, warn

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator


@click.command(epilog="Example: harnessgen ask 'Which database?' --recommend SQLite --default 'leave it out'")
@click.argument("question")
@click.option("--recommend", default="", metavar="ANSWER", help="What the agent would do.")
@click.option("--default", default="", metavar="ANSWER", help="What is safe if nobody answers.")
@click.option("--blocking", is_flag=True, help="Only the user may answer, and is notified.")
@click.option("--wait", is_flag=True, help="Return only when there is an answer.")
@click.option("--harness", "name", metavar="NAME", help="Who asks, outside a harness.")
@json_option
def ask(question: str, recommend: str, default: str, blocking: bool, wait: bool, name: str | None) -> None:
    """For an agent: ask the user, and print the answer if there is one."""
    paths = Paths.from_environment()
    harness = speaker(paths, name, "ask")
    draft = Ask(
        harness=harness.name,
        question=question,
        asked_at=machine.now(),
        recommendation=recommend,
        default=default,
        blocking=blocking,
    )
    (raised,) = asking.raise_asks(paths, harness, [draft])
    if wait and not raised.ruling:
        progress, awaited = Progress(), [f"an answer to ask {raised.id}"]
        try:
            raised = asking.wait_for_ruling(paths, raised, lambda: progress.show(awaited))
        finally:
            progress.show(())
    raised = asking.for_asker(harness, raised, draft)

    if wants_json():
        print_json(as_json(raised, local_zone(paths)))
    elif raised.ruling:
        for line in raised.ruling.text.split("\n"):
            say(line)
    else:
        complain(f"ask {raised.id} is open, and waits for the user; ask the same again, or add --wait, for the answer")
    if raised.ruling and not raised.delivered:
        with suppress(Refusal):  # at worst the agent is told twice
            asks_file.change(paths, lambda book: rules.deliver(book, [raised.id]))


@click.command(epilog="Example: harnessgen asks --all --json")
@click.option("--all", "everything", is_flag=True, help="The settled ones too.")
@json_option
def asks(everything: bool) -> None:
    """List the questions that wait for you."""
    paths = Paths.from_environment()
    (book, damage), zone = asks_file.read(paths), local_zone(paths)
    if damage or asks_file.damaged_copies(paths):
        warn("the file of asks was damaged, so some may be missing; run `harnessgen doctor`")
    confined = os.environ.get("HARNESSGEN_HARNESS") if CALLER_VARIABLE in os.environ else None
    listed = [each for each in (book.asks if everything else book.open) if confined in (None, each.harness)]
    if wants_json():
        print_json([as_json(each, zone) for each in listed])
        return
    if not listed:
        say("Nothing has been asked." if everything else "No ask is open.")
    for each in listed:
        status = each.status + (", blocking" if each.blocking else "") + (", dialog" if each.dialog else "")
        say(f"{each.id}  {each.harness}  {status}  {spoken(each.asked_at.replace(second=0), zone)}")
        if each.ruling:
            details = [f"answer, by {each.ruling.actor}: {each.ruling.text}"]
        else:
            details = [*terms(each), f"run {rules.how_to_answer(each)}"]
        for line in (f"asks: {each.question}", *details):
            say(f"    {line}")


@click.command(epilog="Example: harnessgen answer 7 'Use Postgres'")
@click.argument("id")
@click.argument("words", nargs=-1, metavar="[TEXT]")
@click.option("--default", "take_default", is_flag=True, help="Take the ask's own default.")
@click.option("--recommendation", "take_recommendation", is_flag=True, help="Take what the agent recommends.")
@json_option
def answer(id: str, words: tuple[str, ...], take_default: bool, take_recommendation: bool) -> None:
    """Settle an ask, and wake the agent with the answer."""
    if bool(words) + take_default + take_recommendation != 1:
        raise click.UsageError("give either the answer, --default or --recommendation")
    paths = Paths.from_environment()
    suggestion = "recommendation" if take_recommendation else "default"
    settled = asking.answer(paths, id, " ".join(words) if words else None, suggestion)
    told = _wake(settled)
    if wants_json():
        print_json(as_json(settled, local_zone(paths)))
    elif settled.ruling:
        say(f"Ask {settled.id} of {settled.harness} is answered: {settled.ruling.text}")
        say(f"It asked: {settled.question}")
        say(told)


def _wake(ask: Ask) -> str:
    """Ticks, so that an idle agent need not wait for the controller, and returns when the agent is told."""
    from ..controller.rules.work import stuck_work
    from .control import run_as_operator

    when = "at its next start or prompt"

    async def tick(operator: "Operator") -> None:
        nonlocal when
        if decision := (await operator.ticker.tick()).plan.decisions.get(ask.harness):
            when = stuck_work.when_it_hears(decision.case, decision.holds, ask.id) or when

    with suppress(Refusal):  # the answer is saved, and the next tick finds it
        run_as_operator(tick)
    return f"The agent is told {when}."
