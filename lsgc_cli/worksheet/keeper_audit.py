"""The part of the `LabelKeeper` that starts, resumes and ends an audit.

An audit draws guesses at random and asks a person for the true labels of those rows. The answers
must be blind: the person must not have seen the guess.
"""

from collections import Counter

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.tables.journal import DRAWN, RESTORED
from lsgc_cli.validation import validate
from lsgc_cli.worksheet import audit_sample
from lsgc_cli.worksheet.answers import Answer
from lsgc_cli.worksheet.keeper_state import KeeperState
from lsgc_cli.worksheet.settings import AuditRecord


class KeeperAudit(KeeperState):
    """The methods of a `LabelKeeper` that concern its audit. This class is only a base of it."""

    @property
    def is_auditing(self) -> bool:
        """Whether an audit is under way, which means that some row is marked as drawn."""
        return bool(self.record.audit.any())

    @property
    def audited_column(self) -> str | None:
        """The user's column that holds the guesses under audit, if lsgc did not make them."""
        return self.audit.made_in if self.audit and self.is_auditing else None

    def current_audit(self) -> AuditRecord | None:
        """Return the record of the audit that is under way, or None if there is none.

        The caller holds the lock.

        If the table came without that record, the record is inferred from the cells. That raises
        an `InputError` if the cells show damage.
        """
        if self.audit and not self.audit.has_ended:
            return self.audit
        if self.is_auditing:
            return audit_sample.infer_audit(self.record, self._table, self._target)
        return None

    def draw(self, count: int, made_in: str | None = None) -> Array:
        """Draw up to `count` more rows for the audit, or start one, and return their positions.

        The guesses of the drawn rows are taken out of view. `made_in` names the user's column
        that the guesses came from, if lsgc did not make them.
        """
        with self.lock:
            record = self.record
            audit = self.current_audit()
            if audit is None:
                # A new audit is of the guesses that stand, so all others are forgotten.
                record.set_guesses(np.flatnonzero(~record.guessed | self.is_deleted), "", np.nan)
                audit = audit_sample.start_audit(record, self._target, made_in)
            has_guess = (record.guess != "") & ~self.is_deleted
            rows = audit_sample.draw_rows(
                record, audit, has_guess, count, self._settings.seed, self._target
            )
            record.audit[rows] = len(audit.drawn) + 1 + np.arange(len(rows))
            record.shown[rows] = False
            newly_drawn = dict(zip(self._table.keys[rows], record.guess[rows], strict=True))
            self.audit = audit.model_copy(update={"drawn": audit.drawn | newly_drawn})
            self.withhold_confirmed(rows)
            self._finish_change()
            return rows

    def withhold_confirmed(self, rows: Array) -> int:
        """Remove the label from each of these rows that is drawn and whose label equals its guess.

        Such a label confirmed a guess that was in view, so it is not a blind answer, and the row
        must be asked about again. Return the number of those rows.
        """
        with self.lock:
            record = self.record
            rows = rows[(record.audit[rows] > 0) & (record.given[rows] == record.guess[rows])]
            if not len(rows):
                return 0
            audit = self.current_audit()
            if audit:
                confirmed = [*audit.confirmed, *self._table.keys[rows]]
                self.audit = audit.model_copy(update={"confirmed": confirmed})
                self._apply([Answer(row, "") for row in rows.tolist()], DRAWN)
            return len(rows)

    def _resume_audit(self, audit: AuditRecord) -> None:
        """Go on with a saved audit, whatever has happened to the table's cells since."""
        table = self._table
        if audit_sample.is_of_another_draw(audit, table):
            self.audit = None
            self.warnings.append("its settings record another draw for an audit, which is not used")
            return
        if table.journalled.audit:  # The journal has a newer record than the settings.
            audit = validate(AuditRecord, table.journalled.audit, "audit")
        elif self._target.has_names:
            audit = audit_sample.follow_renamed_guesses(audit, table, self._target)
        self.audit = audit
        audit_sample.mark_drawn(self.record, audit, table)
        self._label_counts = Counter(self.record.given)
        self._check_unnumbered_rows()

    def _check_unnumbered_rows(self) -> None:
        """Deal with drawn rows that lack their audit number in the file.

        If some of them still show their guess, the file is a copy from before the draw, and its
        confirmed guesses are withheld. Otherwise their labels stay, with a warning.
        """
        in_file = self._table.record
        unnumbered = np.flatnonzero((self.record.audit > 0) & (in_file.audit == 0))
        is_labelled = self.record.given[unnumbered] != ""
        if not is_labelled.all() and in_file.guessed[unnumbered].any():
            n_confirmed = self.withhold_confirmed(unnumbered)
            if n_confirmed:
                self.warnings.append(f"{n_confirmed} drawn row(s) {audit_sample.ASKED_ANEW}")
        elif is_labelled.any():
            self.warnings.append(
                f"{is_labelled.sum()} drawn row(s) have no number in "
                f"{self._table.record_columns.names.audit}. If this is a copy from before the "
                "draw, their labels are no blind answers"
            )

    def _end_audit(self) -> None:
        """End the audit, if one is under way, and keep its answers so that its figures remain.

        A row whose confirmed guess was withheld, and that got no answer, gets that label back.
        """
        if not self.is_auditing:
            return
        record = self.record
        keys = self._table.keys
        try:
            audit = self.current_audit()
        except InputError:
            audit = None  # A damaged audit has no figures to keep.
        drawn = np.flatnonzero(record.audit)
        record.audit[:] = 0
        if audit:
            answers = {keys[row]: record.given[row] for row in drawn if not self.is_deleted[row]}
            self.audit = audit.model_copy(update={"answers": answers})
            unanswered = {key for key in audit.confirmed if answers.get(key) == ""}
            rows = [row for row in drawn.tolist() if keys[row] in unanswered]
            self._apply([Answer(row, record.guess[row]) for row in rows], RESTORED)
