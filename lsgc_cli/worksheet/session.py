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
    queue : list of int
        The `ahead` rows most worth labelling, as of the newest fit.
    n_changes, n_saved, n_fitted : int
        How many changes were made, and how many of them are in the file and in the fit.
    """

    def __init__(self, sheet: Worksheet, output: Output, fit: Fit | None, ahead: int = 0) -> None:
        self.sheet, self.output, self._learns, self._ahead = sheet, output, fit is not None, ahead
        self.messages = output.save()  # Finds an unwritable file before the user does any work.
        self.queue: list[int] = sheet.choose(ahead, fit).tolist() if fit and ahead else []
        self.n_changes = self.n_saved = self.n_fitted = 0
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
        """The labels that the tables have, given or guessed, and those named beforehand."""
        sheet = self.sheet
        guesses = sheet.record.guess if sheet.target.kind == "classes" else ()
        return sorted({*sheet.labels(), *guesses, *sheet.target.offered} - {""})

    def fault_of(self, answer: str) -> str | None:
        """Why an answer cannot be kept, if it cannot."""
        if not self.output.can_hold(answer):
            return f"the output's encoding cannot hold {answer!r}; spell it another way"
        return self.sheet.target.fault_of(answer, self.known())

    def answer(self, rows: Sequence[int], label: str | None) -> None:
        """Give rows a label or, with None, skip them."""
        record, at = self.sheet.record, np.array(rows, int)
        self._undo.append((at, record.given[at], record.skipped[at]))
        skips = label is None
        self.put(at, record.given[at] if skips else label, record.skipped[at] | skips)

    def undo(self) -> None:
        """Take back the last `answer`."""
        self.put(*self._undo.pop())

    def put(self, rows: Array, labels: Any, skipped: Any) -> None:
        record = self.sheet.record
        record.given[rows], record.skipped[rows] = labels, skipped
        self.save()
        if self._learns:
            self._fitting.submit(record.copy(), self.n_changes)

    def save(self) -> None:
        """Start to save the worksheet's record, which has changed."""
        self.n_changes += 1
        self._saving.submit(self.sheet.record.copy(), self.n_changes)

    @property
    def is_fitting(self) -> bool:
        return not all(future.done() for future in self._fitting.pending)

    def wait(self, seconds: float | None = 0) -> None:
        """Give the saving and the fitting so long to catch up. Raises if saving has failed."""
        wait(self._saving.pending + self._fitting.pending, seconds)
        self._saving.result()

    def close(self) -> None:
        """Return once every answer is saved, or raise why that failed."""
        self._fitting.abandon()
        self._saving.finish()
        if self.n_saved < self.n_changes:
            self._save(self.sheet.record, self.n_changes)

    def _save(self, record: Record, number: int) -> None:
        self.messages += [line for line in self.output.save(record) if line not in self.messages]
        self.n_saved = number

    def _fit(self, record: Record, number: int) -> Fit | None:
        self.sheet.note_error(fit := self.sheet.fit(record), _ROUND)
        if self._ahead:
            self.queue = self.sheet.choose(self._ahead, fit, record).tolist()
        self.n_fitted = number
        return fit


class _Newest(Generic[T]):
    """Works on records in a thread, and passes over those that newer ones have replaced."""

    def __init__(self, work: Callable[[Record, int], T], result: T) -> None:
        self._work, self._result, self._thread = work, result, ThreadPoolExecutor(1)
        self.pending: list[Future[Any]] = []

    def submit(self, record: Record, number: int) -> None:
        self.pending = [future for future in self.pending if not future.cancel()]
        self.pending.append(self._thread.submit(self._work, record, number))

    def result(self) -> T:
        """The newest result that is ready. If the work has failed, this raises its error."""
        while self.pending and self.pending[0].done():
            self._result = self.pending.pop(0).result()
        return self._result

    def finish(self) -> None:
        self._thread.shutdown()

    def abandon(self) -> None:
        self.pending = [future for future in self.pending if not future.cancel()]
        self._thread.shutdown(wait=False)
