"""The screen under Textual's pilot, on example harnesses."""

import asyncio
import re
import threading
from contextlib import nullcontext

import pytest
from click.testing import CliRunner
from example_night import HARNESSES, Night, at, evening
from piloting import matched, screen, shown, style_of, until
from textual.events import Paste

from harnessgen.cli import listing
from harnessgen.cli.main import harnessgen
from harnessgen.cli.top import app as top
from harnessgen.cli.top import dialogs
from harnessgen.cli.top.source import Result
from harnessgen.controller.base.errors import NoUserManager
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.config import Profile
from harnessgen.controller.model.tasks import Flag, QueueState

MARKUP = "[/b] [link=x]y [@click=app.quit]z\x1b[2J"


@pytest.fixture(autouse=True)
def quick_and_in_colour(monkeypatch):
    monkeypatch.setattr(top, "LOOK_EVERY", 0.2)
    monkeypatch.delenv("NO_COLOR", raising=False)


def drive(night, steps, size=(80, 24)):
    async def run():
        async with top.Top(night, night.look()).run_test(size=size, notifications=True) as pilot:
            await until(pilot, lambda: pilot.app.focused)
            await steps(pilot)

    asyncio.run(run())


def table(pilot):
    return [re.split(" {2,}", line.strip()) for line in screen(pilot).partition("ACTIVITY")[2].split("\n")[1:6]]


async def press(pilot, *keys):
    """A key is lost if it comes before a dialog's entry has the focus."""
    for key in keys:
        await pilot.press(key)
        await until(pilot, lambda: pilot.app.focused or isinstance(pilot.app.screen, dialogs.Confirm))


def test_everything_fits_80_by_24():
    async def steps(pilot):
        await matched(
            pilot,
            r"backend +running +closes Wed 02:00 UTC +working 4\dm: Bash npm test",
            r"triage +armed +runs Wed 03:00 UTC",
            r"Mo······██ Tu▒·····█▼ We.* Su········",
            r"~/.claude +5-hour █+░+ +41% → 23:00 +3h +weekly █+░+ +63% → Sat 09:00 +3h *\n Runs out Thu 23:23",
            r"~/.codex +5-hour █+ +98%",
            r"\A.*\n.*Needs you: 2.*\n docs: .*Bash: git push origin docs *\n backend, ask 2 \(blocking\): Drop the",
            r"Bash\(npm test\) *\n.*212 passing.*\n.*Usage",
            r"e send +w review +a answer +p allow +d deny +t attach +o logs *\n",
            r"\n v view +s start .* b brake +u resume +q quit",
        )
        await pilot.press("v")
        await matched(pilot, r"1 running Port the importer.*\n +2 queued +Fix the flaky")
        await pilot.press("v")
        await shown(pilot, "Tue 21:37 backend: Ask 2 waits")
        await pilot.press("down")
        await shown(pilot, "Mon-Fri 09:00-17:00")

    drive(evening(), steps)


def test_an_account_that_does_not_fit_is_counted_and_shown_when_its_harness_is_selected():
    night = evening()
    night.apply("docs", lambda case: case.change_usage(account="/third"))
    night.spend("/third", 12, 13, resets=at("23:00"))

    async def steps(pilot):
        await shown(pilot, "and 1 more account")
        assert "~/.codex" not in screen(pilot)
        await pilot.press("down", "down", "down")
        await shown(pilot, "~/.codex")

    drive(night, steps)


def test_the_table_says_what_list_says(monkeypatch):
    night, printed = evening(), []
    monkeypatch.setattr(listing, "wants_json", lambda: False)
    monkeypatch.setattr(listing, "print_table", printed.extend)
    listing.print_lines([row.line() for row in night.look().rows.values()], "")
    listed = [[name, state.text, upcoming, notes] for name, state, upcoming, _, notes in printed[1:]]

    async def steps(pilot):
        await until(pilot, lambda: table(pilot) == listed)

    drive(night, steps, size=(140, 40))


@pytest.mark.parametrize("colour", [True, False], ids=["colour", "NO_COLOR"])
def test_only_a_failure_looks_like_one(colour, monkeypatch):
    if not colour:
        monkeypatch.setenv("NO_COLOR", "1")
    night = evening()
    for _ in range(6):
        night.crash("docs")

    async def steps(pilot):
        await matched(pilot, "1 failed", "triage +armed")
        failed, *calm = (style_of(pilot, state) for state in ("failed", "off-hours", "paused", "armed"))
        assert failed.bold and not any(style.bold for style in calm)
        if colour:
            reds = [style.color.triplet.red > style.color.triplet.green for style in (failed, *calm)]
            assert reds == [True, False, False, False]
        else:
            assert all(style.color is None or style.color.is_default for style in (failed, *calm))
            assert style_of(pilot, "backend").reverse and not style_of(pilot, "reviewer").reverse

    drive(night, steps)


KEYS = [
    ("s", ("start", "--", "backend")),
    ("down l 9 0 m enter", ("start", "--for=90m", "--", "reviewer")),
    ("x n x escape r y", ("restart", "--", "reviewer")),
    ("x y", ("stop", "--", "reviewer")),
    ("a enter q x s enter", ("answer", "--", "2", "qxs")),
    ("a ctrl+r", ("answer", "--", "2", "Drop it")),
    ("tab down enter ctrl+d", ("answer", "--default", "--", "2")),
    ("up p enter escape p y", ("allow", "--", "docs")),
    ("d enter", ("deny", "--", "docs")),
    ("d minus n o enter", ("deny", "--", "docs", "-no")),
    ("tab e enter q ctrl+j x up b escape e enter", ("send", "--", "docs", "-", "qb\nx")),
    ("b enter n b y", ("brake", "on")),
    ("u p escape down u y", ("overnight", "resume", "--", "migration")),
    ("o", ("logs", "--", "migration")),
    ("c", ("logs", "--conversation", "--", "migration")),
]


@pytest.mark.slow
def test_each_key_runs_its_command():
    night = evening()

    async def steps(pilot):
        for keys, command in KEYS:
            await press(pilot, *keys.split())
            await until(pilot, lambda: night.commands)
            assert night.commands == [command]
            night.commands.clear()

    drive(night, steps)


def test_an_answer_is_only_to_the_prompt_that_was_shown():
    night = evening()

    async def steps(pilot):
        await press(pilot, "p")
        await shown(pilot, "backend is not waiting")
        await press(pilot, "down", "down", "p")
        await shown(pilot, "Allow docs this?")
        night.wait_at("docs", "Bash: git push --force")
        await pilot.press("y")
        await shown(pilot, "docs no longer waits")
        assert night.commands == []

    drive(night, steps)


def test_a_task_that_was_refused_is_kept_and_a_paste_keeps_its_lines():
    night = evening()
    night.result = Result(False, "the queue is full")

    async def steps(pilot):
        await press(pilot, "e")
        pilot.app.post_message(Paste("/one\n- two"))
        await shown(pilot, "- two")
        await pilot.press("enter")
        await shown(pilot, "the queue is full")
        await press(pilot, "e", "enter")
        await until(pilot, lambda: len(night.commands) == 2)
        assert set(night.commands) == {("send", "--", "backend", "-", "/one\n- two")}

    drive(night, steps)


def test_foreign_text_is_never_markup():
    night = Night([replace(HARNESSES[0], name=MARKUP)])
    night.ask(MARKUP, f"Q{MARKUP}", blocking=True, default=f"D{MARKUP}")
    night.result = Result(False, f"R{MARKUP}")
    night.task(MARKUP, f"T{MARKUP}")
    night.task(MARKUP, f"F{MARKUP}", "failed")
    literal = MARKUP.replace("\x1b", r"\x1b")

    async def steps(pilot):
        await shown(pilot, f"{literal} is off-hours")
        for start in "QTF":
            await shown(pilot, f"{start}{literal}")
        await press(pilot, "a")
        await shown(pilot, f"default: D{literal}")
        await pilot.press("ctrl+d")
        await shown(pilot, "R[/b] [link=x]y [@click=app.quit]z")
        assert "\x1b" not in screen(pilot)

    drive(night, steps, size=(160, 40))


def test_it_shows_what_awaits_review_or_waits_in_a_shared_queue_and_opens_the_review():
    night = Night()
    config = replace(night.facts.applied.config, profiles={"team": Profile("team", harnesses=("backend",))})
    night.facts = replace(night.facts, applied=replace(night.facts.applied, config=config))
    night.task("backend", "Add a cache", "unchanged", summary="Redis or an LRU?")
    night.task("backend", "Pass the tests", "done", flags=(Flag.CHECK_CHANGED,))
    night.task("backend", "Rename it", "done")
    night.task("", "For anyone", profile="team")
    night.task("backend", "Use the cache", "stranded", detail="it comes after task 1")

    async def steps(pilot):
        pilot.app.suspend = nullcontext  # which a headless terminal cannot
        await matched(
            pilot,
            r"3 to review  1 queued for team",
            r'Needs you: 3.*\n backend: task 1 is unchanged: "Add a cache" \(it said: "Redis or an LRU\?"\)',
            r"backend: task 2 is flagged check-changed.*\n backend: task 5 is blocked: .*after task 1",
            r"4 queued +\(shared by team\) For anyone",
            r"1 unchanged Add a cache *\n +2 done \(check-changed\) Pass the tests *\n +3 done +Rename it",
        )
        await pilot.press("down")
        await until(pilot, lambda: "For anyone" not in screen(pilot))
        await pilot.press("w", "tab", "enter")
        await until(pilot, lambda: night.commands == [("review",), ("review",)])

    drive(night, steps, size=(100, 40))


def test_it_shows_a_queue_that_has_stopped():
    night = Night()
    night.task("migration", "Next")
    queues = {"migration": QueueState(stopped="3 tasks in a row failed")}
    night.facts = replace(night.facts, state=replace(night.facts.state, tasks=tuple(night.tasks), queues=queues))
    night.tick()

    async def steps(pilot):
        await matched(pilot, "migration: its queue has stopped: 3 tasks in a row failed", "needs you: queue-stopped")

    drive(night, steps, size=(120, 30))


def test_a_long_question_scrolls_within_its_dialog():
    night = Night()
    night.ask("backend", "word " * 400, blocking=True, default="the safe way")

    async def steps(pilot):
        await press(pilot, "a")
        await matched(pilot, r"your answer(.*\n)+.*Esc cancels.*\n.*╰")
        await pilot.press("pagedown", "pagedown")
        await shown(pilot, "default: the safe way")

    drive(night, steps)


def test_the_cursor_follows_its_harness_through_a_reload_and_an_empty_config_is_no_trouble():
    night = evening()

    async def steps(pilot):
        await pilot.press("down", "down")
        night.configure(HARNESSES[2:])
        night.tick(at("21:41"))
        await shown(pilot, "Tue 21:41 UTC")
        await shown(pilot, "docs is running")
        night.facts, night.book = Night([]).facts, Night([]).book
        await shown(pilot, "There are no harnesses yet")
        await pilot.press(*"slxrtepdovua")
        await shown(pilot, "No ask is open.")
        assert night.commands == []

    drive(night, steps)


@pytest.mark.parametrize("at_first", [HARNESSES, HARNESSES[:1]], ids=["changed", "added"])
def test_a_longer_cell_is_shown_whole_however_soon_the_screen_is_painted(at_first, monkeypatch):
    night, later, draw = Night(at_first), evening(), top.Top._draw

    def draw_and_paint(app):
        draw(app)
        app._table.render_lines(app.size.region)  # not a query: a last look may draw while the app shuts down

    async def steps(pilot):
        monkeypatch.setattr(top.Top, "_draw", draw_and_paint)
        night.look = later.look
        await shown(pilot, "Tue 21:40")
        await matched(pilot, "docs +running +lease ends Tue 23:05 UTC")
        assert "…" not in str(table(pilot)), screen(pilot)

    drive(night, steps)


def test_a_slow_look_holds_up_no_key_and_a_failed_one_is_said():
    night, looking, release = evening(), threading.Event(), threading.Event()

    def stuck():
        looking.set()
        release.wait(60)
        raise NoUserManager

    async def steps(pilot):
        night.look = stuck
        await until(pilot, looking.is_set)
        await pilot.press("down")
        await shown(pilot, "reviewer is off-hours")
        assert "out of date" not in screen(pilot)
        release.set()
        await shown(pilot, "this is out of date: no systemd user manager")
        del night.look
        await until(pilot, lambda: "out of date" not in screen(pilot))

    drive(night, steps)


def test_it_survives_a_tiny_terminal():
    async def steps(pilot):
        await press(pilot, "down", "a", "escape")
        await pilot.resize_terminal(80, 24)
        await shown(pilot, "reviewer is off-hours")

    drive(evening(), steps, size=(12, 4))


def test_in_a_pipe_it_points_to_list():
    done = CliRunner().invoke(harnessgen, ["top"])
    assert done.exit_code == 1 and "harnessgen list" in done.stderr
