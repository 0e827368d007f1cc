"""Answers given one by one, while saving and refitting go on behind them."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, TypeVar

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.tables.record import Record
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Fit

T = TypeVar("T")
_ROUND = 10
"""So many answers make a round in the history of the estimated error."""


class Session:
    """Changes a worksheet's labels, and keeps its output and its fit up to date.

    Without a first `fit`, nothing is learnt, as in an audit.

    Attributes
    ----------
    messages : list of str
        What saving had to say, each thing once.
    """

    def __init__(self, sheet: Worksheet, output: Output, fit: Fit | None) -> None:
        self.sheet, self.output, self._learns = sheet, output, fit is not None
        self.messages = output.save()  # Finds an unwritable file before the user does any work.
        self._undo: list[tuple[Array, Array, Array]] = []
        self._saving = _Newest(self._save, None)
        self._fitting = _Newest(self._fit, fit)

    @property
    def fit(self) -> Fit | None:
        """The newest that is ready, which may lag a few answers behind."""
        return self._fitting.result()

    @property
    def n_new(self) -> int:
        """How many labels differ from the table's."""
        return int(np.sum(self.sheet.record.given != self.sheet.table.labels))

    def known(self) -> list[str]:
        """The labels that the tables have, given or guessed."""
        return sorted({*self.sheet.labels(), *self.sheet.record.guess} - {""})

    def answer(self, rows: Sequence[int], label: str | None) -> None:
        """Give rows a label or, with None, skip them."""
        record, at = self.sheet.record, np.array(rows, int)
        self._undo.append((at, record.given[at], record.skipped[at]))
        if label is None:
            record.skipped[at] = True
        else:
            record.given[at] = label
        self._changed()

    def undo(self) -> Array:
        """Take back the last answer, and return its rows. There are none at the start."""
        if not self._undo:
            return np.zeros(0, int)
        record, (rows, given, skipped) = self.sheet.record, self._undo.pop()
        record.given[rows], record.skipped[rows] = given, skipped
        self._changed()
        return rows

    def wait(self, seconds: float) -> None:
        """Give the saving and the fitting so long to catch up. Raises if saving has failed."""
        wait(self._saving.pending + self._fitting.pending, seconds)
        self._saving.result()

    def close(self) -> None:
        """Return once every answer is saved."""
        self._fitting.abandon()
        self._saving.finish()

    def _changed(self) -> None:
        record = self.sheet.record.copy()
        self._saving.submit(record)
        if self._learns:
            self._fitting.submit(record)

    def _save(self, record: Record) -> None:
        self.messages += [line for line in self.output.save(record) if line not in self.messages]

    def _fit(self, record: Record) -> Fit | None:
        self.sheet.note_error(fit := self.sheet.fit(record), _ROUND)
        return fit


class _Newest(Generic[T]):
    """Works on records in a thread, and passes over those that newer ones have replaced."""

    def __init__(self, work: Callable[[Record], T], result: T) -> None:
        self._work, self._result, self._thread = work, result, ThreadPoolExecutor(1)
        self.pending: list[Future[Any]] = []

    def submit(self, record: Record) -> None:
        self.pending = [future for future in self.pending if not future.cancel()]
        self.pending.append(self._thread.submit(self._work, record))

    def result(self) -> T:
        """The newest result that is ready. If the work has failed, this raises its error."""
        while self.pending and self.pending[0].done():
            self._result = self.pending.pop(0).result()
        return self._result

    def finish(self) -> None:
        self._thread.shutdown()
        self.result()

    def abandon(self) -> None:
        self.pending = [future for future in self.pending if not future.cancel()]
        self._thread.shutdown(wait=False)
