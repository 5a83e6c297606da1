"""What must hold of each parser for any input. A target takes the bytes and a scratch folder."""

import io
import json
import re
import shlex
import tomllib
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path, PurePath
from zoneinfo import ZoneInfo

from harnessgen.controller.agents.claude import limits as claude_limits
from harnessgen.controller.agents.claude import transcript
from harnessgen.controller.agents.claude.hooks import passes
from harnessgen.controller.agents.codex import rollout
from harnessgen.controller.agents.codex import usage as codex_usage
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.agents.shared import usage_files
from harnessgen.controller.agents.shared.records import parse
from harnessgen.controller.agents.shared.shell_words import literal_commands
from harnessgen.controller.agents.shared.wind_down import Scope
from harnessgen.controller.base import codec
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.text import plain
from harnessgen.controller.commands import backlog, task_text
from harnessgen.controller.config.durations import LONGEST, format_duration, parse_duration
from harnessgen.controller.config.env_file import read_env_files
from harnessgen.controller.config.hours_grammar import parse_hours
from harnessgen.controller.config.schedule_grammar import check_fires, parse_schedule
from harnessgen.controller.config.template_keys import check_template
from harnessgen.controller.model import envelopes
from harnessgen.controller.model import templates as template
from harnessgen.controller.model.config import Harness, Trigger
from harnessgen.controller.model.days import Day
from harnessgen.controller.model.program_config import Place
from harnessgen.controller.model.readings import WINDOW_NAMES, Usage
from harnessgen.controller.model.webhooks import Webhook

HERE = Path(__file__).parent
SAMPLES = HERE.parent / "agents/samples"
ZONE = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 10, 31, 0, 30, tzinfo=UTC)  # in the hour that Berlin is about to repeat
LONG_AGO, SECOND = datetime(2020, 1, 1, tzinfo=UTC), timedelta(seconds=1)
SESSION = "11111111-1111-4111-8111-111111111111"
SCOPE = Scope(handoff=PurePath("/handoff"), executable="/bin/harnessgen", resolve=PurePath("/src").joinpath)


def text_of(data):
    return data.decode(errors="surrogateescape")  # as a command line's arguments arrive


def written(file, data):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)  # ext4 flushes a file that is overwritten, which is slow
    file.write_bytes(data)
    return file


def understood(read, given):
    """None after a refusal, which must be one printable line."""
    try:
        return read(given)
    except Refusal as refusal:
        assert f"{refusal.problem} {refusal.hint}".isprintable()
        return None


def hours(data, _folder):
    try:
        found = parse_hours(text_of(data))
    except Refusal as refusal:
        assert f"{refusal.problem} {refusal.hint}".isprintable()
        if suggestion := re.fullmatch(r'did you mean "(.*)"\?', refusal.hint):
            parse_hours(suggestion[1])
        return
    assert found.edges and list(found.edges) == sorted(set(found.edges))
    if not found.whole_week:
        change, close = found.next_change(NOW, ZONE), found.last_close(NOW, ZONE)
        assert close <= NOW < change
        assert found.contains(NOW, ZONE) == found.contains(change - SECOND, ZONE) != found.contains(change, ZONE)
        assert found.contains(close - SECOND, ZONE) and not found.contains(close, ZONE)


def durations(data, _folder):
    if found := understood(parse_duration, text_of(data)):
        assert SECOND <= found <= LONGEST
        assert parse_duration(format_duration(found)) == found


def checked_schedule(text):
    check_fires(schedule := parse_schedule(text))
    return schedule


def schedules(data, _folder):
    if found := understood(checked_schedule, text_of(data)):
        first, second = islice(found.after(NOW, UTC, NOW), 2)
        assert NOW < first < second
        assert (found.last(second - SECOND, UTC, NOW), found.last(second, UTC, NOW)) == (first, second)


def env_files(data, folder):
    if found := understood(read_env_files, [written(folder / "env", data)]):
        assert all(name and "=" not in name and "\0" not in name + value for name, value in found.values.items())
        assert all(str(suspect).isprintable() for suspect in found.suspect)
        # There are no escapes, so a value that holds the quote may read otherwise.
        values = {name: value for name, value in found.values.items() if "'" not in value}
        quoted = "".join(f"{name}='{value}'\n" for name, value in values.items())
        assert read_env_files([written(folder / "env", quoted.encode())]).values == values


def turns(data, folder):
    file = written(folder / "session.jsonl", data)
    transcript.holds_conversation(file)
    rollout.read_header(file)
    for reading in (transcript.read_session(file, LONG_AGO), rollout.read_thread(file, LONG_AGO)):
        assert reading.activity in ("idle", "working", "waiting", "unknown")
        assert reading.last_active is None or reading.last_active.year in codec.SANE_YEARS


def usage(data, folder):
    place = Place(workdir=folder, home=folder)
    for name in (
        f".claude/projects/p/{SESSION}.jsonl",
        f".codex/sessions/1/1/1/rollout-1-{SESSION}.jsonl",
        ".claude.json",
    ):
        written(folder / name, data)
    # Agents only append, but here one path has a new content each time.
    usage_files._cached.cache_clear()
    codex_usage._written_origin.cache_clear()
    found = [Usage(readings=claude_limits.status_line_readings(parse(data) or {}, NOW))]
    for agent in (AGENTS["claude-code"], AGENTS["codex"]):
        found += [agent.account_usage(place), agent.session_usage(place, SESSION)]
        found += [Usage(readings=agent.report_in(line, NOW).readings) for line in text_of(data).split("\n")]
        day = Day("", LONG_AGO, datetime.max.replace(tzinfo=UTC))
        by_model, cursor, _ = agent.tokens(place, SESSION, day, "")
        assert by_model == agent.tokens(place, SESSION, day, cursor)[0]
        assert all(min(tokens) >= 0 for tokens in by_model.values())
        dollars, cursor, *_ = agent.cost(place, SESSION, day, "", ())
        assert (dollars or 0) >= 0 and dollars == agent.cost(place, SESSION, day, cursor, ())[0]
    for each in found:
        assert all(
            reading.window in WINDOW_NAMES and 0 <= reading.percent <= usage_files.MOST_PERCENT
            for reading in each.readings
        )
        assert codec.decode(Usage, json.loads(json.dumps(codec.encode(each)))) == each


def narration(data, _folder):
    for line in data.decode(errors="replace").split("\n"):
        for told in (told for agent in AGENTS.values() for told in agent.narrate(line)):
            assert not re.search(rb"[\0-\x08\x0b-\x1f]", plain(told).encode())


def wind_down(data, _folder):
    command = text_of(data)
    for tool in ("Write", "Bash"):
        if not passes(tool, {"command": command, "file_path": command}, SCOPE):
            continue
        if tool == "Write":
            assert re.fullmatch(r"/handoff(/[^./][^/]*)+", str(PurePath(command)))
            continue
        chain = literal_commands(command)
        # shlex reads these otherwise than bash does.
        if not re.search(r"[$`;&|\n]", command):
            lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            assert [list(lexer)] == chain
        for program, *words in chain:
            assert PurePath(program).name in ("git", "harnessgen")
            if program.endswith("git"):
                assert {"status", "add", "commit", "diff", "log"} & set(words[:5])
                assert "commit" in words or not any(word.startswith("--out") for word in words[3:])


def templates(data, _folder):
    text = text_of(data)
    harness = Harness(name="a", prompt_template=text, untrusted_inline=True, triggers=(Trigger("gh"),))
    assert "".join(getattr(part, "written", part) for part in template.split(text)) == text
    for use in template.Use:
        filled = template.fill(text, harness, use, dict.fromkeys(template.PATHS, "\0{{run.id}}"))
        used = [each for each in template.placeholders(text, harness, use) if each.path != template.LITERAL_OPEN]
        assert filled.count("\0") == text.count("\0") + len(used)
        assert use is template.Use.PROMPT or not any(each.path in template.UNTRUSTED for each in used)
        with suppress(Refusal):
            check_template(text, harness, use)
            assert all("{{" not in part for part in template.split(text) if isinstance(part, str))


def events(data, _folder):
    envelope = {"event_id": text_of(data), "webhook": {"event": text_of(data), "body": parse(data)}}
    for way in ("github", "gitlab"):
        webhook = Webhook(verify=way, trusted_actors=("a",))
        for value in envelopes.checked_values(envelope, webhook).values():
            assert shlex.quote(value) == value and value[0] not in "-/"
            assert value.startswith("https://") or ".." not in value.split("/")
        for value in envelopes.untrusted_values(envelope, webhook).values():
            assert b"\0" not in envelopes.fenced(value, source="s", field="f", nonce="n").encode()


def backlogs(data, _folder):
    text = understood(lambda data: task_text.read(io.BytesIO(data), "f"), data)
    if not (found := text and understood(lambda text: backlog.read(text, "f"), text)):
        return
    lines = text.split("\n")
    assert len({item.checksum for item in found.items}) == len(found.items)
    assert all(1 <= each.first <= each.last <= len(lines) for each in found.left_out)
    for item in found.items:
        assert item.text.strip() and not re.match(r"\s*[-+*] \[[xX]\] ", lines[item.line - 1])
    # No open box is lost in silence.
    sent = "".join(item.as_task("f") for item in found.items)
    for number, line in enumerate(lines, 1):
        if box := re.fullmatch(r"[-+*] \[ \] ([a-z]+)", line):
            assert box[1] in sent or any(each.first <= number <= each.last for each in found.left_out)


_ALL = (hours, durations, schedules, env_files, turns, usage, narration, wind_down, templates, events, backlogs)
TARGETS = {target.__name__: target for target in _ALL}
_CAPTURED = {
    "turns": ["claude/transcript-*", "codex/rollout-*"],
    "usage": ["claude/*limit*", "claude/transcript-subagent.jsonl", "codex/rollout-tui-*"],
    "narration": ["claude/stream-*", "codex/exec-*"],
}


def seeds(name):
    written = tomllib.loads((HERE / "corpus.toml").read_text()).get(name, [])
    captured = [file.read_bytes() for pattern in _CAPTURED.get(name, []) for file in sorted(SAMPLES.glob(pattern))]
    return [*(each.encode() for each in written), *captured]
