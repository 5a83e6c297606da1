"""The screen of `review` under Textual's pilot, on real repositories."""

import asyncio
import re
import subprocess
import threading
import time

import pytest
from night_s_work import changed
from piloting import matched, screen, shown, style_of, until
from textual.events import Key, Paste

from harnessgen.cli import review_screen
from harnessgen.cli.review_source import Source
from harnessgen.cli.top.backlog import Backlog
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import replace
from harnessgen.controller.commands import verdicts
from harnessgen.controller.git.program import Git
from harnessgen.controller.model.tasks import Flag, Stage

pytestmark = pytest.mark.slow

MARKUP = "[/b] [link=x]y [@click=app.quit]z"
CHECKED = {"flags": (), "checked_with": "make test", "check_status": 0, "check_output": "212 passing"}


@pytest.fixture(autouse=True)
def quick_and_in_colour(monkeypatch):
    monkeypatch.setattr(Git, "sync", lambda git: None)
    monkeypatch.delenv("NO_COLOR", raising=False)


def drive(night, steps, size=(80, 24), source=None):
    source = source or Source(night.paths, None)

    async def run():
        async with review_screen.Review(source, source.look()).run_test(size=size) as pilot:
            await steps(pilot)

    asyncio.run(run())
    return source.done


async def ready(pilot, id):
    """Until a verdict on that task would count."""
    app = pilot.app
    await until(pilot, lambda: app._shown and app._shown.task.id == id and time.monotonic() > app._not_before)


def type_now(pilot, key):
    pilot.app.post_message(Key(key, None))


@pytest.mark.parametrize("colour", [True, False], ids=["colour", "NO_COLOR"])
def test_all_of_each_task_is_shown_at_80_by_24(night, colour, monkeypatch):
    if not colour:
        monkeypatch.setenv("NO_COLOR", "1")
    night.task({"shared": changed(n3="third")}, summary="It is done.", cost_usd=1.5, **CHECKED)
    night.task({"test.sh": "exit 0\n"}, **CHECKED | {"flags": (Flag.CHECK_CHANGED,)})
    night.task({"half": "1\n"}, stage=Stage.FAILED, detail="it looped", flags=())

    async def steps(pilot):
        await ready(pilot, 1)
        await matched(
            pilot,
            r"> 1 +done +Do thing 1 +\+1 -1 +passed +3m +\$1.50",
            r"2 +done! +Do thing 2 +check-changed +\+1 -0",
            r"With care.*\n Last words.*\n +It is done.*\n Check.*\n +\$ make test.*\n +212 passing",
            r"a accept +x reject +r retry +A accept all +q quit",
        )
        await pilot.press("d")
        await shown(pilot, "+third")
        added, removed = (style_of(pilot, line).color for line in ("+third", "-line 3"))
        assert (added != removed) == colour
        await pilot.press("down")
        await shown(pilot, "check-changed: it edited a file that its check names")
        await pilot.press("down")
        await matched(pilot, r"Task 3: failed.*\n +it looped.*\n.*not landed: on harness-task/3-")

    assert drive(night, steps) == []


def test_keys_rule_and_git_never_runs_on_the_drawing_thread(night, monkeypatch):
    for name in "abcd":
        night.task({name: "1\n"})
    night.task({"half": "1\n"}, stage=Stage.FAILED)
    threads, start = set(), subprocess.Popen.__init__

    def noting(*arguments, **options):
        threads.add(threading.current_thread())
        start(*arguments, **options)

    async def steps(pilot):
        monkeypatch.setattr(subprocess.Popen, "__init__", noting)
        await ready(pilot, 1)
        await pilot.press("a")
        await ready(pilot, 2)
        await pilot.press("x")
        await ready(pilot, 3)
        await pilot.press("A")
        await matched(pilot, r"Accept 2 tasks, 2 with flags\?.*\n.*3 Do thing 3 \(done, unchecked\)")
        await pilot.press("enter", "a", "x", "escape", "A")
        await shown(pilot, "y accepts")
        await pilot.press("y")
        await ready(pilot, 5)
        await pilot.press("x")
        await shown(pilot, "No task awaits review.")
        await pilot.press("a", "x", "r", "A", "down", "d", "space")
        assert threads and threading.current_thread() not in threads

    done = drive(night, steps)
    assert [re.match(r"\w+ tasks? [\d, ]*\d", line)[0] for line in done] == [
        *("Accepted task 1", "Rejected task 2", "Accepted tasks 3, 4", "Rejected task 5")
    ]
    assert night.files() == {"a", "c", "d"} and night.awaiting() == []


@pytest.mark.parametrize("key", "ax")
def test_a_key_that_is_typed_twice_or_held_down_rules_on_one_task(night, key):
    for name in "abc":
        night.task({name: "1\n"})

    async def steps(pilot):
        await ready(pilot, 1)
        type_now(pilot, key), type_now(pilot, key)
        await asyncio.sleep(0.6)  # as a keyboard waits before it repeats
        until_then = None
        while not until_then or time.monotonic() < until_then:
            type_now(pilot, key)
            await asyncio.sleep(0.03)
            if not until_then and "Task 2: done" in screen(pilot):
                until_then = time.monotonic() + 2 * review_screen.PAUSE
        await shown(pilot, "did nothing to task 2")

    assert len(drive(night, steps)) == 1 and night.awaiting() == [2, 3]


@pytest.mark.parametrize(("first", "burst"), [("A", ["y"] * 3), ("A", ["escape"] * 3), ("r", ["escape"] * 3)])
def test_a_question_is_answered_once(night, first, burst):
    night.task({"a": "1\n"})

    async def steps(pilot):
        await ready(pilot, 1)
        await pilot.press(first)
        await shown(pilot, "Esc cancels")
        for key in burst:
            type_now(pilot, key)
        await shown(pilot, "Accepted task 1") if "y" in burst else await pilot.pause()
        await until(pilot, lambda: "Esc c" not in screen(pilot))

    assert len(drive(night, steps)) == ("y" in burst)


def test_no_verdict_counts_before_the_diff_is_shown(night):
    night.task({"a": "1\n"})
    source, release = Source(night.paths, None), threading.Event()
    source.diff_of = lambda shown: release.wait(60) and Source.diff_of(source, shown)

    async def steps(pilot):
        await shown(pilot, "Reading the diff")
        await pilot.press("a")
        await shown(pilot, "did nothing to task 1")
        release.set()

    assert drive(night, steps, source=source) == []


def test_a_refusal_is_shown_in_full_and_changes_nothing(night):
    night.task({"shared": changed(n3="the agent's")})
    night.commit("Mine", {"shared": changed(n3="the owner's")})
    with pytest.raises(Refusal) as refusal:
        verdicts.accept(night.paths, night.facts, [1])
    before = night.everything()

    async def steps(pilot):
        await ready(pilot, 1)
        await pilot.press("a")
        await shown(pilot, "Esc closes")
        assert " ".join(" ".join(re.findall("│(.*)│", screen(pilot))).split()).startswith(str(refusal.value))
        await pilot.press("x", "escape")
        await until(pilot, lambda: "Esc closes" not in screen(pilot))

    assert drive(night, steps) == [] and night.everything() == before


def test_a_verdict_is_only_on_what_was_shown(night):
    task = night.task({"a": "1\n"})

    async def steps(pilot):
        await ready(pilot, 1)
        night.save(replace(task, retries=1))
        await pilot.press("a")
        await shown(pilot, "task 1 has changed since it was shown")

    assert drive(night, steps) == [] and night.files() == set()


def test_a_note_is_kept_if_its_retry_is_cancelled_or_refused(night):
    night.task(stage=Stage.UNCHANGED)

    async def steps(pilot):
        await ready(pilot, 1)
        await pilot.press("r")
        await until(pilot, lambda: pilot.app.focused)
        await pilot.press(*"axq")
        pilot.app.post_message(Paste(" one\ntwo"))
        await shown(pilot, "two")
        await pilot.press("escape", "r")
        await shown(pilot, "axq one")
        await pilot.press("enter")
        await shown(pilot, "Esc closes")  # as there is no host
        await pilot.press("escape")
        await ready(pilot, 1)
        await pilot.press("r")
        await matched(pilot, "axq one.*\n.*two")

    assert drive(night, steps) == [] and night.awaiting() == [1]


def test_a_note_that_arrives_all_at_once_is_whole_and_is_sent_once(night):
    night.task(stage=Stage.UNCHANGED)
    source, notes = Source(night.paths, None), []
    source.retry = lambda shown, note: notes.append(note) or ["Queued."]

    async def steps(pilot):
        await ready(pilot, 1)
        await pilot.press("r")
        await until(pilot, lambda: pilot.app.focused)
        for key in (*"one", "ctrl+j", *"two", "enter", "enter"):
            type_now(pilot, key)
        await shown(pilot, "Queued.")

    drive(night, steps, source=source)
    assert notes == ["one\ntwo"]


def test_foreign_text_stays_text_and_has_no_secret(night):
    words = f"{MARKUP}\x1b[2J made-up-secret"
    fields = {"text": f"T{words}", "summary": f"S{words}", "detail": f"D{words}", "check_output": f"C{words}"}
    night.task({"[b]\x1b[2J": f"F{words}\n\xe9\udcff\rhidden\n"}, **fields)

    async def steps(pilot):
        await ready(pilot, 1)
        for start in "TSDC":
            await shown(pilot, f"{start}{MARKUP} ***")
        await shown(pilot, rf"+F{MARKUP}\x1b[2J ***")
        await shown(pilot, r"\rhidden")
        for key, words in (("A", "y accepts"), ("r", "Retry task 1")):
            await pilot.press(key)
            await shown(pilot, words)
            assert "\x1b" not in screen(pilot) and "made-up-secret" not in screen(pilot)
            await pilot.press("escape")

    drive(night, steps, size=(120, 40))


def test_a_huge_or_binary_diff_can_be_read_to_its_end_and_in_a_tiny_window(night):
    huge = "".join(f"line {number}\n" for number in range(90_000))
    night.task({"a.bin": "\0\1" * 1000, "b": "日本" * 100 + "x" * 300 + "THE END\n", "c": huge, "d": huge})

    async def steps(pilot):
        await ready(pilot, 1)
        await pilot.press("A", "escape", "r", "escape", "space", "home")
        for size in ((1, 1), (80, 24)):
            await pilot.resize_terminal(*size)
        await pilot.press("d")
        await matched(pilot, "Binary files", r"\d,\d+ more lines below")
        await pilot.press("space")
        await shown(pilot, "THE END")
        await pilot.press("end")
        await shown(pilot, "The diff is cut here")

    drive(night, steps, size=(12, 4))


def test_top_runs_git_only_when_a_task_has_ended_or_the_users_branch_has_moved(night, monkeypatch):
    night.task({"a": "1\n"})
    backlog = Backlog(night.paths)

    def awaiting():
        return [each.task.id for each in backlog.awaiting(night.facts)]

    assert awaiting() == awaiting() == [1]
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)
        assert awaiting() == [1]
    night.task({"b": "1\n"})
    assert awaiting() == [1, 2]
    night.git("merge", "-q", night.landing)
    assert awaiting() == []
