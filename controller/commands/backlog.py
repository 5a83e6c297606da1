"""`send --each`: what the author of a Markdown backlog meant as open work, and what that leaves out."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..base.errors import Refusal
from ..store.task_files import MOST_QUEUED
from . import backlog_words as words
from .backlog_words import Section
from .markdown_blocks import LABEL, Block, blocks_of

MOST_LINES = 20_000  # parsing takes about 2 KiB for each
MOST_CONTEXT = 8000  # characters of the opening text, and of the text under each heading
_LABEL = re.compile(r"[^\n]{1,80}:[*_]{0,2}|(\*\*|__)[^\n*]{1,80}\1")
_SHORT_COMMENT = re.compile(r" *<!--[^\n\[>]*--> *")  # an anchor or a hint, and too many to name
_NEITHER = "neither a task nor context"


class Item(NamedTuple):
    line: int
    text: str
    context: str
    checksum: str  # of its words and its headings, which stay the same while the rest of the file changes

    def as_task(self, file: str) -> str:
        told = f"Your task is the item above, from {file or 'a backlog file'}. Do not tick it or edit that file."
        return f"{self.text}\n\n---\n{told}" + (f" It has this context:\n\n{self.context}" if self.context else "")


class LeftOut(NamedTuple):
    first: int  # lines, counted from 1
    last: int
    why: str
    text: str


class Backlog(NamedTuple):
    items: list[Item]
    ticked: int
    left_out: list[LeftOut]


def read(markdown: str, name: str) -> Backlog:
    if markdown.count("\n") > MOST_LINES:
        raise Refusal(f"{name} has over {MOST_LINES:,} lines", hint="check that it is the file you meant, or split it")
    blocks = blocks_of(markdown)
    reading = _Reading(blocks, criteria_are_work=False)
    if not reading.found and not reading.ticked:
        reading = _Reading(blocks, criteria_are_work=True)
    if len(reading.found) > MOST_QUEUED:
        problem = f"{name} has {len(reading.found):,} open items, and a queue holds {MOST_QUEUED:,}"
        raise Refusal(problem, hint="send it in parts")
    return reading.backlog(markdown.split("\n"))


class _Part:
    """A heading and what is under it, or the whole file."""

    def __init__(self, heading: Block | None = None, above: Sequence["_Part"] = ()) -> None:
        self.heading, self.path = heading, [*above, self]
        self.kind = words.section_under(heading.text) if heading else Section.WORK
        self.text = list[Block]()  # that speaks of all its items
        self.has_items = False  # open or not, at any depth

    def within(self, *kinds: Section) -> str:
        """The heading of that kind that it is under, if any."""
        return next((each.heading.text for each in self.path if each.heading and each.kind in kinds), "")


class _Found(NamedTuple):
    block: Block
    part: _Part
    parents: tuple[str, ...]  # the items that it is nested in
    following: list[Block]


class _Reading:
    def __init__(self, blocks: Sequence[Block], *, criteria_are_work: bool) -> None:
        self.found, self.ticked, self._left_out = list[_Found](), 0, list[tuple[Block, str]]()
        self._parts, self._criteria_are_work = [_Part()], criteria_are_work
        self._lists_with_boxes = {block.list for block in blocks if block.kind == "item" and _holds_a_box(block)}
        self._has_boxes = any(map(_holds_a_box, blocks))
        self._titles = [block for block in blocks if block.level == 1]
        self._owner: _Found | None = None  # of what follows
        for block, after in zip(blocks, [*blocks[1:], None], strict=False):
            self._take(block._replace(kind="heading", level=LABEL) if self._is_label(block, after) else block)

    def _is_label(self, block: Block, after: Block | None) -> bool:
        """Whether it is a line such as "Done:", above a list that is not just the detail of the item before."""
        if block.kind != "text" or after is None or after.kind != "item" or not _LABEL.fullmatch(block.text.strip()):
            return False
        return not (self._has_boxes and after.list not in self._lists_with_boxes)

    def _take(self, block: Block) -> None:
        part, owner = self._parts[-1], self._owner
        if block.kind == "hidden":
            if not _SHORT_COMMENT.fullmatch(block.text):
                self._left_out.append((block, "hidden"))
        elif owner and owner.block.kind == "heading" and not 0 < block.level <= owner.block.level:
            owner.following.extend([block] if block.kind != "rule" else [])
        elif block.kind == "heading":
            self._owner = None
            above = [each for each in part.path if not each.heading or each.heading.level < block.level]
            if words.has_open_box(block.text):
                self._parts.append(_Part(block._replace(text=""), above))
                self._take_item(block, ())
            else:
                self._parts.append(_Part(block, above))
            if [block] == self._titles and self._parts[-1].kind is Section.NOTES:  # a backlog called "Project notes"
                self._parts[-1].kind = Section.WORK
        elif block.kind == "rule":
            self._owner = None
        elif block.kind == "item" and self._may_be_work(block):
            self._owner = None
            self._take_item(block, ())
        elif block.kind == "item" and not self._has_boxes and words.REMARK.match(block.text):
            part.text.append(block)
        elif owner and (block.kind == "text" or block.list not in self._lists_with_boxes):
            owner.following.append(block)
        elif part.has_items:
            self._left_out.append((block, "no box" if block.kind == "item" else _NEITHER))
        else:
            part.text.append(block)

    def _may_be_work(self, block: Block) -> bool:
        part = self._parts[-1]
        if part.within(Section.CRITERIA) and not (self._criteria_are_work and self._has_boxes):
            return False
        if self._has_boxes:
            return _holds_a_box(block)
        is_note = part.within(Section.NOTES) and not (part.heading and words.STILL_TO_DO.search(part.heading.text))
        return not is_note and not words.REMARK.match(block.text)

    def _take_item(self, block: Block, parents: tuple[str, ...]) -> None:
        part, text = self._parts[-1], words.without_open_box(block.text)
        for each in part.path:
            each.has_items = True
        is_open = words.has_open_box(block.text) or not self._has_boxes
        if words.is_ticked(block.text):
            self.ticked += 1
        elif heading := part.within(Section.CLOSED):
            self._left_out.append((block, f"under {heading}"))
            return
        elif why := words.why_it_is_closed(block.text) or ("closed" if block.items and words.is_given_up(text) else ""):
            self._left_out.append((block, why))
            if words.is_given_up(block.text):
                return
        elif is_open and words.PLACEHOLDER.fullmatch(text[:100]):
            self._left_out.append((block, "empty"))
            return
        elif is_open:
            self.found.append(_Found(block, part, parents, []))
            self._owner = None if parents else self.found[-1]
            return
        for nested in filter(_holds_a_box, block.items):
            self._take_item(nested, (*parents, _without_boxes(block)))

    def _opening(self) -> set[_Part]:
        """The sections above the first task that hold only text, and the title, although others may follow that."""
        parts, room = {part for part in self._parts[1:2] if part.heading and part.heading.level == 1}, MOST_CONTEXT
        for part in self._parts if self.found else ():
            if part.heading is None or part.has_items or part.within(Section.CLOSED):
                continue
            room -= sum(len(block.text) + 1 for block in (part.heading, *part.text))
            if room < 0 or part.heading.start > self.found[0].block.start:
                break
            parts.add(part)
        return {part for part in parts if not part.within(Section.CLOSED)}

    def backlog(self, lines: Sequence[str]) -> Backlog:
        items, used, seen, opening = [], set(), set[str](), self._opening()
        for found in self.found:
            parts = sorted({*opening, *found.part.path}, key=lambda part: part.heading.start if part.heading else -1)
            used.update(parts)
            following = "\n\n".join(_written(found.following))
            text = f"{words.without_open_box(found.block.text)}\n\n{following}".strip()
            brief, whole = _checksum(found, found.block.text), _checksum(found, f"{found.block.text} {following} .")
            if whole in seen:
                self._left_out.append((found.block, "the same as an earlier item"))
                continue
            items.append(Item(found.block.start + 1, text, _context(parts, found), whole if brief in seen else brief))
            seen |= {brief, whole}
        self._name_the_rest(used)
        return Backlog(items, self.ticked, list(self._spans(lines)))

    def _name_the_rest(self, used: set[_Part]) -> None:
        for part in self._parts:
            heading = [part.heading] if part.heading and part.heading.text and not part.has_items else []
            if part not in used:
                self._left_out += [(block, _NEITHER) for block in (*heading, *part.text)]
            else:
                self._left_out += [(block, "too much context") for block in part.text[len(_fitting(part.text)) :]]

    def _spans(self, lines: Sequence[str]) -> Iterator[LeftOut]:
        """Neighbours that are left out for one reason are named together, up to the next heading."""
        span = None
        for block, why in sorted(self._left_out, key=lambda each: each[0].start):
            if (
                span
                and span.why == why
                and block.kind != "heading"
                and not "".join(lines[span.last : block.start]).strip()
            ):
                span = span._replace(last=max(span.last, block.end))
            else:
                yield from [span] if span else []
                span = LeftOut(block.start + 1, block.end, why, block.text)
        yield from [span] if span else []


def _holds_a_box(block: Block) -> bool:
    if block.kind == "text":
        return bool(words.BOX_IN_A_TABLE.search(block.text))
    return words.has_box(block.text) or any(map(_holds_a_box, block.items))


def _without_boxes(parent: Block) -> str:
    """Its own words, without the nested items that are tasks of their own."""
    theirs = {line for each in filter(_holds_a_box, parent.items) for line in range(each.start, each.end)}
    own = (line for number, line in enumerate(parent.text.split("\n"), parent.start) if number not in theirs)
    return "\n".join(own).strip()[:MOST_CONTEXT]


def _fitting(blocks: Sequence[Block]) -> list[Block]:
    fitting, room = [], MOST_CONTEXT
    for block in blocks:
        if (room := room - len(block.text)) < 0:
            break
        fitting.append(block)
    return fitting


def _written(blocks: Sequence[Block]) -> list[str]:
    """As paragraphs of Markdown."""
    paragraphs, last = list[str](), None
    for block in blocks:
        text = block.text
        if block.kind == "heading" and block.level != LABEL:
            text = f"{'#' * block.level} {text}"
        elif block.kind == "item":
            text = "- " + text.replace("\n", "\n  ")
        if last and last.kind == block.kind == "item":
            paragraphs[-1] += f"\n{text}"
        else:
            paragraphs.append(text)
        last = block
    return paragraphs


def _context(parts: Sequence[_Part], found: _Found) -> str:
    blocks = []
    for part in parts:
        is_named = part in found.part.path or not part.has_items
        blocks += [*([part.heading] if part.heading and part.heading.text and is_named else []), *_fitting(part.text)]
    return "\n\n".join([*_written(blocks), *(f"It is a part of: {parent}" for parent in found.parents)])


def _checksum(found: _Found, text: str) -> str:
    """Ticks, line breaks and a heading's "(3 left)" make no other item of it."""
    headings = (re.sub(r"\(\d[^()]*\)", "", part.heading.text) for part in found.part.path if part.heading)
    parts = (*headings, *map(words.first_line, found.parents), text)
    spelled = "\n".join(" ".join(re.sub(r"\[[ xX]\]", "", part).split()) for part in parts)
    return hashlib.sha256(unicodedata.normalize("NFC", spelled).encode(errors="replace")).hexdigest()[:16]
