"""Names, durations and times as users type them."""

import os
from datetime import datetime, time, timedelta, tzinfo
from typing import TYPE_CHECKING

import click

from ..controller.base.errors import NotInstalled, Refusal
from ..controller.base.names import known
from ..controller.config.durations import parse_duration

if TYPE_CHECKING:
    from ..controller.base.paths import Paths
    from ..controller.model.config import Harness
    from ..controller.model.facts import Facts

YEARS = range(1970, 3000)


class Duration(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "duration"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        try:
            return parse_duration(value)
        except Refusal as refusal:
            self.fail(str(refusal), param, ctx)


def parse_time(text: str, zone: tzinfo, now: datetime, *, option: str, lean: int = 0) -> datetime:
    """Reads an RFC 3339 time, in `zone` if it has no offset.

    A time of day alone is today's, or with a `lean` of +1 or -1 the next or the last one.
    """
    typed, text = text, text.strip().upper()
    try:
        if len(text.partition(":")[0]) <= 2 and ":" in text:
            moment = datetime.combine(now.astimezone(zone), time.fromisoformat(text.zfill(5)))
            if ((moment if moment.tzinfo else moment.replace(tzinfo=zone)) - now) * lean < timedelta(0):
                moment += timedelta(days=lean)
        else:
            moment = datetime.fromisoformat(text)
        if moment.year not in YEARS:
            raise ValueError(text)
    except ValueError:
        forms = f"2027-01-04T09:00:00Z, '2027-01-04 09:00' or 09:00, in the years {YEARS[0]} to {YEARS[-1]}"
        raise click.BadParameter(f"{typed[:100]!r} is not a time; write it like {forms}", param_hint=option) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def speaker(paths: "Paths", name: str | None, verb: str) -> "Harness":
    """The harness that this process runs in or, outside any, the one that --harness names."""
    from ..controller.store import last_good

    own = os.environ.get("HARNESSGEN_HARNESS")
    if own and name and name != own:
        raise Refusal(f"the harness {own} may not {verb} in the name of another", hint="leave out --harness")
    if not (name := own or name):
        raise click.UsageError("outside a harness, name one with --harness NAME")
    applied = last_good.read(paths)
    if applied is None:
        raise NotInstalled
    return applied.find(name) or applied.config.harnesses[known(name, applied.config.harnesses)]


def queue_named(facts: "Facts", name: str | None, profile: str | None) -> str:
    """That of the profile, if one is given, and else that of the harness."""
    from ..controller.model.tasks import shared_queue

    if profile is None:
        return known(name or "", facts.applied.config.harnesses)
    return shared_queue(known(profile, facts.applied.config.profiles, "profile"))
