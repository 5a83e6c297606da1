"""The screen, and its keys."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.coordinate import Coordinate
from textual.message import Message
from textual.widgets import DataTable, OptionList, Static
from textual.widgets.option_list import Option

from ...controller.base.errors import Refusal
from ...controller.base.text import one_line, plain
from ...controller.model.records import Attention
from ...controller.model.records import Need as NeedKind
from ...controller.rules.turns import turns
from ...controller.views.rows import Row
from ..showing import sentence
from . import dialogs, drawing
from .source import Inside, Need, Result, Snapshot, Source, needs_of, queue_of

LOOK_EVERY = 2.0
NARROW = 110  # columns; below this, NEXT leaves out a date that the weekday already gives
SHORT = 32  # lines; below this, the journal has no panel of its own
VIEWS = ("screen", "queue", "journal")


class Panel(Static):
    """A panel that tells when it is resized, as what it shows depends on its size."""

    class Resized(Message):
        pass

    def on_resize(self) -> None:
        self.post_message(self.Resized())


class Top(App[None]):
    TITLE = "harnessgen top"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "#harnesses"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (SHORT, "-tall")]
    CSS = """
    #heading, #why, #trouble, #keys { padding: 0 1; }
    #heading { text-wrap: nowrap; text-overflow: ellipsis; }
    #trouble { color: $text-warning; max-height: 2; }
    #harnesses { height: auto; max-height: 6; background: $background; scrollbar-size: 0 1; }
    .-tall #harnesses { max-height: 30vh; }
    #why { max-height: 2; color: $text-muted; }
    #needs, #inside, #week, #usage, #journal {
        border: none; border-top: solid $foreground 30%; border-title-color: $foreground; border-title-style: bold;
        padding: 0 1; background: $background; text-wrap: nowrap; text-overflow: ellipsis;
    }
    #needs { height: auto; max-height: 3; scrollbar-size: 0 1; border-title-color: $text-warning; }
    .-tall #needs { max-height: 20vh; margin-bottom: 1; }
    #needs:blur > .option-list--option-highlighted { background: transparent; color: $foreground; }
    #harnesses > .datatable--cursor { background: $primary 30%; }
    #harnesses:blur > .datatable--cursor { background: $primary 12%; }
    #harnesses:nocolor > .datatable--cursor, #needs:focus:nocolor > .option-list--option-highlighted {
        text-style: reverse;
    }
    #inside { height: 1fr; }
    #journal { display: none; }
    .-tall #journal { display: block; height: 15vh; }
    #keys { dock: bottom; background: $panel; }
    """
    BINDINGS = [
        Binding("e", "send", "send"),
        Binding("w", "review", "review"),
        Binding("a", "answer", "answer"),
        Binding("p", "allow", "allow"),
        Binding("d", "deny", "deny"),
        Binding("t", "attach", "attach"),
        Binding("o", "logs", "logs"),
        Binding("v", "next_view", "view"),
        Binding("s", "start", "start"),
        Binding("l", "lease", "lease"),
        Binding("x", "confirm('stop')", "stop"),
        Binding("r", "confirm('restart')", "restart"),
        Binding("b", "brake", "brake"),
        Binding("u", "resume", "resume"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(self, source: Source, first: Snapshot) -> None:
        # Textual would otherwise turn colours into greys, and a failure's red into one too dark to read.
        super().__init__(ansi_color="NO_COLOR" in os.environ)
        self._source, self._snapshot = source, first
        self._stale = ""  # why the last look failed
        self._names: list[str] = []
        self._listed: list[Need] = []
        self._inside = Inside()
        self._view: str | None = None  # None: whichever has something to show
        self._drafts: dict[str, str] = {}  # tasks that were typed, and not sent
        self._look_now = asyncio.Event()
        # Kept here, as a query would search whichever dialog is on top.
        self._table: DataTable[Text] = DataTable(
            id="harnesses", cursor_type="row", cursor_foreground_priority="renderable"
        )
        self._needs = OptionList(id="needs")
        self._text = {id: Static(id=id) for id in ("heading", "trouble", "why", "week", "usage", "keys")}
        self._text |= {id: Panel(id=id) for id in ("inside", "journal")}

    def compose(self) -> ComposeResult:
        text = self._text
        yield from (text["heading"], text["trouble"], self._needs, self._table)
        yield from (text[id] for id in ("why", "inside", "usage", "week", "journal", "keys"))

    def on_mount(self) -> None:
        self._table.add_columns(*drawing.COLUMNS)
        self._text["journal"].border_title = "Journal"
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
            await self._look_inside()

    async def _look_inside(self) -> None:
        if row := self._selected:
            with suppress(Refusal, OSError):  # no tmux, which the doctor tells of
                inside = await asyncio.to_thread(self._source.look_inside, row)
                if inside.name == self._selected_name:
                    self._inside = inside
                    self._draw_selected()

    def on_panel_resized(self) -> None:
        self._draw()

    def on_data_table_row_highlighted(self) -> None:
        self._draw_selected()
        self.run_worker(self._look_inside, group="inside", exclusive=True)  # type: ignore[arg-type]

    def on_option_list_option_highlighted(self) -> None:
        self._select_chosen()

    def on_descendant_focus(self) -> None:
        self._select_chosen()

    def _select_chosen(self) -> None:
        """Selects the harness whose need is highlighted, so that a key acts on it."""
        if self.focused is self._needs and (need := self._chosen) and need.harness in self._names:
            self._table.move_cursor(row=self._names.index(need.harness))

    def _draw(self) -> None:
        snapshot, text = self._snapshot, self._text
        text["heading"].update(drawing.heading(snapshot))
        troubles = [self._stale] if self._stale else [f"{each}; run `harnessgen doctor`" for each in snapshot.troubles]
        text["trouble"].update(Text(one_line(f"Warning: {troubles[0]}") if troubles else ""))
        text["trouble"].display = bool(troubles)
        room = max(1, text["journal"].content_size.height)
        text["journal"].update(drawing.journal(snapshot.lines[-room:], snapshot.zone))
        labels = [(each.key, each.description) for each in Binding.make_bindings(self.BINDINGS) if each.show]
        text["keys"].update(drawing.keys(labels, self.size.width - 2))
        self._draw_table()
        self._draw_selected()
        self._draw_needs()

    def _draw_table(self) -> None:
        """Updates the table in place where it can, so that the cursor and the scrolling stay as they were."""
        table, rows = self._table, self._snapshot.rows
        cells = [drawing.cells(row, narrow=self.size.width < NARROW) for row in rows.values()]
        drawing.fit_activity(cells, self.size.width)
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
            Text(one_line(sentence(row)) if row else "There are no harnesses yet. `harnessgen add NAME` adds one.")
        )
        width = self.size.width - 2
        text["week"].update(drawing.week(row, width) if row else "")
        text["week"].border_title = drawing.week_title(row) if row else "Week"
        title, bars = drawing.usage(self._snapshot, row, width, 2 if self.size.height < SHORT else 4)
        text["usage"].update(bars)
        text["usage"].border_title, text["usage"].display = title, bool(bars)
        self._draw_inside()

    def _draw_inside(self) -> None:
        panel, inside, view = self._text["inside"], self._selected_inside, self._shown_view
        room = max(1, panel.content_size.height)
        queue = queue_of(self._snapshot, self._selected_name)
        panel.border_title = drawing.inside_title(len(queue), VIEWS, view)
        if view == "journal":
            own = [line for line in self._snapshot.lines if line.harness in (self._selected_name, None)]
            panel.update(drawing.journal(own[-room:], self._snapshot.zone))
        else:
            panel.update(drawing.screen(inside.screen, room) if view == "screen" else drawing.queue(queue, room))

    def _draw_needs(self) -> None:
        needs = needs_of(self._snapshot)
        self._needs.display, self._needs.border_title = bool(needs), f"Needs you: {len(needs)}"
        if needs != self._listed:
            chosen, self._listed = self._chosen, needs
            if chosen and chosen not in needs:
                self._table.focus()  # or the next key would act on whichever need takes its place
            self._needs.clear_options().add_options(Option(drawing.need_line(need)) for need in needs)
            self._needs.highlighted = needs.index(chosen) if chosen and chosen in needs else 0 if needs else None

    @property
    def _selected_inside(self) -> Inside:
        return self._inside if self._inside.name == self._selected_name else Inside()

    @property
    def _shown_view(self) -> str:
        inside, row = self._selected_inside, self._selected
        live = inside.screen and row and row.case.name in row.case.facts.running
        has_tasks = queue_of(self._snapshot, self._selected_name)
        return self._view or ("screen" if live else "queue" if has_tasks else "journal")

    @property
    def _selected_name(self) -> str:
        return self._names[self._table.cursor_row] if self._names else ""

    @property
    def _selected(self) -> Row | None:
        return self._snapshot.rows.get(self._selected_name)

    @property
    def _chosen(self) -> Need | None:
        return None if self._needs.highlighted is None else self._listed[self._needs.highlighted]

    def _with_selected(self, act: Callable[[str], object]) -> None:
        if self._selected:
            act(self._selected.case.name)

    def action_start(self) -> None:
        self._with_selected(lambda name: self._run(("start", "--", name)))

    def action_lease(self) -> None:
        self._with_selected(lambda name: self.push_screen(dialogs.Lease(name), self._run))

    def action_confirm(self, verb: str) -> None:
        if name := self._selected_name:
            question = f"{verb.capitalize()} {name}? A turn in progress is cut short."
            self.push_screen(dialogs.Confirm([question], f"{verb}s it", (verb, "--", name), at_enter=True), self._run)

    def action_next_view(self) -> None:
        self._view = VIEWS[(VIEWS.index(self._shown_view) + 1) % len(VIEWS)]
        self._draw_inside()

    def action_logs(self) -> None:
        self._with_selected(lambda name: self.push_screen(dialogs.Logs(name, self._source.run)))

    def action_send(self) -> None:
        if name := self._selected_name:
            dialog = dialogs.Send(name, self._drafts.get(name, ""))
            self.push_screen(dialog, lambda words: self._send(name, words, dialog.text))

    def _send(self, name: str, words: dialogs.Words | None, text: str) -> None:
        async def send(words: dialogs.Words) -> None:
            result = await asyncio.to_thread(self._source.run, *words, text=text)
            if not result.succeeded:
                self._drafts.setdefault(name, text)
            self._tell(result)

        self._drafts.pop(name, None)
        if words:
            self.run_worker(send(words))
        else:
            self._drafts[name] = text

    def action_allow(self) -> None:
        def dialog(name: str, request: str) -> dialogs.Dialog:
            return dialogs.Confirm([f"Allow {name} this?", f"  {request}"], "allows it", ("allow", "--", name))

        self._settle_request(dialog)

    def action_deny(self) -> None:
        self._settle_request(dialogs.Deny)

    def _settle_request(self, dialog: Callable[[str, str], dialogs.Dialog]) -> None:
        name = self._selected_name
        shown = _request_of(self._snapshot, name)

        async def settle(words: dialogs.Words) -> None:
            # The dialog may have been up for long, and the answer is only to what it showed.
            now = None
            with suppress(Refusal, OSError):
                now = _request_of(await asyncio.to_thread(self._source.look), name)
            if now and shown and (now.detail, now.since) == (shown.detail, shown.since):
                await self._run_and_tell(words)
            else:
                self._tell(Result(False, f"{name} no longer waits at that prompt, so nothing was done."))

        def answered(words: dialogs.Words | None) -> None:
            if words:
                self.run_worker(settle(words))

        if shown:
            self.push_screen(dialog(name, shown.detail), answered)
        elif name:
            self._tell(Result(True, f"{name} is not waiting at a permission prompt."))

    def action_brake(self) -> None:
        if self._snapshot.braked:
            dialog = dialogs.Confirm(["Release the brake? Cut turns stay cut."], "releases it", ("brake", "off"))
        else:
            dialog = dialogs.Confirm(["Pull the brake? Every harness stops at once."], "pulls it", ("brake", "on"))
        self.push_screen(dialog, self._run)

    def action_resume(self) -> None:
        name, case = self._selected_name, self._selected and self._selected.case
        words: dialogs.Words = ("brake", "off", "--resume")
        if self._snapshot.braked:
            question = "Release the brake, and resume every turn that it cut?"
        elif case and case.record.is_paused:
            question = f"Resume {name} now, with all on its account? The threshold is waived until its window resets."
            words = ("overnight", "resume", "--", name)
        elif case and turns.is_cut_by_the_brake(case):
            question = "Resume every turn that the brake cut?"
        else:
            self._tell(Result(True, f"The brake is off, and {name or 'a harness'} is not paused."))
            return
        self.push_screen(dialogs.Confirm([question], "resumes", words), self._run)

    def action_attach(self) -> None:
        self._with_selected(lambda name: self._hand_over_to("attach", "--", name))

    def action_review(self) -> None:
        self._hand_over_to("review")

    def action_answer(self) -> None:
        """Opens an ask. From the table, the selected harness's comes first."""
        own = (need for need in self._listed if need.harness == self._selected_name)
        nearest = (*filter(None, [self._chosen] if self._needs.has_focus else []), *own, *self._listed)
        if ask := next((need.ask for need in nearest if need.ask), None):
            self.push_screen(dialogs.Answer(ask), self._run)
        else:
            self.notify("No ask is open.")

    def on_option_list_option_selected(self) -> None:
        if self._chosen and self._chosen.ask:
            self.action_answer()
        elif self._chosen and self._chosen.is_for_review:
            self.action_review()
        else:
            self.action_logs()

    def _hand_over_to(self, *words: str) -> None:
        with self.suspend():
            result = self._source.run(*words, on_terminal=True)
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


def _request_of(snapshot: Snapshot, name: str) -> Attention | None:
    row = snapshot.rows.get(name)
    attention = row.case.record.attention if row else None
    return attention if attention and attention.kind is NeedKind.PERMISSION else None
