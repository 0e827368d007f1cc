"""The one owner of a table's labels. Every change to a label or a guess goes through it."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import is_printable, plain
from lsgc_cli.errors import InputError
from lsgc_cli.schema import validate
from lsgc_cli.tables import journal as ways
from lsgc_cli.tables.journal import Entry, Journal
from lsgc_cli.tables.reconciling import Differences
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet import sampling
from lsgc_cli.worksheet.settings import AuditRecord, Settings
from lsgc_cli.worksheet.target import Fit, Target, count_names, have_name, with_names_changed

_LONGEST_ANSWER = 200
_WITH_GUESS_IN_VIEW = (ways.ASKED, ways.REVIEWED, ways.GROUPED)


class Conflict(Exception):
    """The row is no longer as it was shown to the person who answered."""


class Answer(NamedTuple):
    row: int
    label: str
    """Empty text takes the row's label away."""
    skipped: bool = False
    was: str | None = None
    """The label that the person saw on the row, if another tab may have changed it since."""


class Snapshot(NamedTuple):
    """A copy of the labels, for a thread that saves or fits them while more answers come."""

    record: Record
    audit: AuditRecord | None
    n_changes: int
    n_entries: int


class LabelKeeper:
    """Owns the `record` and the `audit`. Others may read them, and never write to them.

    Any thread may call its methods, which take `lock`. A thread that reads several things which
    must agree holds that lock too, and one that works on them for long takes a `snapshot`.

    Attributes
    ----------
    record : Record
    audit : AuditRecord or None
    is_deleted : array of shape (rows,)
        A mask of the rows that were deleted from the output while the work was open.
    missing : dict
        For some rows, an answer that was taken out of the table, and can be restored.
    journal : Journal or None
        Where answers are written before they count as safe. Commands that ask nothing have none.
    encoding : str
        That of the output, which must be able to hold an answer.
    doubts : list of str
        How the table differs from the record of its audit.
    has_replaced_guesses : bool
        Whether an older copy of the output may hold guesses that the record no longer has.
    n_changes, n_safe : int
        How many changes were made, and after how many of them the journal was last complete.
    """

    def __init__(
        self,
        table: Table,
        target: Target,
        settings: Settings,
        lent: Iterable[str],
        audit: AuditRecord | None,
    ) -> None:
        """`lent` are the labels of the tables that are learnt from too."""
        self._table, self._target, self._settings, self._lent = table, target, settings, set(lent)
        self.lock = threading.RLock()
        self.record, self.audit = table.record.copy(), audit
        self.is_deleted = np.zeros(len(table.cells), bool)
        self.missing = dict(table.journalled.differences.missing)
        self.journal: Journal | None = None
        self.encoding = "utf-8"
        self.n_changes = self.n_safe = self._n_class_changes = 0
        self.has_replaced_guesses = False
        self.on_change: Callable[[], None] = lambda: None
        self._undo: dict[int, Callable[[], None]] = {}
        # These two are kept up to date, so that an answer takes no longer in a larger table.
        self._counts, self._guesses = Counter(self.record.given), set(self.record.guess)
        self._standardise()
        self._is_closed = False
        self.warnings: list[str] = []
        if audit and audit.answers is None:
            self._take_up(audit)

    @property
    def n_labels(self) -> int:
        return len(self.is_deleted) - self._counts[""]

    @property
    def is_auditing(self) -> bool:
        return bool(self.record.audit.any())

    @property
    def is_filled(self) -> bool:
        """Whether the blanks have ever been filled with guesses."""
        return self.record.filled or any(self._guesses)

    @property
    def has_any_label(self) -> bool:
        """Whether `known` has any, or a number was guessed."""
        return bool(self.n_labels or self._target.offered or any(self._lent) or any(self._guesses))

    @property
    def audited_column(self) -> str | None:
        """The user's column that the guesses came from, while an audit of those is under way."""
        return self.audit.made_in if self.audit and self.is_auditing else None

    def known(self) -> list[str]:
        """The names in the tables' labels, given or guessed, and those named beforehand."""
        with self.lock:
            target = self._target
            labels = {*+self._counts, *self._lent, *(self._guesses if target.has_names else ())}
            return sorted(set(target.offered).union(*map(target.names_in, labels)))

    def snapshot(self) -> Snapshot:
        with self.lock:
            n_entries = len(self.journal.entries) if self.journal else 0
            return Snapshot(self.record.copy(), self.audit, self.n_changes, n_entries)

    # What a person does.

    def give(self, answers: Sequence[Answer], how: str, is_meant: bool = True) -> int:
        """Check answers and keep them, all or none. Returns the number by which to `undo` them."""
        with self.lock:
            known = self.known()
            answers = [each._replace(label=self._spelt(each.label, known)) for each in answers]
            for answer in answers:
                self._check_row(answer, how)
            for label in {answer.label for answer in answers} - {"", *known}:
                self.check_label(label)
                if not is_meant and (query := self._target.query(label, known)):
                    raise query
            before = [
                Answer(row, self.record.given[row], bool(self.record.skipped[row]), was=label)
                for row, label, *_ in answers
            ]
            self._put(answers, how)
            return self.allow_undo(partial(self._take_back, before, self._n_class_changes))

    def conflicts(self, answers: Sequence[Answer], how: str) -> dict[int, str]:
        """The rows for which `give` would refuse these answers with a `Conflict`, and why."""
        found = {}
        with self.lock:
            for answer in answers:
                try:
                    self._check_row(answer, how)
                except Conflict as conflict:
                    found[answer.row] = str(conflict)
        return found

    def replace_class(self, old: str, new: str, on_undo: Callable[[], None]) -> int:
        """Rename a class or a tag, merge it into another or, if `new` is empty, remove it.

        Labels, guesses and the record of an audit under way all change alike. Returns the number
        by which to `undo` it, which also calls `on_undo`.
        """
        with self.lock:
            self._check_replacing(old, new)
            record, earlier_audit = self.record, self.audit
            is_renamed = new not in ("", *self.known())
            replace_in = partial(with_names_changed, self._target)
            given_before, guess_before = record.given.copy(), record.guess.copy()
            given_after = replace_in(given_before, {old: new})
            guess_after = replace_in(guess_before, {old: new})
            later_audit = self.audit
            if self.audit and self.audit.answers is None:
                later_audit = sampling.with_names(self.audit, {old: new}, self._target)
            self._set_all(given_after, guess_after, later_audit, ways.RENAMED)

            def take_back() -> None:
                is_as_left = (record.given == given_after) & ~self.is_deleted
                has_new = have_name(self._target, record.given, new) & ~self.is_deleted
                answered_since = has_new & ~is_as_left & (record.audit > 0)
                if self.audit is not later_audit or (not is_renamed and answered_since.any()):
                    raise InputError(
                        "that cannot be undone, since the audit has gone on without it"
                    )
                if is_renamed:  # It takes along the rows that it has gained since.
                    given, guess = (replace_in(a, {new: old}) for a in (record.given, record.guess))
                else:
                    given = np.where(is_as_left, given_before, record.given)
                    is_same_guess = (record.guess == guess_after) & (guess_after != "")
                    guess = np.where(is_same_guess, guess_before, record.guess)
                self._set_all(given, guess, earlier_audit, ways.UNDONE)
                on_undo()

            return self.allow_undo(take_back)

    def allow_undo(self, take_back: Callable[[], None]) -> int:
        """Say how to take back the change that was just made. Returns its number for `undo`."""
        with self.lock:
            self._undo[self.n_changes] = take_back
            return self.n_changes

    def undo(self, change: int | None = None) -> None:
        """Take back one change, by default the last."""
        with self.lock:
            self._check_open()
            change = max(self._undo, default=0) if change is None else change
            if change not in self._undo:
                raise InputError("there is nothing to undo")
            self._undo.pop(change)()

    def set_target(self, target: Target) -> None:
        """Check answers as labels of this kind from now on."""
        with self.lock:
            if target.kind != self._target.kind:
                self._undo.clear()  # It could bring back a label of the other kind.
            self._target = target
            self._standardise()
            self._changed()

    def adopt_labels(self, answers: Sequence[Answer]) -> None:
        """Keep labels that people gave in other tables. They are taken as they stand there."""
        with self.lock:
            self._put(answers, ways.FROM_DATA)

    def settle_missing(self, restore: bool) -> int:
        """Put the `missing` answers back, or leave them out for good. Returns their number."""
        with self.lock:
            self._check_open()
            labels = self.missing if restore else {r: self.record.given[r] for r in self.missing}
            answers = [Answer(row, label) for row, label in labels.items()]
            self._put(answers, ways.RESTORED if restore else ways.DISMISSED)
            return len(answers)

    def check_label(self, label: str) -> None:
        """Refuse text that cannot be a label of this table."""
        for name in self._target.names_in(label):
            self.check_text(name)
        if fault := self._target.fault_of(label, self.known()):
            raise InputError(fault)

    def check_name(self, name: str) -> None:
        """Refuse text that cannot be one class or one tag of this table."""
        if tags := self._target.tags:
            tags.check_single(name)
        self.check_label(name)

    def check_text(self, label: str) -> None:
        """Refuse text that this table cannot hold as a label of any kind."""
        if len(label) > _LONGEST_ANSWER or not is_printable(label):
            raise InputError(f"a label has at most {_LONGEST_ANSWER} printable characters")
        if label in self._settings.blank:
            raise InputError(f"{label!r} was named as meaning no label; skip the row instead")
        if label.encode(self.encoding, "ignore").decode(self.encoding) != label:
            raise InputError(f"the output's encoding cannot hold {label!r}; spell it another way")

    # What the journal and the output's file bring.

    def open_journal(self, journal: Journal, found: Differences) -> None:
        """Write answers to this journal from now on, beginning with how the table differs."""
        with self.lock:
            self.journal = journal
            journal.add_event("start", column=self._table.label)
            for row, was in found.edited.items():
                self._enter(row, was, ways.EDITED)
            for row, was in found.missing.items():
                self._enter(row, was, ways.LOST)
            for key, label in found.deleted.items():
                journal.add(Entry(self._table.label, key, label, label, ways.DELETED))

    def take_edits(self, edited: dict[int, str], is_deleted: Array) -> None:
        """Follow the output's file, in which rows have got other labels, or have been deleted."""
        with self.lock:
            for row in np.flatnonzero(is_deleted & (self.record.given != "")).tolist():
                self._enter(row, self.record.given[row], ways.DELETED)
                self._set(row, "")
            self.is_deleted = is_deleted
            for row, label in edited.items():
                was = self._set(row, label)
                self._enter(row, was, ways.EDITED if label else ways.LOST)
                self.missing |= {} if label else {row: was}
            self._changed()

    def close(self) -> None:
        """Take no more answers, so that one last save holds them all."""
        with self.lock:
            self._is_closed = True

    def write_journal(self) -> None:
        with self.lock:
            if self.journal:
                self.journal.write()
            self.n_safe = self.n_changes

    # What the commands do.

    def fill(self, fit: Fit, has_guess: Array, refill: bool) -> None:
        """Put guesses in the blanks and, with `refill`, in place of the earlier guesses.

        That ends an audit. Without `refill`, an audit's guesses stay, and its blanks stay blank.
        """
        with self.lock:
            self._check_open()
            record, earlier = self.record, self.record.guess.copy()
            if refill:
                self._end_audit()
                record.set_guesses(np.flatnonzero(earlier != ""), "", np.nan)
            is_open = (record.given == "") & (record.audit == 0) & ~self.is_deleted
            if self.is_auditing:
                record.shown |= is_open & (record.guess != "")
            rows, record.filled = np.flatnonzero(is_open & has_guess & ~record.guessed), True
            bounds = "" if fit.bounds is None else fit.bounds[rows]
            record.set_guesses(rows, fit.guesses[rows], fit.confidence[rows], bounds)
            if len(rows := np.flatnonzero(record.guessed & np.isnan(record.confidence))):
                record.set_confidence(rows, fit.confidence_of(rows, record.guess[rows]))
            self._guesses = set(record.guess)
            self.has_replaced_guesses |= bool(
                np.any(record.guessed & (earlier != "") & (earlier != record.guess))
            )
            self._changed()

    def adopt_guesses(self, guesses: Array, column: str, target: Target) -> None:
        """Fill the blanks with guesses that were made elsewhere, and stand in a user's column.

        `target` is the kind of label that they show. No audit may be under way.
        """
        with self.lock:
            self._target = target
            if column == self._table.label:
                self._put([Answer(row, "") for row in range(len(guesses))], ways.EDITED)
            rows = np.flatnonzero(self.record.given == "")
            self.record.set_guesses(rows, guesses[rows], np.nan)
            # Without one of lsgc's, a user's own column of confidence would be taken for it.
            self.record.filled = bool(self._table.own.rivals)
            self._guesses = set(self.record.guess)
            self._changed()

    def draw(self, count: int, made_in: str | None = None) -> Array:
        """Add up to so many rows to the audit, or start one, and empty their labels to ask anew."""
        with self.lock:
            record, keys = self.record, self._table.keys
            audit = self.live_audit()
            if audit is None:
                record.set_guesses(np.flatnonzero(~record.guessed | self.is_deleted), "", np.nan)
                audit = sampling.start(record, self._target, made_in)
            is_present = (record.guess != "") & ~self.is_deleted
            rows = sampling.draw(
                record, audit, is_present, count, self._settings.seed, self._target
            )
            record.audit[rows] = len(audit.drawn) + 1 + np.arange(len(rows))
            record.shown[rows] = False
            drawn = audit.drawn | dict(zip(keys[rows], record.guess[rows], strict=True))
            self.audit = audit.model_copy(update={"drawn": drawn})
            self.withhold_confirmed(rows)
            self._changed()
            return rows

    def withhold_confirmed(self, rows: Array) -> int:
        """Empty those of these rows that are drawn, and have their guess for a label.

        The guess was in view then, so the label is no blind answer. Returns their number.
        """
        with self.lock:
            record = self.record
            rows = rows[(record.audit[rows] > 0) & (record.given[rows] == record.guess[rows])]
            if len(rows) and (audit := self.live_audit()):
                confirmed = [*audit.confirmed, *self._table.keys[rows]]
                self.audit = audit.model_copy(update={"confirmed": confirmed})
                self._put([Answer(row, "") for row in rows.tolist()], ways.DRAWN)
            return len(rows)

    def live_audit(self) -> AuditRecord | None:
        """The audit under way. If it came without its record, the table must be whole."""
        if self.audit and self.audit.answers is None:
            return self.audit
        return sampling.infer(self.record, self._table, self._target) if self.is_auditing else None

    def start_round(self) -> None:
        """Take the last round's numbers away. Undisputed rows that were passed over are skipped."""
        with self.lock:
            record = self.record
            numbered, blank = record.next > 0, record.given == ""
            if (numbered & ~blank).any():
                record.skipped |= numbered & blank & (record.votes == "")
            record.next[:] = 0

    def number(self, rows: Array, votes: Sequence[str] | None = None) -> None:
        """Number rows for a person to label, and take their guesses out of sight."""
        with self.lock:
            record = self.record
            record.next[:], record.shown[rows] = 0, False
            record.next[rows] = np.arange(1, len(rows) + 1)
            if votes is not None:
                record.votes[rows], record.skipped[rows] = votes, False

    def _standardise(self) -> None:
        """Labels that were read before they were known to be tags get their standard spelling."""
        if (tags := self._target.tags) and not self._table.tags:
            record = self.record
            record.given[:], record.guess[:] = map(tags.standardised, (record.given, record.guess))
            self._counts, self._guesses = Counter(record.given), set(record.guess)

    def _take_up(self, audit: AuditRecord) -> None:
        """Go on with a recorded audit, whatever has happened to the table's cells since."""
        table, found = self._table, self._table.record
        if sampling.is_of_another_draw(audit, table):
            self.audit = None
            self.warnings.append("its settings record another draw for an audit, which is not used")
            return
        if newer := table.journalled.audit:
            self.audit = audit = validate(AuditRecord, newer, "audit")
        elif self._target.has_names:
            self.audit = audit = sampling.with_classes_renamed(audit, table, self._target)
        sampling.mark_drawn(self.record, audit, table)
        self._counts = Counter(self.record.given)
        unnumbered = np.flatnonzero((self.record.audit > 0) & (found.audit == 0))
        if (self.record.given[unnumbered] == "").any() and found.guessed[unnumbered].any():
            if n_confirmed := self.withhold_confirmed(unnumbered):
                self.warnings.append(f"{n_confirmed} drawn row(s) {sampling.ASKED_ANEW}")
        elif n_answered := np.sum(self.record.given[unnumbered] != ""):
            self.warnings.append(
                f"{n_answered} drawn row(s) have no number in {table.own.names.audit}. If this is "
                "a copy from before the draw, their labels are no blind answers"
            )

    def _end_audit(self) -> None:
        """Keep its answers for its figures, and give unanswered rows their confirmations back."""
        if not self.is_auditing:
            return
        record, keys = self.record, self._table.keys
        try:
            audit = self.live_audit()
        except InputError:
            audit = None  # It has no figures to keep.
        drawn = np.flatnonzero(record.audit)
        record.audit[:] = 0
        if audit:
            answers = {keys[row]: record.given[row] for row in drawn if not self.is_deleted[row]}
            self.audit = audit.model_copy(update={"answers": answers})
            unanswered = {key for key in audit.confirmed if answers.get(key) == ""}
            rows = [row for row in drawn.tolist() if keys[row] in unanswered]
            self._put([Answer(row, record.guess[row]) for row in rows], ways.RESTORED)

    def _check_open(self) -> None:
        if self._is_closed:
            raise Conflict("lsgc is stopping, and has not kept this answer")

    def _check_replacing(self, old: str, new: str) -> None:
        self._check_open()
        target = self._target
        noun = target.noun if target.has_names else "class"
        if not target.has_names or old not in self.known():
            raise InputError(f"there is no {noun} {old!r}")
        if new == old:
            raise InputError(f"the {noun} is called {old!r} already")
        if old in count_names(target, self._lent):
            raise InputError(
                f"{old!r} is also a {noun} of a table that is learnt from; change it there"
            )
        if new:
            self.check_name(new)
        elif self.is_auditing and old in count_names(target, {*+self._counts, *self._guesses}):
            raise InputError(
                f"the audit speaks of {old!r}, so that cannot be removed. Merge it into another "
                f"{noun}, or end the audit by filling afresh"
            )

    def _check_row(self, answer: Answer, how: str) -> None:
        self._check_open()
        row, record = answer.row, self.record
        if not 0 <= row < len(record.given):
            raise InputError(f"there is no row {row}")
        title = self._table.title(row)
        if self.is_deleted[row]:
            raise Conflict(f"{title} has been deleted from the output")
        if answer.was is not None and record.given[row] not in (answer.was, answer.label):
            now = repr(record.given[row]) if record.given[row] else "no label"
            raise Conflict(f"{title} has got {now} in another tab, or in the file")
        if how in _WITH_GUESS_IN_VIEW and record.audit[row] and not record.given[row]:
            raise Conflict(f"{title} has been drawn for the audit, which asks without the guess")

    def _spelt(self, answer: str, known: list[str]) -> str:
        answer = plain(answer)
        return answer if answer in known else self._target.respelt(answer, known)

    def _take_back(self, before: Sequence[Answer], n_class_changes: int) -> None:
        if n_class_changes != self._n_class_changes:
            raise InputError("that cannot be undone, since the classes have changed")
        for answer in before:
            self._check_row(answer, ways.UNDONE)
        self._put(before, ways.UNDONE)

    def _set_all(self, given: Array, guess: Array, audit: AuditRecord | None, how: str) -> None:
        """Set every row's label and guess, after a change to the classes or the tags.

        The audit's record must match its answers, so it goes into the journal with them.
        """
        record, rows = self.record, np.flatnonzero(given != self.record.given).tolist()
        if self.journal and rows and audit and audit is not self.audit:
            self.journal.add_event("audit", column=self._table.label, record=audit.model_dump())
        self.audit, self._n_class_changes = audit, self._n_class_changes + 1
        self.has_replaced_guesses |= bool(np.any(guess != record.guess))
        record.guess[:] = guess
        record.shown &= guess != ""
        self._guesses = set(guess)
        self._put([Answer(row, given[row]) for row in rows], how)

    def _put(self, answers: Sequence[Answer], how: str) -> None:
        for row, label, skipped, _ in answers:
            was, self.record.skipped[row] = self._set(row, label), skipped
            self._enter(row, was, how)
        self._changed()

    def _set(self, row: int, label: str) -> str:
        """Returns the label that the row had."""
        was, self.record.given[row] = self.record.given[row], label
        self._counts.update({label: 1})
        self._counts.subtract({was: 1})
        self.missing.pop(row, None)
        return str(was)

    def _enter(self, row: int, was: str, how: str) -> None:
        if self.journal:
            label, skipped = str(self.record.given[row]), bool(self.record.skipped[row])
            self.journal.add(
                Entry(self._table.label, self._table.keys[row], label, was, how, skipped)
            )

    def _changed(self) -> None:
        """If the journal cannot be written now, whoever `on_change` wakes tries again."""
        self.n_changes += 1
        with suppress(OSError):
            self.write_journal()
        self.on_change()
