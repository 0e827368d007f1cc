"""The work behind the page, from opening its table to closing it."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lsgc_cli import progress
from lsgc_cli.errors import InputError, cause_of
from lsgc_cli.web.cards import Plain
from lsgc_cli.web.views import Views
from lsgc_cli.worksheet.column_choices import settings_for
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.resolving import COLUMN_KEYS
from lsgc_cli.worksheet.resuming import Opened, open_work, read_output, start_work, stranded_answers
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sheet import Worksheet

_AHEAD = 30
"""So many questions are chosen after each fit."""
_THE_LABELS = "label"
"""Among the kinds that a column can be given, this makes it the column of labels."""


@dataclass
class Loading:
    work: str = "preparing"
    done: int = 0
    total: int = 0
    failure: BaseException | None = field(default=None, repr=False)


class Desk:
    """One output, for any number of tabs. Making one reads the table, and refuses a bad one.

    The main thread calls `load` whenever `needs_loading` is set: at first, and after the columns
    were taken in another way. Requests come on other threads, and go to `views`.
    """

    def __init__(self, data: Path, output: Path, flags: dict[str, Any], use_saved: bool) -> None:
        self._data, self._path, self._flags = data, output, flags
        self.loading = Loading()
        self.needs_loading, self.is_visited = threading.Event(), threading.Event()
        self.n_earlier_labels = 0
        """How many labels were given before the work was last opened again."""
        self._views: Views | None = None
        self._closing = threading.RLock()
        self._use_saved = use_saved
        self._take(open_work(data, output, flags, use_saved))

    @property
    def views(self) -> Views:
        if (views := self._views) is None:
            raise InputError("the data is still being prepared")
        return views

    def state(self) -> Plain:
        if views := self._views:
            return views.state()
        loading = self.loading
        failure = cause_of(loading.failure) if loading.failure else ""
        return {"loading": vars(loading) | {"failure": failure}, "output": self._path.name}

    def load(self, tell: Callable[[str], None]) -> None:
        """Do the slow work that comes first. If it fails, `loading` has the cause."""

        def watch(work: str, done: int, total: int) -> None:
            self.loading = Loading(work, done, total)

        self.needs_loading.clear()
        progress.watcher.set(watch)
        opened, sheet = self.opened, self.opened.sheet
        try:
            tell(sheet.columns_taken())
            self.loading = Loading("learning how the rows lie")
            sheet.note_error(fit := sheet.fit())
            session = Session(
                sheet,
                self._output,
                fit,
                _AHEAD,
                opened.data_event,
                opened.from_data,
                renews_guesses=True,
            )
            session.messages[:0] = self._earlier_messages
            self._views = Views(session, opened.notes)
        except Exception as error:
            self.loading = Loading(failure=error)

    def take_columns_as(self, kinds: dict[str, str]) -> Plain:
        """Stop the work, and open it again with some columns as other kinds, or as the labels."""
        with self._closing:
            session = self.views.session
            sheet, label = session.sheet, _label_among(kinds, session.sheet)
            changes = settings_for(sheet, {n: k for n, k in kinds.items() if k != _THE_LABELS})
            # Whatever cannot be read that way is refused now, while nothing has changed.
            _ = Worksheet(self._path, changes | label, label_optional=True).unreadable
            sheet.amend(**changes)
            session.catch_up()
            self.loading = Loading()
            try:
                self.close()
                self.n_earlier_labels += session.n_new
                self._take(self._reopened(sheet, label), session.messages)
            except (InputError, OSError) as error:
                self.loading = Loading(failure=error)
        return self.state()

    def close(self) -> Session | None:
        """Save all, and give the session that has ended, if one had begun."""
        with self._closing:
            views, self._views = self._views, None
            if views is None:
                return None
            views.close()
            return views.session

    def _reopened(self, earlier: Worksheet, label: dict[str, str]) -> Opened:
        """An empty column that was just added for the labels is dropped, if another holds them."""
        table, overruled = earlier.table, dict(earlier.history.overruled)
        if label and "label" in self._flags:
            overruled.setdefault("label", self._flags["label"])
        self._flags = self._flags | label
        if (
            label
            and not self.opened.resumes
            and table.label not in table.cells
            and self._data.exists()
        ):
            columns = {key: getattr(earlier.settings, key) for key in COLUMN_KEYS}
            opened = start_work(self._data, self._flags | columns, self._use_saved)
        else:
            flags = {key: value for key, value in self._flags.items() if key not in overruled}
            opened = Opened(read_output(self._path, flags | label, use_saved=True), resumes=True)
        opened.sheet.remember(overruled=overruled)
        return opened

    def _take(self, opened: Opened, earlier_messages: Sequence[str] = ()) -> None:
        opened.notes += stranded_answers(self._path)
        self.opened, self._earlier_messages = opened, earlier_messages
        self._output = Output(opened.sheet, self._path, opened.resumes, is_claimed=True)
        opened.sheet.keeper.start_round()
        self.needs_loading.set()


def _label_among(kinds: dict[str, str], sheet: Worksheet) -> dict[str, str]:
    """The flag that names the column of labels, if one of these is to become that."""
    chosen = [name for name, kind in kinds.items() if kind == _THE_LABELS]
    if len(chosen) > 1:
        raise InputError("only one column can hold the labels")
    if chosen and (sheet.keeper.n_labels or sheet.keeper.is_filled):
        raise InputError(f"{sheet.table.label!r} holds the labels already")
    return {"label": chosen[0]} if chosen else {}
