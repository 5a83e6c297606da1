"""`review` on a terminal: the screen, and its keys."""

import asyncio
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.events import Key
from textual.widgets import Static

from ..controller.base.errors import Refusal
from ..controller.base.paths import Paths
from ..controller.base.text import one_line
from ..controller.model.tasks import Stage
from ..controller.views.digest import awaiting_line, counted
from ..controller.views.reviewing import Overview, Reviewed
from . import review_drawing as drawing
from .output import say
from .review_source import Source
from .review_widgets import AcceptAll, Note, Pager, Refused

# Seconds with no verdict key, before one counts again. It is longer than a held key takes to begin repeating.
PAUSE = 1.0
VERDICT_KEYS = ("a", "x", "r")
KEYS = [("a", "accept"), ("x", "reject"), ("r", "retry"), ("A", "accept all"), ("q", "quit")]
MOVING_KEYS = [("↑↓", "task"), ("Space", "page"), ("d", "diff"), ("b", "back"), ("j k", "line")]


def run(name: str | None) -> None:
    """Shows the tasks of that harness, or of all, and then prints what was done."""
    source = Source(Paths.from_environment(), name)
    # The first look is taken here, so that a refusal is a plain message.
    app = Review(source, source.look())
    with _errors_on_the_terminal():
        app.run()
    for line in (*source.done, *app.overview.notes, awaiting_line(len(app.overview.awaiting))):
        say(line)
    if app.return_code:
        raise SystemExit(app.return_code)


@contextmanager
def _errors_on_the_terminal() -> Iterator[None]:
    """Textual draws on standard error, which `top` reads a refusal from, and a user may have sent to a file."""
    errors = os.dup(2)
    os.dup2(1, 2)
    try:
        yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)


@contextmanager
def _outlasting_the_terminal() -> Iterator[None]:
    """A closed terminal ends us only once the verdict is whole."""
    heard: list[int] = []
    handler = signal.signal(signal.SIGHUP, lambda number, _: heard.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, handler)
        if heard:
            signal.raise_signal(signal.SIGHUP)


class Review(App[None]):
    TITLE = "harnessgen review"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    CSS = """
    Screen { overflow: hidden; }
    #heading, #notes, #tasks, #said, #keys { padding: 0 1; }
    #heading, #tasks, #keys { text-wrap: nowrap; text-overflow: ellipsis; }
    #notes { color: $text-warning; max-height: 2; }
    #said { max-height: 2; text-style: bold; }
    #keys { dock: bottom; background: $panel; }
    """
    BINDINGS = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("space,pagedown", "scroll(0, 1)"),
        Binding("b,pageup", "scroll(0, -1)"),
        Binding("j", "scroll(1, 0)"),
        Binding("k", "scroll(-1, 0)"),
        Binding("home,g", "top"),
        Binding("end,G", "bottom"),
        Binding("d", "diff"),
        Binding("A", "accept_all"),
        Binding("q,ctrl+c", "quit"),
    ]

    def __init__(self, source: Source, first: Overview) -> None:
        super().__init__(ansi_color="NO_COLOR" in os.environ)
        self._source, self.overview, self._index = source, first, 0
        self._shown: Reviewed | None = None  # whose diff is on the screen
        self._chose = asyncio.Event()
        self._is_busy = self._is_leaving = False
        self._not_before = 0.0  # no verdict key counts until then
        self._is_unasked = False  # a verdict, and not the user, has chosen the task
        self._notes: dict[int, str] = {}  # typed for a retry that was not made
        self._pager = Pager()
        self._text = {id: Static(id=id) for id in ("heading", "notes", "tasks", "said", "keys")}

    def compose(self) -> ComposeResult:
        text = self._text
        yield from (text["heading"], text["notes"], text["tasks"], self._pager, text["said"], text["keys"])

    def on_mount(self) -> None:
        self._say("")
        self._choose(0)
        self._keep_reading_diffs()

    def on_pager_resized(self) -> None:
        self._draw()

    @property
    def _chosen(self) -> Reviewed | None:
        return self.overview.awaiting[self._index] if self.overview.awaiting else None

    def _choose(self, index: int) -> None:
        self._index, self._shown = max(0, min(index, len(self.overview.awaiting) - 1)), None
        self._pager.show(drawing.page(self._chosen, None))
        self._pager.scroll_home(animate=False, immediate=True)
        self._chose.set()
        self._draw()

    @work
    async def _keep_reading_diffs(self) -> None:
        """One at a time, so that a held arrow does not start git for each task that it passes."""
        while await self._chose.wait():
            self._chose.clear()
            if entry := self._chosen:
                page = await asyncio.to_thread(lambda each: drawing.page(each, self._source.diff_of(each)), entry)
                if not self._chose.is_set():
                    self._pager.show(page)
                    self._shown = entry
                    self._not_before = time.monotonic() + PAUSE if self._is_unasked else 0.0

    def _draw(self) -> None:
        entries, text, (width, height) = self.overview.awaiting, self._text, self.size
        text["heading"].update(drawing.heading(entries, self._index))
        text["notes"].update(Text("\n".join(map(one_line, self.overview.notes))))
        text["notes"].display = bool(self.overview.notes) and height >= 12
        text["tasks"].update(drawing.table(entries, self._index, width - 2, max(1, height // 4)))
        text["tasks"].display = bool(entries)
        text["keys"].update(drawing.keys([*KEYS, *MOVING_KEYS] if entries else KEYS[-1:], width - 2))

    def _say(self, words: str) -> None:
        self._text["said"].update(Text(one_line(words)))
        self._text["said"].display = bool(words)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return len(self.screen_stack) == 1

    def action_move(self, by: int) -> None:
        if not self._is_busy and 0 <= self._index + by < len(self.overview.awaiting):
            self._is_unasked = False
            self._say("")
            self._choose(self._index + by)

    def action_scroll(self, lines: int, pages: int) -> None:
        by = lines + pages * max(1, self._pager.size.height - 1)
        self._pager.scroll_relative(y=by, animate=False, immediate=True)

    def action_top(self) -> None:
        self._pager.scroll_home(animate=False)

    def action_bottom(self) -> None:
        self._pager.scroll_end(animate=False)

    def action_diff(self) -> None:
        self._pager.scroll_to_next(drawing.FILE)

    def on_key(self, event: Key) -> None:
        """The verdicts are no bindings, as those do not say when the key was typed. It may have waited since."""
        entry = self._chosen
        if event.key not in VERDICT_KEYS or len(self.screen_stack) > 1 or not entry or self._is_busy:
            return
        if self._shown is not entry or event.time < self._not_before:
            self._not_before = max(self._not_before, event.time + PAUSE)
            self._say(f"That key came too soon, and did nothing to task {entry.task.id}. Look, then press it again.")
        elif event.key == "a":
            self._rule(f"Accepting task {entry.task.id}…", partial(self._source.accept, [entry]))
        elif event.key == "x":
            self._rule(f"Rejecting task {entry.task.id}…", partial(self._source.reject, entry))
        else:
            dialog = Note(entry, self._notes.get(entry.task.id, ""))
            self.push_screen(dialog, lambda agreed: self._retry(entry, dialog.text, agreed=bool(agreed)))

    def _retry(self, entry: Reviewed, note: str, *, agreed: bool) -> None:
        self._notes[entry.task.id] = note
        if agreed:
            self._rule(f"Queueing task {entry.task.id} again…", partial(self._source.retry, entry, note))

    def action_accept_all(self) -> None:
        done = [each for each in self.overview.awaiting if each.task.stage is Stage.DONE]

        def answered(agreed: bool | None) -> None:
            if agreed:
                self._rule(f"Accepting {counted(len(done), 'task')}…", partial(self._source.accept, done))

        if done and not self._is_busy:
            self.push_screen(AcceptAll(done), answered)
        elif not self._is_busy:
            self._say("No task that awaits review is done.")

    def _rule(self, doing: str, verdict: Callable[[], list[str]]) -> None:
        self._is_busy = True
        self._say(doing)
        self._carry_out(verdict)

    @work
    async def _carry_out(self, verdict: Callable[[], list[str]]) -> None:
        said, problems, id = [], [], self._chosen and self._chosen.task.id
        try:
            with _outlasting_the_terminal():
                said = await asyncio.to_thread(verdict)
        except (Refusal, OSError) as error:
            problems.append(str(error))
        try:
            self.overview = await asyncio.to_thread(self._source.look)
        except (Refusal, OSError) as error:
            problems.append(f"The list is out of date: {error}")
        ids = [each.task.id for each in self.overview.awaiting]
        self._is_busy, self._is_unasked = False, True
        self._choose(ids.index(id) if id in ids else self._index)
        self._say(" ".join(said))
        if problems:
            self._is_leaving = False
            self.push_screen(Refused(problems))
        elif self._is_leaving:
            self.exit()

    async def action_quit(self) -> None:
        if self._is_busy:
            self._is_leaving = True
            self._say("Leaving as soon as this is done…")
        else:
            self.exit()
