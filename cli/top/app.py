"""The screen, and its keys."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.coordinate import Coordinate
from textual.message import Message
from textual.widgets import DataTable, Footer, OptionList, Static
from textual.widgets.option_list import Option

from ...controller.base.errors import Refusal
from ...controller.base.text import one_line, plain
from ...controller.rules.asks import Ask
from ...controller.views.rows import Row
from ..showing import sentence
from . import dialogs, drawing
from .source import Result, Snapshot, Source

LOOK_EVERY = 2.0
NARROW = 110  # columns; below this, NEXT leaves out a date that the weekday already gives
SHORT = 32  # lines; below this, the table gets whatever is spare


class Panel(Static):
    """What it shows depends on its size."""

    class Resized(Message):
        pass

    def on_resize(self) -> None:
        self.post_message(self.Resized())


class Top(App[None]):
    TITLE = "harnessgen top"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "#harnesses"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (SHORT, "-tall")]
    CSS = f"""
    #heading, #why, #trouble {{ padding: 0 1; }}
    #heading {{ text-wrap: nowrap; text-overflow: ellipsis; }}
    #trouble {{ color: $text-warning; max-height: 2; }}
    #harnesses {{ height: 1fr; min-height: 2; background: $background; scrollbar-size: 0 1; }}
    .-tall #harnesses {{ height: auto; max-height: 35vh; margin-bottom: 1; }}
    #why {{ height: 2; }}
    #middle {{ height: 9; }}
    #week, #usage, #asks, #journal {{
        border: none; border-top: solid $foreground 30%; border-title-color: $foreground; border-title-style: bold;
        padding: 0 1; background: $background; text-wrap: nowrap; text-overflow: ellipsis;
    }}
    #week {{ width: {drawing.WEEK_WIDTH + 2}; height: 9; }}
    #usage {{ width: 1fr; height: 9; }}
    #asks {{ height: auto; max-height: 3; scrollbar-size: 0 1; }}
    .-tall #asks {{ max-height: 15vh; }}
    #asks:blur > .option-list--option-highlighted {{ background: transparent; color: $foreground; }}
    #harnesses > .datatable--cursor {{ background: $primary 30%; }}
    #harnesses:blur > .datatable--cursor {{ background: $primary 12%; }}
    #harnesses:nocolor > .datatable--cursor, #asks:focus:nocolor > .option-list--option-highlighted {{
        text-style: reverse;
    }}
    #journal {{ height: 3; }}
    .-tall #journal {{ height: 1fr; }}
    """
    BINDINGS = [
        Binding("s", "start", "start"),
        Binding("l", "lease", "lease"),
        Binding("x", "confirm('stop')", "stop"),
        Binding("r", "confirm('restart')", "restart"),
        Binding("t", "attach", "attach"),
        Binding("a", "answer", "answer"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(self, source: Source, first: Snapshot) -> None:
        # Textual would otherwise turn colours into greys, and a failure's red into one too dark to read.
        super().__init__(ansi_color="NO_COLOR" in os.environ)
        self._source, self._snapshot = source, first
        self._stale = ""  # why the last look failed
        self._names: list[str] = []
        self._listed: list[Ask] = []
        self._look_now = asyncio.Event()
        # Kept here, as a query would search whichever dialog is on top.
        self._table: DataTable[Text] = DataTable(
            id="harnesses", cursor_type="row", cursor_foreground_priority="renderable"
        )
        self._asks = OptionList(id="asks")
        self._text = {id: Static(id=id) for id in ("heading", "trouble", "why", "week")}
        self._text |= {id: Panel(id=id) for id in ("usage", "journal")}

    def compose(self) -> ComposeResult:
        text = self._text
        yield from (text["heading"], text["trouble"], self._table, text["why"])
        yield Horizontal(text["week"], text["usage"], id="middle")
        yield from (self._asks, text["journal"], Footer())

    def on_mount(self) -> None:
        self._table.add_columns(*drawing.COLUMNS)
        self._text["usage"].border_title, self._text["journal"].border_title = "Usage", "Journal"
        self._draw()
        self._keep_looking()

    @work
    async def _keep_looking(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._look_now.wait(), LOOK_EVERY)
            self._look_now.clear()
            try:
                self._snapshot, self._stale = await asyncio.to_thread(self._source.look), ""
            except (Refusal, OSError) as error:
                self._stale = f"this is out of date: {error}"
            self._draw()

    def on_panel_resized(self) -> None:
        self._draw()

    def on_data_table_row_highlighted(self) -> None:
        self._draw_selected()

    def _draw(self) -> None:
        snapshot, text = self._snapshot, self._text
        text["heading"].update(drawing.heading(snapshot))
        troubles = [self._stale] if self._stale else [f"{each}; run `harnessgen doctor`" for each in snapshot.troubles]
        text["trouble"].update(Text(one_line(f"Warning: {troubles[0]}") if troubles else ""))
        text["trouble"].display = bool(troubles)
        room = max(1, text["journal"].content_size.height)
        text["journal"].update(drawing.journal(snapshot.lines[-room:], snapshot.zone))
        self._draw_table()
        self._draw_selected()
        self._draw_asks()

    def _draw_table(self) -> None:
        """In place where it can be, so that the cursor and the scrolling stay as the user left them."""
        table, rows = self._table, self._snapshot.rows
        cells = [drawing.cells(row, narrow=self.size.width < NARROW) for row in rows.values()]
        # The table measures its columns only when idle, and would keep the cut-off cells of a paint before that.
        for index, shape in enumerate(table.ordered_columns):
            shape.auto_width = False
            shape.width = max(cell.cell_len for cell in (shape.label, *(row[index] for row in cells)))
        if list(rows) != self._names:
            selected = self._names[table.cursor_row] if self._names else ""
            self._names = list(rows)
            table.clear().add_rows(cells)
            table.move_cursor(row=self._names.index(selected) if selected in rows else 0)
            return
        for index, row in enumerate(cells):
            for column, (old, new) in enumerate(zip(table.get_row_at(index), row, strict=True)):
                if (old.plain, old.style) != (new.plain, new.style):
                    table.update_cell_at(Coordinate(index, column), new, update_width=True)

    def _draw_selected(self) -> None:
        row, text = self._selected, self._text
        text["why"].update(
            Text(one_line(sentence(row)) if row else "There are no harnesses yet. Add one to the config.")
        )
        text["week"].update(drawing.week(row) if row else "")
        text["week"].border_title = drawing.week_title(row) if row else "Week"
        text["usage"].update(drawing.usage(self._snapshot, row, *text["usage"].content_size))

    def _draw_asks(self) -> None:
        asks = self._snapshot.asks
        self._asks.display, self._asks.border_title = bool(asks), f"Open asks: {len(asks)}"
        if asks != self._listed:
            chosen, self._listed = self._chosen_ask, asks
            self._asks.clear_options().add_options(Option(drawing.ask_line(ask)) for ask in asks)
            self._asks.highlighted = asks.index(chosen) if chosen and chosen in asks else 0 if asks else None
            if not asks:
                self._table.focus()

    @property
    def _selected(self) -> Row | None:
        return self._snapshot.rows[self._names[self._table.cursor_row]] if self._names else None

    @property
    def _chosen_ask(self) -> Ask | None:
        return None if self._asks.highlighted is None else self._listed[self._asks.highlighted]

    def _with_selected(self, act: Callable[[str], object]) -> None:
        if self._selected:
            act(self._selected.decision.case.name)

    def action_start(self) -> None:
        self._with_selected(lambda name: self._run(("start", "--", name)))

    def action_lease(self) -> None:
        self._with_selected(lambda name: self.push_screen(dialogs.Lease(name), self._run))

    def action_confirm(self, verb: str) -> None:
        self._with_selected(lambda name: self.push_screen(dialogs.Confirm(verb, name), self._run))

    def action_attach(self) -> None:
        self._with_selected(self._join_terminal)

    def action_answer(self) -> None:
        """From the table, the selected harness's oldest ask comes first."""
        name = self._selected.decision.case.name if self._selected and not self._asks.has_focus else None
        if ask := next((each for each in self._listed if each.harness == name), self._chosen_ask):
            self.push_screen(dialogs.Answer(ask), self._run)
        else:
            self.notify("No ask is open.")

    def on_option_list_option_selected(self) -> None:
        self.action_answer()

    def _join_terminal(self, name: str) -> None:
        with self.suspend():
            result = self._source.run("attach", "--", name, on_terminal=True)
        self._tell(result)

    def _run(self, words: dialogs.Words | None) -> None:
        if words:
            self.run_worker(self._run_and_tell(words))

    async def _run_and_tell(self, words: dialogs.Words) -> None:
        self._look_now.set()
        self._tell(await asyncio.to_thread(self._source.run, *words))

    def _tell(self, result: Result) -> None:
        self._look_now.set()
        if result.output:
            self.clear_notifications()  # at 80x24, three would hide the screen
            self.notify(plain(result.output), severity="information" if result.succeeded else "error", markup=False)
