"""The life cycle of the work behind the page: opening the table, loading it and closing it."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lsgc_cli import progress
from lsgc_cli.errors import InputError, cause_of
from lsgc_cli.web.cards import Json
from lsgc_cli.web.views import Views
from lsgc_cli.worksheet.column_choices import settings_for
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.resuming import Opened, open_work, read_output, start_work, stranded_answers
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.settings_resolution import COLUMN_KEYS
from lsgc_cli.worksheet.sheet import Worksheet

_QUEUE_LENGTH = 30
"""The number of rows to ask about that are chosen after each fit. It was set by judgement."""
_LABEL_KIND = "label"
"""The kind that the Setup view gives to a column in order to make it the column of labels."""


@dataclass
class Loading:
    """How far loading has come, as the page shows it."""

    work: str = "preparing"
    """The current step, in words."""
    done: int = 0
    """The number of items that this step has finished."""
    total: int = 0
    """The number of items in this step, or 0 if it does not count any."""
    failure: BaseException | None = field(default=None, repr=False)
    """The error that ended loading, if there was one."""


class Backend:
    """The work on one output file, which any number of browser tabs share.

    Creating a backend reads the table, and raises an error if it is bad. The slow part is left to
    `load`, so that the page can show its progress. The main thread calls `load` whenever
    `needs_loading` is set: at first, and after the kinds of columns have changed. Requests arrive
    on other threads, and go to `views`.

    Parameters
    ----------
    data, output : Path
        The user's input, and the table to write or to go on with.
    flags : dict
        The settings that were given on the command line.
    use_saved : bool
        Whether the settings that were saved beside a table apply too.

    Attributes
    ----------
    opened : Opened
        The worksheet, and the notes from opening it.
    loading : Loading
        The progress of `load`, or its failure.
    needs_loading : threading.Event
        Set while the worksheet waits for a call of `load`.
    is_visited : threading.Event
        Set once a browser has asked for the page.
    n_earlier_labels : int
        The number of labels given in this process before the worksheet was last reopened.
    """

    def __init__(self, data: Path, output: Path, flags: dict[str, Any], use_saved: bool) -> None:
        self._data_path = data
        self._output_path = output
        self._flags = flags
        self._use_saved = use_saved
        self.loading = Loading()
        self.needs_loading = threading.Event()
        self.is_visited = threading.Event()
        self.n_earlier_labels = 0
        self._views: Views | None = None
        self._closing_lock = threading.RLock()
        self._prepare_loading(open_work(data, output, flags, use_saved))

    @property
    def views(self) -> Views:
        """The views of the running session. Until it is loaded, this raises an `InputError`."""
        views = self._views  # Read only once, since another thread may close the session.
        if views is None:
            raise InputError("the data is still being prepared")
        return views

    def state(self) -> Json:
        """Return the state of the session or, while there is none, the progress of loading."""
        views = self._views
        if views:
            return views.state()
        loading = self.loading
        failure = cause_of(loading.failure) if loading.failure else ""
        return {"loading": vars(loading) | {"failure": failure}, "output": self._output_path.name}

    def load(self, say: Callable[[str], None]) -> None:
        """Encode the table, make the first fit and start a session.

        `say` receives a message on how the columns were taken. An error is not raised, but is left
        in `loading.failure`.
        """

        def record_progress(work: str, done: int, total: int) -> None:
            self.loading = Loading(work, done, total)

        self.needs_loading.clear()
        progress.watcher.set(record_progress)
        opened = self.opened
        sheet = opened.sheet
        try:
            say(sheet.describe_columns())
            self.loading = Loading("learning how the rows lie")
            fit = sheet.fit()
            sheet.note_error(fit)
            session = Session(
                sheet,
                self._output,
                fit,
                _QUEUE_LENGTH,
                opened.data_event,
                opened.from_data,
                renews_guesses=True,
            )
            session.messages[:0] = self._earlier_messages
            self._views = Views(session, opened.notes)
        except Exception as error:
            self.loading = Loading(failure=error)

    def take_columns_as(self, kinds: dict[str, str]) -> Json:
        """Close the session, and reopen the worksheet with other kinds for some columns.

        `kinds` maps a column's name to its new kind, to "ignore", or to "label" if it is to hold
        the labels. Return the new `state`.
        """
        with self._closing_lock:
            session = self.views.session
            sheet = session.sheet
            label_flag = _label_flag(kinds, sheet)
            feature_kinds = {name: kind for name, kind in kinds.items() if kind != _LABEL_KIND}
            changes = settings_for(sheet, feature_kinds)
            # Try the new kinds on a spare worksheet, so that a column which cannot be read that way
            # is refused while nothing has changed. Asking for `unreadable` opens any pictures too.
            _ = Worksheet(self._output_path, changes | label_flag, label_optional=True).unreadable
            sheet.amend(**changes)
            session.catch_up()
            self.loading = Loading()
            try:
                self.close()
                self.n_earlier_labels += session.n_new
                self._prepare_loading(self._reopen(sheet, label_flag), session.messages)
            except (InputError, OSError) as error:
                self.loading = Loading(failure=error)
        return self.state()

    def close(self) -> Session | None:
        """Save everything, and return the session that has ended, or None if none was running."""
        with self._closing_lock:
            views = self._views
            self._views = None
            if views is None:
                return None
            views.close()
            return views.session

    def _reopen(self, earlier: Worksheet, label_flag: dict[str, str]) -> Opened:
        """Return the worksheet that follows `earlier`, whose session has just been closed.

        It is normally read from the output. `label_flag` is as `_label_flag` returns it.
        """
        # The command-line flags that a choice on the page has replaced, with their values.
        overruled = dict(earlier.history.overruled)
        if label_flag and "label" in self._flags:
            overruled.setdefault("label", self._flags["label"])
        self._flags = self._flags | label_flag
        table = earlier.table
        has_added_label_column = not self.opened.resumes and table.label not in table.cells
        if label_flag and has_added_label_column and self._data_path.exists():
            # Another column holds the labels now, so the empty one that was just added for them
            # is dropped, by starting again from the input.
            columns = {key: getattr(earlier.settings, key) for key in COLUMN_KEYS}
            opened = start_work(self._data_path, self._flags | columns, self._use_saved)
        else:
            flags = {key: value for key, value in self._flags.items() if key not in overruled}
            sheet = read_output(self._output_path, flags | label_flag, use_saved=True)
            opened = Opened(sheet, resumes=True)
        opened.sheet.remember(overruled=overruled)
        return opened

    def _prepare_loading(self, opened: Opened, earlier_messages: Sequence[str] = ()) -> None:
        """Make a worksheet the current one, and ask the main thread to load it.

        `earlier_messages` are those of the previous session, which the next one goes on showing.
        """
        opened.notes += stranded_answers(self._output_path)
        self.opened = opened
        self._earlier_messages = earlier_messages
        self._output = Output(opened.sheet, self._output_path, opened.resumes, is_claimed=True)
        opened.sheet.keeper.start_round()
        self.needs_loading.set()


def _label_flag(kinds: dict[str, str], sheet: Worksheet) -> dict[str, str]:
    """Return ``{"label": column}`` if `kinds` makes a column hold the labels, and else ``{}``."""
    chosen = [name for name, kind in kinds.items() if kind == _LABEL_KIND]
    if len(chosen) > 1:
        raise InputError("only one column can hold the labels")
    if chosen and (sheet.keeper.n_labels or sheet.keeper.is_filled):
        raise InputError(f"{sheet.table.label!r} holds the labels already")
    return {"label": chosen[0]} if chosen else {}
