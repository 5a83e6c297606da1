"""The review screen's scrolling page, and its questions. Escape always leaves one with nothing done."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.geometry import Size
from textual.message import Message
from textual.screen import ModalScreen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import Static, TextArea

from ..controller.base.text import one_line
from ..controller.views.digest import counted
from ..controller.views.reviewing import Reviewed
from . import review_drawing as drawing
from .review_drawing import Line
from .top.dialogs import Editor


class Pager(ScrollView, can_focus=False):
    """Lines that are folded to its width. Only those in view are drawn, as a diff may be long."""

    DEFAULT_CSS = """
    Pager {
        height: 1fr; padding-left: 1; background: $background; overflow: hidden scroll; scrollbar-size-vertical: 1;
        border-top: solid $foreground 30%; border-title-align: right; border-title-color: $text-muted;
    }
    """

    class Resized(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self._page: Sequence[Line] = ()
        self._folded: list[Line] = []
        self._folded_to = 0

    def show(self, page: Sequence[Line]) -> None:
        self._page, self._folded_to = page, self.scrollable_content_region.width
        self._folded = drawing.folded(page, self._folded_to) if self._folded_to else []
        self.virtual_size = Size(self._folded_to, len(self._folded))
        self._tell_position()
        self.refresh()

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._folded_to:
            self.show(self._page)
        self._tell_position()
        self.post_message(self.Resized())

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._tell_position()

    def _tell_position(self) -> None:
        below = len(self._folded) - self.scroll_offset.y - self.size.height
        self.border_title = f"{counted(below, 'more line')} below" if below > 0 else ""

    def scroll_to_next(self, style: str) -> None:
        later = range(self.scroll_offset.y + 1, len(self._folded))
        starts = (y for y in later if self._folded[y].style == style != self._folded[y - 1].style)
        self.scroll_to(y=next(starts, self.scroll_offset.y), animate=False, immediate=True)

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        text, style, _ = self._folded[y] if y < len(self._folded) else Line("")
        strip = Strip([Segment(text, self.rich_style + Style.parse(style or "none"))])
        return strip.crop_extend(0, self.size.width, self.rich_style)


class Question(ModalScreen[bool]):
    DEFAULT_CSS = """
    Question { align: center middle; }
    Question > Vertical { width: 76; max-width: 100%; height: auto; border: round $primary; padding: 0 1; }
    Question VerticalScroll { height: auto; max-height: 60vh; }
    Question .keys { color: $text-muted; }
    Question TextArea, Question TextArea:focus { height: 8; max-height: 40vh; border: round $primary; }
    """
    BINDINGS = [Binding("escape", "dismiss(False)")]
    AUTO_FOCUS = "VerticalScroll"

    def __init__(self, lines: Sequence[str], keys: str, *more: TextArea) -> None:
        super().__init__()
        self._lines, self._keys, self._more = lines, keys, more

    def compose(self) -> ComposeResult:
        with Vertical():
            yield VerticalScroll(Static(Text("\n".join(map(one_line, self._lines)))))
            yield from self._more
            yield Static(Text(self._keys), classes="keys")


class Refused(Question):
    DEFAULT_CSS = "Refused > Vertical { border: round $error; }"
    BINDINGS = [Binding("enter,q", "dismiss(False)")]

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__([*(line for each in problems for line in each.split("\n")), ""], "↑↓ scroll   Esc closes")


class AcceptAll(Question):
    BINDINGS = [Binding("y", "dismiss(True)"), Binding("n,q", "dismiss(False)")]

    def __init__(self, done: Sequence[Reviewed]) -> None:
        flagged = sum(bool(each.task.flags) for each in done)
        question = f"Accept {counted(len(done), 'task')}" + (f", {flagged} with flags?" if flagged else "?")
        listed = (f"  {each.task.id} {each.title} ({', '.join([each.task.state, *each.task.flags])})" for each in done)
        super().__init__([question, *listed, ""], "y accepts   Esc cancels")


class Note(Question):
    AUTO_FOCUS = "TextArea"

    def __init__(self, entry: Reviewed, draft: str) -> None:
        self._area = Editor(draft)
        lines = [f"Retry task {entry.task.id}: {entry.title}", "A note for the agent, if you like:"]
        super().__init__(lines, "Enter queues it   ^j new line   Esc cancels", self._area)

    @property
    def text(self) -> str:
        return self._area.text.strip()

    def on_editor_submitted(self) -> None:
        if self.is_active:
            self.dismiss(True)
