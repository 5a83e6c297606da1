"""harnessgen-report.service: send the report as a notification. No tick may wait for git or a transcript."""

from collections.abc import Iterator
from datetime import tzinfo

from ..base import machine
from ..base.errors import Refusal
from ..base.paths import Paths
from ..facts.gathering import Gatherer
from ..model.notices import Notice
from ..model.records import Need
from ..rules import daily_report
from ..store import reported, spool
from ..store.announcing import announce
from ..store.trouble import report_trouble
from ..views import digest
from ..views.doctor import rehearsed
from ..views.morning import Morning, look_back
from ..views.needs import Needs


def main(paths: Paths) -> int:
    try:
        _send_if_owed(paths)
    except Refusal as refusal:
        report_trouble(paths, "report-failed", f"The daily report could not be made: {refusal}.")
        return 1
    report_trouble(paths, "report-failed", "")
    return 0


def _send_if_owed(paths: Paths) -> None:
    facts, last_sent, now = Gatherer(paths).read_files().facts, reported.last_sent(paths), machine.now()
    due = daily_report.owed(facts, last_sent, now)
    if due is None:
        return
    morning = look_back(paths, daily_report.period_start(due, last_sent), now)
    notice = Notice("report", None, f"{digest.since(morning, facts.zone)}: {_summary(morning.needs)}.", "report_at")
    spool.add(paths, notice, more=list(_lines(morning, facts.zone)))
    announce(paths, notice)
    reported.note_sent(paths, due, now)


def _summary(needs: Needs) -> str:
    counts = {("thing", "need", "you"): len(needs.now), ("task", "await", "review"): needs.awaiting}
    parts = [
        f"{digest.counted(n, noun)} {verb}{'s' * (n == 1)} {what}" for (noun, verb, what), n in counts.items() if n
    ]
    return ", and ".join(parts) or "nothing needs you"


def _lines(morning: Morning, zone: tzinfo) -> Iterator[str]:
    """The report's lines. They leave the machine, so they have nothing that an agent wrote but its open questions."""
    busy = [night for night in morning.nights if not digest.is_quiet(night)]
    needs = morning.needs
    # The details of these quote the agent's call, or its screen.
    plainly: dict[str, str] = {Need.STALLED: "it has stalled", rehearsed.FAILED: "its last rehearsal failed"}
    unquoted = {each: plainly[each.id] for each in needs.now if each.id in plainly} | dict(needs.unquoted)
    now = [each._replace(detail=unquoted.get(each, each.detail)) for each in needs.now]
    yield from digest.needs(needs._replace(now=now)) if now else ()
    yield from [digest.awaiting_line(needs.awaiting)] if needs.awaiting and not now else ()
    yield from digest.accounts(morning, zone)
    for night in busy:
        yield digest.headline(night, morning, digest.name_width(busy))
        yield from (f"  {text}" for text in digest.figures(night, morning, zone))
    yield from digest.shared_queues(morning)
    if quiet := list(filter(digest.is_quiet, morning.nights)):
        yield digest.quiet_line(quiet)
    yield from (f"({gap})" for gap in morning.gaps)
