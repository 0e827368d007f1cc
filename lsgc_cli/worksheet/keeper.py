"""The one owner of a table's labels. Every change to a label or a guess goes through it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import plain
from lsgc_cli.errors import InputError
from lsgc_cli.tables.journal import EDITED, RENAMED, UNDONE
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet import audit_sample
from lsgc_cli.worksheet.answers import Answer, Conflict, check_row, check_storable
from lsgc_cli.worksheet.keeper_audit import KeeperAudit
from lsgc_cli.worksheet.settings import AuditRecord, Settings
from lsgc_cli.worksheet.target import Fit, Target, count_names, have_name, replace_names


class _Labelling(NamedTuple):
    """All that a change to a class or a tag affects: the labels, the guesses and the audit."""

    given: Array
    guess: Array
    audit: AuditRecord | None


class LabelKeeper(KeeperAudit):
    """The owner of a table's `record` and `audit`. Other code may read them, but never writes them.

    Any thread may call its methods, which take `lock`. A thread that reads several attributes
    which must agree holds that lock too. A thread that works on the labels for long takes a
    `snapshot` instead.

    The class is written in three parts. `KeeperState` holds the attributes and the journal,
    `KeeperAudit` adds the audit, and this part adds answers, changes to classes, undo and filling.

    Parameters
    ----------
    table : Table
        The table whose labels are kept. Its own record is copied, and stays as it was read.
    target : Target
        The kind of label, which decides what a valid answer is.
    settings : Settings
        The source of the seed for audits, and of the words that mean "no label".
    extra_labels : iterable of str
        The labels of the extra tables, which are only learnt from.
    audit : AuditRecord or None
        The audit that was saved beside the table. It is resumed unless it has ended.
    """

    def __init__(
        self,
        table: Table,
        target: Target,
        settings: Settings,
        extra_labels: Iterable[str],
        audit: AuditRecord | None,
    ) -> None:
        super().__init__(table, target, settings, extra_labels, audit)
        self._undo_actions: dict[int, Callable[[], None]] = {}
        self._n_class_changes = 0
        if audit and not audit.has_ended:
            self._resume_audit(audit)

    # Answers.

    def give(self, answers: Sequence[Answer], how: str, is_meant: bool = True) -> int:
        """Check some answers, and keep all of them or none. Return the number to pass to `undo`.

        `how` says how the answers were given, as in the journal. Unless the person has said that
        the answers are meant, a label that looks like a slip raises `NeedsConfirmation`. An
        invalid label raises an `InputError`, and a row that has changed raises a `Conflict`.
        """
        with self.lock:
            known = self.known_names()
            answers = [self._respell(answer, known) for answer in answers]
            for answer in answers:
                self._check_row(answer, how)
            for label in {answer.label for answer in answers} - {"", *known}:
                self.check_label(label)
                if not is_meant:
                    confirmation = self._target.confirmation_for(label, known)
                    if confirmation:
                        raise confirmation
            reverse = [self._reverse_of(answer) for answer in answers]
            self._apply(answers, how)
            return self.register_undo(partial(self._undo_answers, reverse, self._n_class_changes))

    def conflicts(self, answers: Sequence[Answer], how: str) -> dict[int, str]:
        """Return the reason for each row whose answer `give` would refuse with a `Conflict`."""
        reasons = {}
        with self.lock:
            for answer in answers:
                try:
                    self._check_row(answer, how)
                except Conflict as conflict:
                    reasons[answer.row] = str(conflict)
        return reasons

    def check_label(self, label: str) -> None:
        """Raise an `InputError` if the text cannot be a label of this table."""
        for name in self._target.names_in(label):
            self.check_text(name)
        reason = self._target.why_invalid(label, self.known_names())
        if reason:
            raise InputError(reason)

    def check_name(self, name: str) -> None:
        """Raise an `InputError` if the text cannot be one class or one tag of this table."""
        if self._target.tags:
            self._target.tags.check_single(name)
        self.check_label(name)

    def check_text(self, text: str) -> None:
        """Raise an `InputError` if this table cannot hold the text as a label of any kind."""
        check_storable(text, self._settings.blank, self.encoding)

    def _check_row(self, answer: Answer, how: str) -> None:
        self._check_open()
        check_row(answer, how, self._table, self.record, self.is_deleted)

    def _respell(self, answer: Answer, known: list[str]) -> Answer:
        """Return the answer with its label tidied and, if new, written as the known labels are."""
        label = plain(answer.label)
        if label not in known:
            label = self._target.respell(label, known)
        return answer._replace(label=label)

    def _reverse_of(self, answer: Answer) -> Answer:
        """Return the answer that would undo this one, which has not been applied yet."""
        row = answer.row
        return Answer(row, self.record.given[row], bool(self.record.skipped[row]), was=answer.label)

    def _undo_answers(self, reverse: Sequence[Answer], n_class_changes_then: int) -> None:
        if n_class_changes_then != self._n_class_changes:
            raise InputError("that cannot be undone, since the classes have changed")
        for answer in reverse:
            self._check_row(answer, UNDONE)
        self._apply(reverse, UNDONE)

    # Undo.

    def register_undo(self, action: Callable[[], None]) -> int:
        """Store the action that undoes the latest change. Return the number to pass to `undo`."""
        with self.lock:
            self._undo_actions[self.n_changes] = action
            return self.n_changes

    def undo(self, change: int | None = None) -> None:
        """Undo the change with this number or, by default, the latest one that is still registered.

        If the undo is refused, the change is forgotten all the same. The next call without a
        number then undoes the change before it.
        """
        with self.lock:
            self._check_open()
            if change is None:
                change = max(self._undo_actions, default=0)
            if change not in self._undo_actions:
                raise InputError("there is nothing to undo")
            action = self._undo_actions.pop(change)
            action()

    # Changes to the kind of label, and to classes and tags.

    def set_target(self, target: Target) -> None:
        """Check answers against this target from now on."""
        with self.lock:
            if target.kind != self._target.kind:
                self._undo_actions.clear()  # An undo could bring back a label of the other kind.
            self._target = target
            self._standardise_tags()
            self._finish_change()

    def replace_class(self, old: str, new: str, on_undo: Callable[[], None]) -> int:
        """Rename a class or a tag, merge it into another or, if `new` is empty, remove it.

        The labels, the guesses and the record of an audit under way all change alike. Return the
        number to pass to `undo`, which then also calls `on_undo`.
        """
        with self.lock:
            self._check_replacement(old, new)
            is_rename = new not in ("", *self.known_names())
            before = _Labelling(self.record.given.copy(), self.record.guess.copy(), self.audit)
            audit = self.audit
            if audit and not audit.has_ended:
                audit = audit_sample.replace_names_in_audit(audit, {old: new}, self._target)
            target = self._target
            after = _Labelling(
                replace_names(target, before.given, {old: new}),
                replace_names(target, before.guess, {old: new}),
                audit,
            )
            self._set_labelling(after, RENAMED)

            def undo_replacement() -> None:
                # An audit's answer that was given after a merge may belong to either class.
                if self.audit is not after.audit or (
                    not is_rename and self._is_answered_in_audit_since(after, new)
                ):
                    raise InputError(
                        "that cannot be undone, since the audit has gone on without it"
                    )
                if is_rename:
                    # The old name also goes to the rows that have got the new one since.
                    given = replace_names(target, self.record.given, {new: old})
                    guess = replace_names(target, self.record.guess, {new: old})
                    self._set_labelling(_Labelling(given, guess, before.audit), UNDONE)
                else:
                    self._restore_unchanged_rows(before, after)
                on_undo()

            return self.register_undo(undo_replacement)

    def _check_replacement(self, old: str, new: str) -> None:
        """Raise an error if `replace_class` cannot replace the name `old` by `new`."""
        self._check_open()
        target = self._target
        noun = target.noun if target.has_names else "class"
        if not target.has_names or old not in self.known_names():
            raise InputError(f"there is no {noun} {old!r}")
        if new == old:
            raise InputError(f"the {noun} is called {old!r} already")
        if old in count_names(target, self._extra_labels):
            raise InputError(
                f"{old!r} is also a {noun} of a table that is learnt from; change it there"
            )
        if new:
            self.check_name(new)
            return
        labels_and_guesses = self._labels_in_use() | self._distinct_guesses
        if self.is_auditing and old in count_names(target, labels_and_guesses):
            raise InputError(
                f"the audit speaks of {old!r}, so that cannot be removed. Merge it into another "
                f"{noun}, or end the audit by filling afresh"
            )

    def _is_answered_in_audit_since(self, earlier: _Labelling, name: str) -> bool:
        """Return whether a drawn row has got a label with this name since an earlier state."""
        record = self.record
        has_name = have_name(self._target, record.given, name) & ~self.is_deleted
        return bool(np.any(has_name & (record.given != earlier.given) & (record.audit > 0)))

    def _restore_unchanged_rows(self, before: _Labelling, after: _Labelling) -> None:
        """Undo a merge or a removal, for each label and guess that is still as that left it."""
        record = self.record
        is_same_label = (record.given == after.given) & ~self.is_deleted
        is_same_guess = (record.guess == after.guess) & (after.guess != "")
        given = np.where(is_same_label, before.given, record.given)
        guess = np.where(is_same_guess, before.guess, record.guess)
        self._set_labelling(_Labelling(given, guess, before.audit), UNDONE)

    def _set_labelling(self, labelling: _Labelling, how: str) -> None:
        """Set every row's label and guess, and the audit, after a change to the classes or tags.

        The audit's record must use the same names as its answers, even after a crash, so it goes
        into the journal together with them.
        """
        given, guess, audit = labelling
        record = self.record
        changed_rows = np.flatnonzero(given != record.given).tolist()
        if self.journal and changed_rows and audit and audit is not self.audit:
            self.journal.add_event("audit", column=self._table.label, record=audit.model_dump())
        self.audit = audit
        self._n_class_changes += 1
        if np.any(guess != record.guess):
            self.has_replaced_guesses = True
        record.guess[:] = guess
        record.shown &= guess != ""
        self._distinct_guesses = set(guess)
        self._apply([Answer(row, given[row]) for row in changed_rows], how)

    # Guesses.

    def fill(self, fit: Fit, can_guess: Array, refill: bool) -> None:
        """Put the fit's guesses in the blank rows among those that the mask `can_guess` marks.

        With `refill`, they also replace the earlier guesses, which ends an audit. Without it, the
        guesses under audit stay, and the drawn rows stay blank.
        """
        with self.lock:
            self._check_open()
            record = self.record
            earlier = record.guess.copy()
            if refill:
                self._end_audit()
                record.set_guesses(np.flatnonzero(earlier != ""), "", np.nan)
            is_open = (record.given == "") & (record.audit == 0) & ~self.is_deleted
            if self.is_auditing:
                # A blank row that has a guess under audit shows that guess, and gets no new one.
                record.shown |= is_open & (record.guess != "")
            rows = np.flatnonzero(is_open & can_guess & ~record.guessed)
            record.filled = True
            bounds = "" if fit.bounds is None else fit.bounds[rows]
            record.set_guesses(rows, fit.guesses[rows], fit.confidence[rows], bounds)
            unrated = np.flatnonzero(record.guessed & np.isnan(record.confidence))
            if len(unrated):
                record.set_confidence(unrated, fit.confidence_of(unrated, record.guess[unrated]))
            self._distinct_guesses = set(record.guess)
            if np.any(record.guessed & (earlier != "") & (earlier != record.guess)):
                self.has_replaced_guesses = True
            self._finish_change()

    def adopt_guesses(self, guesses: Array, column: str, target: Target) -> None:
        """Fill the blanks with guesses that were made elsewhere, and that a user's column holds.

        `guesses` has shape (rows,), and `target` is the kind of label that they show. If `column`
        is the column of labels itself, all its labels become guesses. No audit may be under way.
        """
        with self.lock:
            self._target = target
            if column == self._table.label:
                self._apply([Answer(row, "") for row in range(len(guesses))], EDITED)
            rows = np.flatnonzero(self.record.given == "")
            self.record.set_guesses(rows, guesses[rows], np.nan)
            # A filled table is written with lsgc's column of confidence. That is needed here only
            # if the user has such a column too, which would otherwise be taken for lsgc's.
            self.record.filled = bool(self._table.record_columns.rivals)
            self._distinct_guesses = set(self.record.guess)
            self._finish_change()

    # Rounds of rows to label.

    def start_round(self) -> None:
        """Remove the numbers that the last round of suggestions gave to rows.

        If the person labelled some numbered rows, those that they left blank are marked as
        skipped, unless they are in dispute.
        """
        with self.lock:
            record = self.record
            is_numbered = record.next > 0
            is_blank = record.given == ""
            if (is_numbered & ~is_blank).any():
                record.skipped |= is_numbered & is_blank & (record.votes == "")
            record.next[:] = 0

    def number(self, rows: Array, votes: Sequence[str] | None = None) -> None:
        """Number these rows from 1 for a person to label, and take their guesses out of view.

        For disputed rows, `votes` has a text for each that says who gave which label. Such rows no
        longer count as skipped.
        """
        with self.lock:
            record = self.record
            record.next[:] = 0
            record.next[rows] = np.arange(1, len(rows) + 1)
            record.shown[rows] = False
            if votes is not None:
                record.votes[rows] = votes
                record.skipped[rows] = False
