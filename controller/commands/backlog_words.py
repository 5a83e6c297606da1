"""What the words and signs of a backlog say about whether something is still to do."""

import re
from enum import Enum, auto


class Section(Enum):
    WORK = auto()
    CLOSED = auto()  # done, or given up
    NOTES = auto()  # its bullets are no work, but its boxes are
    CRITERIA = auto()  # its boxes are about the work, and no work themselves


_OPEN_BOX = re.compile(r"([*_]{0,2})(?:\[ {0,2}\](?![(\[])|[☐⬜🔲]\ufe0f?)[ \t]*")
_OTHER_BOX = re.compile(r"[*_]{0,2}(?:\[ ?([xX✓✔✅]|[-~/>!?*.BP]) ?\](?![(\[])|([☑☒]))")
_TICK = "[✅✔✓☑]\ufe0f?"
_TICKED = re.compile(
    rf"^[*_]*(?:{_TICK}|(?:DONE|FIXED)\b|\[(?i:done)\])"
    rf"|{_TICK} ?[*_]*(?:$|\(|\d|(?i:done|complete|fixed|resolved|implemented))"
    r"|(?:[(\[](?i:done|completed|fixed)[)\]]|[-\u2013—:] [*_]*(?:DONE|COMPLETED?|FIXED))[*_]*$"
)
_STRUCK = re.compile(r"~~[^~]+(?:~~|$)|<(del|s|strike)>[^<]*")
_CLOSED = re.compile(
    r"(?:(?:recently|already|previously|all|what s|what is|(?:phase|stage|step|sprint|v) ?[\d ]+) )?"
    r"(?:done|completed?|finished|shipped|released|resolved|fixed|closed|implemented|archived?|cancell?ed|dropped"
    r"|rejected|abandoned|obsolete|deferred|postponed|parked|on hold|icebox|changelog|out of scope|non goals"
    r"|not (?:doing|planned)|(?:won ?t|will not) ?(?:do|fix|have|implement))"
    r"(?: (?:tasks|items|work|features|bugs|issues|ideas|phases|so far|recently|today"
    r"|(?:this|last) \w+|(?:in |on )?v?\d.*))?"
)
_NOTES = re.compile(
    r"(?:\w+ ){0,2}(?:notes?|rules|constraints|conventions|guidelines|principles|references|learnings|assumptions)"
    r"|context|background|overview|about|summary|instructions|links|resources|see also|(?:table of )?contents"
    r"|(?:project )?goals?|(?:current )?(?:state|status)|(?:tech|technology) stack|decisions|risks|how to .*"
)
_CRITERIA = re.compile(
    r"(?:acceptance|completion|success|exit)(?: criteria| conditions| metrics)|acceptance|definition of done|done when"
    r"|legend|(?:task )?(?:format|notation|template)"
)
STILL_TO_DO = re.compile(r"(?i)to.?do|tasks|checklist|next|backlog|remaining|plan\b")
REMARK = re.compile(r"(?i)[*_]*(?:acceptance(?: criteria)?|done when|note|goal)[*_]*:")
PLACEHOLDER = re.compile(r"(?i)\W*(?:(?:none|nothing)(?: yet)?|n/a|tbd|empty)?\W*")
BOX_IN_A_TABLE = re.compile(r"\| *\[[ xX]\] *\|")


def first_line(text: str) -> str:
    return text[:1000].partition("\n")[0].strip()


def has_box(text: str) -> bool:
    return bool(_OPEN_BOX.match(text) or _OTHER_BOX.match(text))


def has_open_box(text: str) -> bool:
    return bool(_OPEN_BOX.match(text))


def without_open_box(text: str) -> str:
    box = _OPEN_BOX.match(text)
    return (box[1] + text[box.end() :]).strip() if box else text


def is_ticked(text: str) -> bool:
    box = _OTHER_BOX.match(text)
    return bool(box and (box[1] or box[2]) in "xX✓✔✅☑☒")


def why_it_is_closed(text: str) -> str:
    """Of an item that is not ticked. Empty if nothing says that it is."""
    line = first_line(without_open_box(text))
    if box := _OTHER_BOX.match(line):
        return "" if text != without_open_box(text) else f"marked [{box[1]}]"
    return "struck out" if _is_struck(line) else "marked as done" if _TICKED.search(line) else ""


def is_given_up(text: str) -> bool:
    """Whether the open boxes under it are closed with it."""
    line = first_line(text)
    return line.startswith("[-]") or _is_struck(without_open_box(line)) or bool(_CLOSED.fullmatch(words_of(line)))


def _is_struck(line: str) -> bool:
    struck = list(_STRUCK.finditer(line))
    return bool(struck) and (
        not line[: struck[0].start()].strip("*_") or 2 * sum(len(s[0]) for s in struck) > len(line)
    )


def words_of(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def section_under(heading: str) -> Section:
    line = first_line(heading)
    parts = [words_of(part) for part in re.split(r"[:(),\[\]|]| [-\u2013—]+ ", line)]
    is_decoration = re.match(_TICK, line) and STILL_TO_DO.search(line)
    is_marked = is_ticked(line) or (why_it_is_closed(line) and not is_decoration)
    if is_marked or any(_CLOSED.fullmatch(part) for part in parts):
        return Section.CLOSED
    # In "Phase 2: Release notes" the notes are the work.
    name = parts[0].lstrip("0123456789 ")
    return Section.CRITERIA if _CRITERIA.fullmatch(name) else Section.NOTES if _NOTES.fullmatch(name) else Section.WORK
