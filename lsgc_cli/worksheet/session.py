"""Taking answers one by one, while saving and refitting go on in the background.

Three kinds of thread share a session:

- The threads that ask, which are the terminal or the page's requests, change labels through the
  worksheet's `LabelKeeper`. The keeper writes each answer to the journal before it returns.
- While it runs, the saver is the only thread that writes the `Output`. It brings the file up to
  date with the journal, and takes in the edits that other programs make to the file.
- The fitter is the only thread that fits and chooses rows, and so it alone sets `fit` and `queue`.

The saver and the fitter work on snapshots, and so hold the keeper's lock only for moments.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lsgc_cli.errors import InputError, cause_of
from lsgc_cli.tables.journal import AUDITED, Journal
from lsgc_cli.tables.reconciling import Differences
from lsgc_cli.worksheet.answers import Answer
from lsgc_cli.worksheet.class_folders import SortedFolder
from lsgc_cli.worksheet.external_edits import take_in_edits
from lsgc_cli.worksheet.locks_and_backups import back_up
from lsgc_cli.worksheet.output import EditedError, Output
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Fit
from lsgc_cli.worksheet.worker import Worker

# Both were set by judgement and not tuned.
_LABELS_PER_ROUND = 10
"""The history of the estimated error keeps about one entry for this many new labels."""
_SAVER_PERIOD_SECONDS = 0.5
"""How often the saver looks for an edit of the output, and tries again after a failure."""


class Session:
    """Keeps a worksheet's output, its journal and its fit up to date while a person answers.

    Making a session writes the output and starts the threads. `close` must be called to end them.

    Parameters
    ----------
    sheet : Worksheet
    output : Output
    fit : Fit or None
        The fit to the labels so far. With None, nothing is learnt, as in an audit.
    queue_length : int
        How many rows to keep in `queue`.
    data_event : dict or None
        A description of the input's rows, to record in the journal.
    from_data : sequence of Answer
        The labels that the input has gained since the output was made from it.
    renews_guesses : bool
        Whether a filled table gets the guesses of each new fit, unless an audit is under way.

    Attributes
    ----------
    fit : Fit or None
        The newest fit that is ready, which may lag a few answers behind.
    queue : list of int
        The rows most worth labelling according to that fit, best first.
    messages : list of str
        What the user should be told about saving, backups and edits of the output.
    n_saved, n_fitted : int
        How many of the keeper's changes are in the output's file, and in the fit.
    """

    def __init__(
        self,
        sheet: Worksheet,
        output: Output,
        fit: Fit | None,
        queue_length: int = 0,
        data_event: dict[str, Any] | None = None,
        from_data: Sequence[Answer] = (),
        renews_guesses: bool = False,
    ) -> None:
        self.sheet = sheet
        self.output = output
        self.keeper = sheet.keeper
        self.fit = fit
        self._queue_length = queue_length
        self._renews_guesses = renews_guesses
        self._fitted_target = sheet.target
        self._last_fit_filled: Fit | None = None
        self.queue: list[int] = []
        if fit and queue_length:
            self.queue = sheet.choose(queue_length, fit).tolist()
        self.n_saved = 0
        self.n_fitted = 0
        self._n_entries_saved = 0
        self.keeper.encoding = output.settings().encoding or "utf-8"
        self.messages = output.make_room()
        journal = self._open_journal()
        if from_data:
            self.keeper.adopt_labels(from_data)
        # The output exists before the first answer, so an unwritable one costs the user no work.
        self._save(even_if_unchanged=True)
        if data_event:
            journal.add_event("data", **data_event)
            self.keeper.write_journal()
        self._saver = Worker(self._save, _SAVER_PERIOD_SECONDS)
        self._fitter = Worker(self._refit)
        self.keeper.on_change = self._wake_workers
        self._wake_workers()

    @property
    def n_new(self) -> int:
        """The number of rows whose label has changed since the table was read."""
        return int(np.sum(self.sheet.record.given != self.sheet.table.labels))

    @property
    def is_fitting(self) -> bool:
        return self._fitter.is_busy

    @property
    def problem(self) -> str:
        """The reason why the last save failed, or an empty string. The saver keeps trying."""
        return cause_of(self._saver.failure) if self._saver.failure else ""

    @property
    def fit_problem(self) -> str:
        """The reason why the last refit failed, or an empty string."""
        failure = self._fitter.failure
        return f"learning from the newest labels failed: {cause_of(failure)}" if failure else ""

    def answer(self, answers: Sequence[Answer], how: str, is_meant: bool = True) -> int:
        """Keep some answers as `LabelKeeper.give` does, and return the number to undo them by.

        Unless they are an audit's answers, this also notes that the labelled rows are no longer a
        fair sample.
        """
        change = self.keeper.give(answers, how, is_meant)
        if how != AUDITED:
            self.sheet.remember(chosen=True)
        return change

    def fill(self) -> int:
        """Replace all guesses by those from the labels so far, save, and return their number.

        This ends any audit.
        """
        self.sheet.check_labels()
        self._fitter.run_and_wait()
        if self.fit_problem:
            raise InputError(f"nothing was filled, since {self.fit_problem}")
        assert self.fit
        self._fill_from(self.fit)
        self._save_now()
        return int(self.sheet.record.guessed.sum())

    def draw(self, count: int) -> None:
        """Draw `count` rows for the audit under way, or for a new audit of fresh guesses."""
        if count < 1:
            raise InputError("an audit needs at least one row")
        if not self.keeper.is_auditing:
            self.fill()
        self.keeper.draw(count)
        self._save_now()

    def sort(self, folder: SortedFolder) -> list[str]:
        """Copy the rows' files into a folder for each class, and return messages for the user.

        The table is filled afresh first, unless an audit is under way, whose guesses are used.
        """
        if not self.keeper.is_auditing:
            self.fill()
        return folder.save(self.keeper.snapshot().record)

    def catch_up(self) -> None:
        """Refit and save now. This is for changes that the journal lacks, such as to settings."""
        self._fitter.run_and_wait()
        self._save_now()

    def wait(self, seconds: float | None = 0) -> None:
        """Wait up to `seconds` for the refit. With None, wait for both the refit and the save.

        Raise an `OSError` if some answer is not in the journal and still cannot be written there.
        """
        self._fitter.wait(seconds)
        self._saver.wait(None if seconds is None else 0)
        if self.keeper.n_safe < self.keeper.n_changes:
            self.keeper.write_journal()

    def close(self) -> None:
        """Stop the threads, save every answer to the output, and mark a clean stop in the journal.

        If saving fails, its error is raised.
        """
        self.keeper.close()
        self._fitter.stop(waits=False)
        self._saver.stop(waits=True)
        self._save()
        with self.keeper.lock:
            assert self.keeper.journal
            self.keeper.journal.add_event("stop", column=self.sheet.table.label)
            self.keeper.write_journal()

    def _open_journal(self) -> Journal:
        """Give the keeper the output's journal: the existing one if work resumes, or a new one."""
        path = self.output.path
        if self.output.resumes:
            journal = self.sheet.table.journalled.journal
            differences = self.sheet.table.journalled.differences
            if journal.path.is_file() and not journal.is_as_on_disk:
                # The file is damaged or belongs to other data, and is about to be rewritten.
                self.messages.append(f"kept the earlier journal beside {back_up(path)}")
        else:
            journal = Journal(path)
            differences = Differences()
            self.keeper.missing.clear()  # Those answers are in the input's journal, and stay there.
        self.keeper.open_journal(journal, differences)
        return journal

    def _wake_workers(self) -> None:
        self._saver.wake()
        self._fitter.wake()

    def _save_now(self) -> None:
        """Wait for a save, and raise its error if it fails.

        Guesses are not in the journal, so they are safe only once they are in the output.
        """
        self._saver.run_and_wait()
        failure = self._saver.failure
        if failure:
            raise failure

    def _save(self, even_if_unchanged: bool = False) -> None:
        """Take in edits of the output, and write it if it lacks a change.

        The saver runs this, and so do `__init__` and `close` while there is no saver.
        """
        keeper = self.keeper
        output = self.output
        while True:
            if output.is_edited():
                message = take_in_edits(self.sheet, output, self._n_entries_saved)
                if message:
                    self.messages.append(f"warning: {message}")
                continue
            keeper.write_journal()
            is_up_to_date = self.n_saved == keeper.n_changes and output.path.is_file()
            if is_up_to_date and not even_if_unchanged:
                return
            snapshot = keeper.snapshot()
            try:
                messages = output.save(snapshot)
            except EditedError:
                continue
            self.messages += [line for line in messages if line not in self.messages]
            self.n_saved = snapshot.n_changes
            self._n_entries_saved = snapshot.n_entries
            return

    def _refit(self) -> None:
        """Bring the fit, the queue and perhaps the guesses up to date. The fitter runs this."""
        sheet = self.sheet
        with self.keeper.lock:
            snapshot = self.keeper.snapshot()
            target = sheet.target
        if self.fit is None:
            return
        if snapshot.n_changes != self.n_fitted:
            labels = sheet.training_labels(snapshot.record)
            if target is not self._fitted_target or not np.array_equal(labels, self.fit.labels):
                fit = sheet.fit(snapshot.record)
                sheet.note_error(fit, _LABELS_PER_ROUND)
                self.fit = fit
                self._fitted_target = target
            if self._queue_length:
                self.queue = sheet.choose(self._queue_length, self.fit, snapshot.record).tolist()
            self.n_fitted = snapshot.n_changes
        if self._renews_guesses and self.keeper.is_filled and self.fit is not self._last_fit_filled:
            self._renew_guesses(self.fit)

    def _renew_guesses(self, fit: Fit) -> None:
        """Replace the guesses by this fit's.

        Nothing is replaced during an audit, if the fit cannot guess, or if the classes have changed
        since it was made.
        """
        if fit.expected_errors is None or self.keeper.is_auditing:
            return
        # These are cached, and slow for numbers. Computing them before the lock is taken means
        # that no answer has to wait.
        _ = fit.guesses, fit.bounds
        with self.keeper.lock:
            if self.sheet.target is self._fitted_target and not self.keeper.is_auditing:
                was_up_to_date = self.n_fitted == self.keeper.n_changes
                self._fill_from(fit)
                if was_up_to_date:  # Filling counts as a change, but not one that needs a refit.
                    self.n_fitted = self.keeper.n_changes

    def _fill_from(self, fit: Fit) -> None:
        with self.keeper.lock:
            self._last_fit_filled = fit
            self.sheet.fill(fit, refill=True)
