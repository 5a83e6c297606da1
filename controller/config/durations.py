"""Lengths of time as people write them: 90s, 15m, 1h30m, 1.5h, 2d."""

import re
from datetime import timedelta

from ..base.errors import Refusal
from .quoting import quoted

LONGEST = timedelta(days=366)

_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]{1,15}(?:\.[0-9]{1,15})?|\.[0-9]{1,15}) ?(ms|d|h|m|s) ?"
_EXAMPLES = "write it like 90s, 15m, 1h30m, 1.5h or 2d"


def parse_duration(text: str) -> timedelta:
    """A positive duration, rounded up to a whole second, which is as fine as the controller acts."""
    written = text.strip()
    if re.fullmatch(rf"-(?:{_PART})+|-?0+", written):
        raise Refusal(f"{quoted(text)} is not a positive duration", hint=_EXAMPLES)
    if re.fullmatch(r"[0-9]{1,6}", written):
        raise Refusal(f"{quoted(text)} has no unit", hint=f"write {written}s, {written}m or {written}h")
    if not re.fullmatch(f"(?:{_PART})+", written):
        raise Refusal(f"{quoted(text)} is not a duration", hint=_EXAMPLES)
    seconds = sum(
        float(number) * (0.001 if unit == "ms" else _SECONDS_IN[unit]) for number, unit in re.findall(_PART, written)
    )
    if seconds == 0:
        raise Refusal(f"{quoted(text)} is not a positive duration", hint=_EXAMPLES)
    if seconds > LONGEST.total_seconds():
        raise Refusal(f"{quoted(text)} is too long", hint=f"the most is {format_duration(LONGEST)}")
    # timedelta rounds to microseconds first, so that float noise in 1.1h does not add a second.
    whole, rest = divmod(timedelta(seconds=seconds), timedelta(seconds=1))
    return timedelta(seconds=max(1, whole + bool(rest)))


def format_duration(duration: timedelta) -> str:
    """The shortest exact spelling, less any fraction of a second."""
    total = int(duration.total_seconds())
    seconds, parts = abs(total), []
    for unit, size in _SECONDS_IN.items():
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count}{unit}")
    return ("-" if total < 0 else "") + ("".join(parts) or "0s")
