"""Guesses what a refused hours expression meant. A guess is only ever shown, never acted on."""

import re
from functools import cache
from zoneinfo import available_timezones

_ZONE = r"(?i:(?:CRON_)?TZ ?[=:] ?)([^ ;]+)|\b(UTC|[A-Z][A-Za-z]+/[A-Z][\w/+-]{3,})(?![^ ;)])"
_TIME = r"([0-9]{1,2})(?:[:.h]?([0-9]{2}))?(?::00)? ?(?:([ap])\.?m\b\.?)?"
_RANGE = rf"(?<![0-9:.]){_TIME} ?- ?{_TIME}(?![0-9])"
_WORDS = {
    r" (to|through|thru|until) | ?(\.\.|--) ?": "-",
    r"\bweekdays?\b|\bm-f\b": "mon-fri",
    r"\bweekends?\b": "sat,sun",
    r"\bdaily\b|\bevery ?day\b|\bfrom\b|[*()]": "",
    r"\b24[/x]7\b|\ball day\b|\balways\b": "00:00-24:00",
    r"\bnoon\b": "12pm",
    r"\bmidnight\b": "12am",
    r"\band\b|[&/]": ",",
}


def clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def respelled(text: str) -> str | None:
    """The expression in the grammar's own spelling, if its parts can be made out. The caller checks it."""
    prefix = ""
    if zone := re.search(_ZONE, text):
        prefix, text = f"TZ={zone[1] or zone[2]} ", text[: zone.start()] + text[zone.end() :]
    text = text.lower()
    for pattern, replacement in _WORDS.items():
        text = re.sub(pattern, replacement, text)
    windows = [window for part in text.split(";") for window in _windows(part)]
    return prefix + "; ".join(windows) if windows else None


def _windows(text: str) -> list[str]:
    ranges = list(re.finditer(_RANGE, text))
    if not ranges:
        return [f"{_days(text)} 00:00-24:00"] if _days(text) else []
    trailing = _days(text[ranges[-1].end() :])
    windows, days, position = [], trailing, 0
    for match in ranges:
        days = _days(text[position : match.start()]) or days
        windows.append(f"{days} {_times(match)}".strip())
        position = match.end()
    if trailing and days != trailing:
        windows.append(trailing)  # Not a window, so the guess fails its check instead of dropping these words.
    return windows


def _days(text: str) -> str:
    words = re.sub(r" ?- ?", "-", text).replace(",", " ").replace(":", " ").split()
    return ",".join(words).title()


def _times(match: re.Match[str]) -> str:
    start, end = _minute(*match.groups()[:3]), _minute(*match.groups()[3:])
    closing_hour, end_half = match[4], match[6]
    if end_half == "p" and not match[3] and start + 12 * 60 < end and not match[1].startswith("0"):
        start += 12 * 60  # 1-5pm
    if not end_half and not closing_hour.startswith("0") and end < start < min(end + 12 * 60, 13 * 60):
        end += 12 * 60  # 9-5
    return f"{clock(start)}-{clock(end or 24 * 60)}"


def _minute(hour: str, minute: str | None, half: str | None) -> int:
    hours = int(hour) % 12 + 12 * (half == "p") if half and int(hour) <= 12 else int(hour)
    return hours * 60 + int(minute or 0)


def nearest_zone(name: str) -> str | None:
    from difflib import get_close_matches  # Not at the top: every unit hook imports this module.

    zones = _zones_by_spelling()
    matches = get_close_matches(name.lower(), zones, n=1, cutoff=0.85)
    return zones[matches[0]] if matches else None


@cache
def _zones_by_spelling() -> dict[str, str]:
    zones = sorted(available_timezones())
    return {zone.lower().rpartition("/")[2]: zone for zone in zones} | {zone.lower(): zone for zone in zones}
