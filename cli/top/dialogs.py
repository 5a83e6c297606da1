"""The questions that a key puts to the user. Escape always leaves with nothing done."""

import asyncio
from collections.abc import Callable, Sequence

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.events import Key
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Input, Static, TextArea

from ...controller.base.text import one_line, plain
from ...controller.model.asks import Ask
from ...controller.views.asks import terms
from .source import Result

Words = tuple[str, ...]


class Dialog(ModalScreen[Words | None]):
    """A question whose result is the command to run."""

    DEFAULT_CSS = """
    Dialog { align: center middle; }
    Dialog > Vertical { width: 76; max-width: 100%; height: auto; border: round $primary; padding: 0 1; }
    Dialog VerticalScroll { height: auto; max-height: 12; }
    Dialog Input, Dialog Input:focus { margin-top: 1; border: round $primary; }
    Dialog .keys { color: $text-muted; margin-top: 1; }
    """
    BINDINGS = [
        Binding("escape", "dismiss(None)"),
        Binding("up", "scroll(-1)", priority=True),
        Binding("down", "scroll(1)", priority=True),
        Binding("pageup", "scroll(-10)", priority=True),
        Binding("pagedown", "scroll(10)", priority=True),
    ]
    AUTO_FOCUS = "Input"

    def __init__(self, lines: Sequence[str], keys: str, entry: Input | TextArea | None = None) -> None:
        super().__init__()
        self._lines, self._keys, self._entry = lines, keys, entry

    def compose(self) -> ComposeResult:
        with Vertical():
            with VerticalScroll(can_focus=False):
                yield Static(Text("\n".join(map(one_line, self._lines))))
            if self._entry is not None:
                yield self._entry
            yield Static(Text(f"{self._keys}   Esc cancels"), classes="keys")

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)


class Confirm(Dialog):
    BINDINGS = [Binding("y", "agree"), Binding("enter", "agree_at_enter"), Binding("n,q", "dismiss(None)")]

    def __init__(self, lines: Sequence[str], action: str, words: Words, *, at_enter: bool = False) -> None:
        super().__init__(lines, f"y {action}")
        self._words, self._at_enter = words, at_enter

    def action_agree_at_enter(self) -> None:
        if self._at_enter:
            self.action_agree()

    def action_agree(self) -> None:
        self.dismiss(self._words)


class Lease(Dialog):
    def __init__(self, name: str) -> None:
        question = f"Run {name} outside its hours for how long? For example 90m, 2h or 1d."
        super().__init__([question], "Enter starts it", Input("1h"))
        self._harness = name

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(("start", f"--for={event.value.strip()}", "--", self._harness))


class Deny(Dialog):
    def __init__(self, name: str, request: str) -> None:
        entry = Input(placeholder="a reason for the agent, if you like")
        super().__init__([f"Deny {name} this?", f"  {request}"], "Enter denies it", entry)
        self._harness = name

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(("deny", "--", self._harness, *filter(None, [event.value.strip()])))


class Editor(TextArea):
    """Enter submits, and Ctrl-j starts a new line. An Input would keep only the first line of a paste."""

    class Submitted(Message):
        pass

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def on_key(self, event: Key) -> None:
        # A binding would overtake the letters that arrive along with its key, as they do over a slow link.
        if event.key in ("enter", "ctrl+j"):
            event.prevent_default().stop()
            self.post_message(self.Submitted()) if event.key == "enter" else self.insert("\n")


class Send(Dialog):
    """An editor for a task, which `send` reads on stdin."""

    DEFAULT_CSS = "Send TextArea, Send TextArea:focus { height: 8; margin-top: 1; border: round $primary; }"
    AUTO_FOCUS = "TextArea"

    def __init__(self, name: str, draft: str) -> None:
        self._area, self._harness = Editor(draft), name
        super().__init__([f"A task for {name}:"], "Enter sends it   ^j new line", self._area)

    @property
    def text(self) -> str:
        return self._area.text

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scroll"  # the arrows are the editor's

    def on_editor_submitted(self) -> None:
        if self.text.strip() and self.is_active:
            self.dismiss(("send", "--", self._harness, "-"))


class Logs(ModalScreen[None]):
    DEFAULT_CSS = """
    Logs { background: $background; }
    Logs Static { padding: 0 1; }
    Logs .keys { color: $text-muted; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    BINDINGS = [Binding("escape,q,o", "dismiss"), Binding("c", "switch"), Binding("r", "read")]
    AUTO_FOCUS = "VerticalScroll"

    def __init__(self, name: str, run: Callable[..., Result]) -> None:
        super().__init__()
        self._harness, self._run, self._conversation = name, run, False
        self._body, self._keys = Static("Reading…"), Static(classes="keys")

    def compose(self) -> ComposeResult:
        yield VerticalScroll(self._body)
        yield self._keys

    def on_mount(self) -> None:
        self.action_read()

    def action_switch(self) -> None:
        self._conversation = not self._conversation
        self.action_read()

    def action_read(self) -> None:
        other = "journal" if self._conversation else "conversation"
        self._keys.update(Text(one_line(f"↑↓ scroll   c {other}   r reads again   Esc closes   ({self._harness})")))
        self._read("logs", *(["--conversation"] if self._conversation else []), "--", self._harness)

    @work(exclusive=True)
    async def _read(self, *words: str) -> None:
        result = await asyncio.to_thread(self._run, *words)
        self._body.update(Text(plain(result.output) or "There is nothing yet."))
        self.query_one(VerticalScroll).scroll_end(animate=False)


class Answer(Dialog):
    BINDINGS = [Binding("ctrl+d", "take_default", priority=True), Binding("ctrl+r", "take_recommendation")]

    def __init__(self, ask: Ask) -> None:
        # Indented, so that no line of the question can pass for a recommendation or a default.
        question = (f"  {line}" for line in ask.question.split("\n"))
        lines = [f"Ask {ask.id}, from {ask.harness}:", *question, *terms(ask)]
        keys = (
            "Enter answers"
            + ("   ^r recommendation" if ask.recommendation else "")
            + ("   ^d default" if ask.default else "")
        )
        super().__init__(lines, keys, Input(placeholder="your answer"))
        self._ask = ask

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip():
            self.dismiss(("answer", "--", self._ask.id, event.value))

    def action_take_default(self) -> None:
        if self._ask.default:
            self.dismiss(("answer", "--default", "--", self._ask.id))

    def action_take_recommendation(self) -> None:
        if self._ask.recommendation:
            self.dismiss(("answer", "--", self._ask.id, self._ask.recommendation))
