"""The questions that a key puts to the user. Escape always leaves with nothing done."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from ...controller.base.text import one_line
from ...controller.rules.asks import Ask
from ..asks import terms

Words = tuple[str, ...]


class Dialog(ModalScreen[Words | None]):
    """Its result is the command to run."""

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

    def __init__(self, lines: Sequence[str], keys: str, entry: Input | None = None) -> None:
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
    BINDINGS = [Binding("y,enter", "agree"), Binding("n,q", "dismiss(None)")]

    def __init__(self, verb: str, name: str) -> None:
        super().__init__([f"{verb.capitalize()} {name}? A turn in progress is cut short."], f"y {verb}s it")
        self._words = verb, "--", name

    def action_agree(self) -> None:
        self.dismiss(self._words)


class Lease(Dialog):
    def __init__(self, name: str) -> None:
        question = f"Run {name} outside its hours for how long? For example 90m, 2h or 1d."
        super().__init__([question], "Enter starts it", Input("1h"))
        self._harness = name

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(("start", f"--for={event.value.strip()}", "--", self._harness))


class Answer(Dialog):
    BINDINGS = [Binding("ctrl+d", "take_default", priority=True), Binding("ctrl+r", "take_recommendation")]

    def __init__(self, ask: Ask) -> None:
        # Indented, so that no line of the question can pass for a recommendation or a default.
        question = (f"  {line}" for line in ask.question.split("\n"))
        lines = [f"Ask {ask.id}, from {ask.harness}:", *question, *terms(ask)]
        lines += ["While its dialog is up, attach and answer there: this does not close it."] if ask.dialog else []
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
