"""The headings, list items and other blocks of a Markdown file, forgiving what people get wrong as they type one."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

_BULLET = r"(?:[-+*]|\d{1,9}[.)])"
_INDENT_AND_BOX = re.compile(rf"[ \t\xa0]*(?:{_BULLET}[ \t\xa0]*)?(?:\[.\][ \xa0]*)?")
_ODD_BULLET = re.compile(r"^([ \t]*)[•◦▪\u2013—][ \t]+")
_BOX_WITH_NO_BULLET = re.compile(r"^([ \t]*)(?=\[[ xX]?\][ \t]|[☐☑☒⬜])")
_BULLET_WITH_NO_SPACE = re.compile(rf"^([ \t]*{_BULLET})(?=\[[ xX]?\](?![(\[]))")
_MARKER = re.compile(rf"[ \t]*{_BULLET}[ \t]*")
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})([^`~]*)")
_FOLD = re.compile(r"(?i)</?(?:details|summary)\b")
LABEL = 7  # the level of what only serves as a heading


class Block(NamedTuple):
    kind: Literal["heading", "item", "text", "rule", "hidden"]
    start: int  # lines, counted from 0
    end: int
    text: str  # with no marker and no indent
    level: int = 0  # of a heading
    list: int = 0  # of an item: the line on which its list starts
    items: Sequence["Block"] = ()  # nested in it


def blocks_of(markdown: str) -> list[Block]:
    from markdown_it import MarkdownIt

    lines = [_mended(line) for line in markdown.split("\n")]
    front = _front_matter(lines)
    shapes = [""] * front + [_as_heading(line) if _FOLD.match(line) else line for line in lines[front:]]
    for number in _unclosed_fences(shapes):
        shapes[number] = ""
    # Nobody who indents a list, or puts it right below a tag, means it as code or as HTML.
    parser = MarkdownIt(options_update={"maxNesting": 40}).disable(["inline", "code", "reference"])
    tokens = parser.parse("\n".join(re.sub(r"^([ \t]*)<(?!!--)", r"\1.<", line) for line in _pulled_left(shapes)))

    found = [Block("hidden", 0, front, "front matter")] if front else []
    places, lists, quotes = [found], [], 0
    for index, token in enumerate(tokens):
        quotes += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        start, end = token.map or (0, 0)
        while end > start + 1 and not lines[end - 1].strip():
            end -= 1
        if quotes and token.level:
            continue
        if token.type.endswith("list_open"):
            lists.append(start)
        elif token.type.endswith("list_close"):
            lists.pop()
        elif token.type == "list_item_open":
            nested = list[Block]()
            places[-1].append(Block("item", start, end, _unindented(lines[start:end]), list=lists[-1], items=nested))
            places.append(nested)
        elif token.type == "list_item_close":
            places.pop()
        elif token.type == "heading_open" and not token.level:
            level = LABEL if _FOLD.match(lines[start]) else int(token.tag[1])
            words = tokens[index + 1].content
            found.append(Block("heading", start, end, words[1:] if words.startswith(".<") else words, level))
        elif token.map and not token.level:
            text = "\n".join(lines[start:end])
            found.append(
                Block(
                    "rule" if token.type == "hr" else "hidden" if token.type == "html_block" else "text",
                    start,
                    end,
                    text,
                )
            )
    return found


def _mended(line: str) -> str:
    line = re.sub(r"\x1b\[[0-9;]*m", "", line)  # the colours of a program that printed it
    # Pasted from a web page, an item may have no-break spaces for its indent.
    line = _INDENT_AND_BOX.sub(lambda lead: lead[0].replace("\xa0", " "), line, count=1)
    line = _BOX_WITH_NO_BULLET.sub(r"\1- ", _ODD_BULLET.sub(r"\1- ", line))
    return _BULLET_WITH_NO_SPACE.sub(r"\1 ", line)


def _pulled_left(lines: Sequence[str]) -> Iterator[str]:
    """A list that is indented as a whole, without that indent: Markdown would make one item of it."""
    shift, in_list = 0, False
    for line in (line.expandtabs(4) for line in lines):
        if line.strip():
            indent, is_item = len(line) - len(line.lstrip(" ")), bool(re.match(rf" *{_BULLET} ", line))
            shift = indent if is_item and not in_list else min(shift, indent)
            in_list = is_item or (in_list and indent > 0)
        yield line[shift:]


def _as_heading(fold: str) -> str:
    """What <details> folds away is under its summary."""
    return "###### " + re.sub("<[^<>]*>", "", fold)


def _front_matter(lines: Sequence[str]) -> int:
    """How many lines it has. A file may as well begin with a rule, so it has to go on with a key."""
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    mark, rest = lines[first].strip(), lines[first + 1 :]
    key = next((line for line in rest if line.strip() and not line.startswith("#")), "")
    if mark not in ("---", "+++") or not re.match(r"[\w\"'.-]+ ?[:=]", key):
        return 0
    return next((first + number for number, line in enumerate(rest, 2) if line.rstrip() in (mark, "...")), 0)


def _unclosed_fences(lines: Sequence[str]) -> Iterator[int]:
    """Each would make code of the rest of the file, or of all up to the end of the next fence."""
    opened, mark = None, ""
    for number, line in enumerate(lines):
        if not (fence := _FENCE.fullmatch(line)):
            continue
        if opened is not None and fence[1].startswith(mark) and not fence[2].strip():
            opened = None
        elif opened is None or fence[1] == mark:
            yield from () if opened is None else (opened,)
            opened, mark = number, fence[1]
    yield from () if opened is None else (opened,)


def _unindented(lines: Sequence[str]) -> str:
    marker = _MARKER.match(lines[0])
    lead = marker[0] if marker else ""
    indent = re.compile(rf"\t{{1,{lead.rstrip().count(chr(9)) + 1}}}| {{0,{len(lead.expandtabs(4))}}}")
    return "\n".join([lines[0][len(lead) :], *(indent.sub("", line, count=1) for line in lines[1:])]).strip()
