"""Answers given one by one, while saving and refitting go on behind them.

Three kinds of thread share a session:

- Whoever asks, be it the terminal or one of the page's requests, changes labels through the
  worksheet's `LabelKeeper`. That writes each answer to the journal before it returns.
- The saver alone uses the `Output`. It rewrites the file behind the journal, and takes in edits
  that were made to it elsewhere.
- The fitter alone fits and chooses rows, and so it alone sets `fit` and `queue`.

The saver and the fitter work on snapshots, and so hold the keeper's lock only for moments.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lsgc_cli.errors import InputError, cause_of
from lsgc_cli.tables.journal import AUDITED, Journal
from lsgc_cli.tables.reconciling import Differences
from lsgc_cli.worksheet import edits
from lsgc_cli.worksheet.keeper import Answer
from lsgc_cli.worksheet.output import EditedError, Output
from lsgc_cli.worksheet.replacing import back_up
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.sorting import SortedFolder
from lsgc_cli.worksheet.target import Fit
from lsgc_cli.worksheet.worker import Worker

_ROUND = 10
"""So many answers make a round in the history of the estimated error."""
_WATCH_SECONDS = 0.5
"""How often the saver looks for an edit, and tries again after a failure."""


class Session:
    """Keeps a worksheet's output, its journal and its fit up to date.

    Without a first `fit`, nothing is learnt, as in an audit.

    Parameters
    ----------
    ahead : int
        How many rows to keep in `queue`.
    data_event : dict
        What to record in the journal of the input's rows.
    from_data : sequence of Answer
        Labels that the input has gained since the output was made from it.
    renews_guesses : bool
        Whether a filled table gets the guesses of each new fit, unless they are under audit.

    Attributes
    ----------
    fit : Fit or None
        The newest that is ready, which may lag a few answers behind.
    queue : list of int
        The rows most worth labelling, as of that fit.
    messages : list of str
        What saving had to say.
    n_saved, n_fitted : int
        How many of the keeper's changes are in the file, and in the fit.
    """

    def __init__(
        self,
        sheet: Worksheet,
        output: Output,
        fit: Fit | None,
        ahead: int = 0,
        data_event: dict[str, Any] | None = None,
        from_data: Sequence[Answer] = (),
        renews_guesses: bool = False,
    ) -> None:
        self.sheet, self.output, self.keeper = sheet, output, sheet.keeper
        self.fit, self._ahead, self._renews_guesses = fit, ahead, renews_guesses
        self._fitted_target = sheet.target
        self._filled_from: Fit | None = None
        self.queue: list[int] = sheet.choose(ahead, fit).tolist() if fit and ahead else []
        self.n_saved = self.n_fitted = self._n_received = 0
        self.keeper.encoding = output.settings().encoding or "utf-8"
        self.messages = output.make_room()
        journal = self._open_journal()
        if from_data:
            self.keeper.adopt_labels(from_data)
        # The output exists before the first answer, so an unwritable one costs the user no work.
        self._save(at_least_once=True)
        if data_event:
            journal.add_event("data", **data_event)
            self.keeper.write_journal()
        self._saver = Worker(self._save, _WATCH_SECONDS)
        self._fitter = Worker(self._refit)
        self.keeper.on_change = self._wake
        self._wake()

    @property
    def n_new(self) -> int:
        """How many labels differ from the table's."""
        return int(np.sum(self.sheet.record.given != self.sheet.table.labels))

    @property
    def is_fitting(self) -> bool:
        return self._fitter.is_busy

    @property
    def problem(self) -> str:
        """Why saving fails, if it does. It is tried again and again."""
        return cause_of(self._saver.failure) if self._saver.failure else ""

    @property
    def fit_problem(self) -> str:
        """Why the last refit failed, if it did."""
        failure = self._fitter.failure
        return f"learning from the newest labels failed: {cause_of(failure)}" if failure else ""

    def answer(self, answers: Sequence[Answer], how: str, is_meant: bool = True) -> int:
        """As `LabelKeeper.give`."""
        change = self.keeper.give(answers, how, is_meant)
        if how != AUDITED:
            self.sheet.remember(chosen=True)
        return change

    def fill(self) -> int:
        """Save guesses from all the labels so far, which ends an audit. Returns their number."""
        self.sheet.check_labels()
        self._fitter.run_and_wait()
        if self.fit_problem:
            raise InputError(f"nothing was filled, since {self.fit_problem}")
        assert self.fit
        self._fill_from(self.fit)
        self._save_now()
        return int(self.sheet.record.guessed.sum())

    def draw(self, count: int) -> None:
        """Start an audit of the newest guesses, or add to the one under way."""
        if count < 1:
            raise InputError("an audit needs at least one row")
        if not self.keeper.is_auditing:
            self.fill()
        self.keeper.draw(count)
        self._save_now()

    def sort(self, folder: SortedFolder) -> list[str]:
        """Copy the files by their newest guesses or, during an audit, by the audited ones."""
        if not self.keeper.is_auditing:
            self.fill()
        return folder.save(self.keeper.snapshot().record)

    def catch_up(self) -> None:
        """Return once the fit and the output follow a change that the journal does not hold."""
        self._fitter.run_and_wait()
        self._save_now()

    def wait(self, seconds: float | None = 0) -> None:
        """Give the saving and the fitting so long to catch up. Raises if an answer is not safe."""
        self._fitter.wait(seconds)
        self._saver.wait(None if seconds is None else 0)
        if self.keeper.n_safe < self.keeper.n_changes:
            self.keeper.write_journal()

    def close(self) -> None:
        """Return once the output has every answer, or raise why that failed."""
        self.keeper.close()
        self._fitter.stop(waits=False)
        self._saver.stop(waits=True)
        self._save()
        with self.keeper.lock:
            assert self.keeper.journal
            self.keeper.journal.add_event("stop", column=self.sheet.table.label)
            self.keeper.write_journal()

    def _open_journal(self) -> Journal:
        table, path = self.sheet.table, self.output.path
        journal, found = Journal(path), Differences()
        if self.output.resumes:
            journal, found = table.journalled.journal, table.journalled.differences
            if journal.path.is_file() and not journal.is_as_on_disk:
                self.messages.append(f"kept the earlier journal beside {back_up(path)}")
        else:
            self.keeper.missing.clear()  # Those are in the input's journal, and stay there.
        self.keeper.open_journal(journal, found)
        return journal

    def _wake(self) -> None:
        self._saver.wake()
        self._fitter.wake()

    def _save_now(self) -> None:
        """Guesses are not in the journal, so they are safe only once they are in the output."""
        self._saver.run_and_wait()
        if failure := self._saver.failure:
            raise failure

    def _save(self, at_least_once: bool = False) -> None:
        keeper, output = self.keeper, self.output
        while True:
            if output.is_edited():
                if message := edits.take_in(self.sheet, output, self._n_received):
                    self.messages.append(f"warning: {message}")
                continue
            keeper.write_journal()
            if self.n_saved == keeper.n_changes and output.path.is_file() and not at_least_once:
                return
            snapshot = keeper.snapshot()
            try:
                messages = output.save(snapshot)
            except EditedError:
                continue
            self.messages += [line for line in messages if line not in self.messages]
            self.n_saved, self._n_received = snapshot.n_changes, snapshot.n_entries
            return

    def _refit(self) -> None:
        sheet = self.sheet
        with self.keeper.lock:
            snapshot, target = self.keeper.snapshot(), sheet.target
        if self.fit is None:
            return
        if snapshot.n_changes != self.n_fitted:
            labels = sheet.learnt_labels(snapshot.record)
            if target is not self._fitted_target or not np.array_equal(labels, self.fit.labels):
                sheet.note_error(fit := sheet.fit(snapshot.record), _ROUND)
                self.fit, self._fitted_target = fit, target
            if self._ahead:
                self.queue = sheet.choose(self._ahead, self.fit, snapshot.record).tolist()
            self.n_fitted = snapshot.n_changes
        if self._renews_guesses and self.keeper.is_filled and self.fit is not self._filled_from:
            self._renew_guesses(self.fit)

    def _renew_guesses(self, fit: Fit) -> None:
        """A fit replaces none if it cannot guess, or if its classes have changed since."""
        if fit.expected_errors is None or self.keeper.is_auditing:
            return
        _ = fit.guesses, fit.bounds  # Writing numbers takes long, and no answer should wait for it.
        with self.keeper.lock:
            if self.sheet.target is self._fitted_target and not self.keeper.is_auditing:
                is_current = self.n_fitted == self.keeper.n_changes
                self._fill_from(fit)
                if is_current:
                    self.n_fitted = self.keeper.n_changes

    def _fill_from(self, fit: Fit) -> None:
        with self.keeper.lock:
            self._filled_from = fit
            self.sheet.fill(fit, refill=True)
