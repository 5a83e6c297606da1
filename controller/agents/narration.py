"""The parts of telling a one-shot's JSON output that are the same for every agent."""

from collections.abc import Callable

from harnessgen.controller.agents.records import Record, parse, text

JOURNAL_LINE_BYTES = 48 * 1024
WIDTH = 160
_TELLING_INPUTS = ("command", "file_path", "pattern", "url", "query", "description", "path", "prompt")


def narrate_json(line: str, tell: Callable[[Record], list[str]]) -> list[str]:
    record = parse(line)
    if record and text(record, "type"):
        # JSON can spell a lone surrogate, which no terminal can be sent.
        return [told.encode(errors="replace").decode() for told in tell(record)]
    if record is None and line.startswith('{"'):
        return ["(a record too long for the journal)"]
    return [] if record is None and _continues_a_record(line) else [line]


def short(words: str) -> str:
    squeezed = " ".join(words.split())
    return squeezed if len(squeezed) <= WIDTH else squeezed[: WIDTH - 1] + "…"


def tool_call(name: str, arguments: object) -> str:
    return short(f"> {name} {next(filter(None, (text(arguments, key) for key in _TELLING_INPUTS)), '')}")


def _continues_a_record(line: str) -> bool:
    """A middle piece fills a journal line. The last closes an object that it never opened."""
    if len(line.encode(errors="replace")) >= JOURNAL_LINE_BYTES - 8:  # the cut may split a character
        return True
    ends_compactly = line.endswith("}") and not line.endswith(" }") and ('"' in line or " " not in line)
    return ends_compactly and parse("{" + line.partition("{")[2]) is None
