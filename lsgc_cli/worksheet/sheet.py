"""The worksheet: a table, the origin of each label, and the model that fills in the rest."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.columns.schema import Schema
from lsgc_cli.errors import InputError
from lsgc_cli.files import file_checksum
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.sources import errors_naming
from lsgc_cli.tables.spelling import respellings
from lsgc_cli.worksheet.encoded_tables import EncodedTables
from lsgc_cli.worksheet.keeper import LabelKeeper
from lsgc_cli.worksheet.leaky_columns import leave_out_leaky_columns
from lsgc_cli.worksheet.settings_resolution import ResolvedSettings, resolve_settings
from lsgc_cli.worksheet.table_reading import read_tables
from lsgc_cli.worksheet.table_warnings import (
    changed_guess_notes,
    interval_column_warnings,
    labelled_twice_warnings,
)
from lsgc_cli.worksheet.target import Findings, Fit, Target
from lsgc_cli.worksheet.target_kind import find_target

if TYPE_CHECKING:
    from lsgc_cli.labelling.suggestion.suggester import Suggester

_SUBFOLDER_HINT = "if the subfolders are not classes, give --no-folder-labels"
"""The advice for a folder whose subfolders were taken as labels, perhaps wrongly."""
_MISTYPED_NAME_SIMILARITY = 0.8
"""The `difflib` ratio from which `--label` may be a slip for a column. It was set by judgement."""


class Worksheet(EncodedTables):
    """The labelling of one table: its settings, its labels, and the steps of learning from them.

    Rows are given by position. The table's own rows come first, and `len` counts those. They are
    followed by the rows of the *extra tables*, which are learnt from but never changed.

    Parameters
    ----------
    path : Path
        A table's file, or a folder of pictures or texts.
    flags : dict or None
        The `Settings` that the user gave, which override saved ones.
    use_saved : bool
        Whether to use the settings that were saved beside the tables.
    label_optional : bool
        Whether the column of labels may be absent, which leaves every row without a label.
    refill : bool
        Whether the user takes the table for one that lsgc filled, as `--refill` implies.
    learns : bool
        Whether anything will be learnt. If not, as in an audit, no feature's cell is refused, and
        the extra tables are not read.
    uses_labels : bool
        Whether the labels matter. If not, as in finding groups, labels that are not tags are taken
        as classes, since any text is a valid class.

    Attributes
    ----------
    digest : str
        The digest of the table's file from before it was read. It is empty for a folder.
    settings : Settings
        The flags, combined with the saved settings.
    saved : SettingsFile
        The settings file as it was read.
    history : History
        What is known of the table's past, with all that `remember` has added since.
    target : Target
        The kind of label.
    keeper : LabelKeeper
        The owner of the table's labels.
    notes : list of str
        Messages on how the table was taken. Some begin with "warning:".
    warnings : list of str
        Messages on input that can be read, but is probably not meant.

    The attributes and methods that concern the features are those of `EncodedTables`.
    """

    def __init__(
        self,
        path: Path,
        flags: dict[str, Any] | None = None,
        *,
        use_saved: bool = True,
        label_optional: bool = False,
        refill: bool = False,
        learns: bool = True,
        uses_labels: bool = True,
    ) -> None:
        self.digest = file_checksum(path) if path.is_file() else ""
        self._flags = flags or {}
        resolved = resolve_settings(path, self._flags, use_saved)
        self.settings = resolved.settings
        self.saved = resolved.saved
        self.history = resolved.saved.history
        tables, counters = read_tables(path, resolved, label_optional, refill, learns)
        if learns and uses_labels:
            leave_out_leaky_columns(tables)
        super().__init__(tables, counters, self.settings.seed)
        self.target, target_notes = self._find_first_target(resolved, uses_labels)
        self._extra_labels = self._read_extra_labels()
        self.keeper = LabelKeeper(
            self.table, self.target, self.settings, self._extra_labels, self.history.audit
        )
        change_notes = [note for table in tables for note in changed_guess_notes(table)]
        self.notes = [*resolved.notes, *change_notes, *target_notes]
        self.warnings = list(self._input_warnings())
        if self._has_chosen_labels(resolved):
            self.remember(chosen=True)

    def __len__(self) -> int:
        return len(self.record.given)

    # Labels and settings.

    @property
    def record(self) -> Record:
        """The table's labels and guesses as they stand now. Only the keeper changes them."""
        return self.keeper.record

    def labels(self, record: Record | None = None) -> Array:
        """Return a person's labels for the rows of all tables. No guess is among them.

        Here and in other methods, `record` may be a snapshot to use in place of the current one.
        """
        return np.concatenate([(record or self.record).given, self._extra_labels])

    def training_labels(self, record: Record | None = None) -> Array:
        """Return `labels`, with blanks for the rows whose picture cannot be read."""
        return np.where(self.unreadable, "", self.labels(record))

    @property
    def schema(self) -> Schema:
        """The schema to save: that of the features, and of any labels whose format is fixed."""
        columns = {
            name: column
            for name, column in self.saved.schema.columns.items()
            if name in self.saved.other_labels
        }
        columns |= self.table.schema.columns
        if self.target.column:
            columns[self.table.label] = self.target.column
        return Schema(columns)

    def remember(self, **changes: Any) -> None:
        """Set some fields of `history`, which is saved with the output."""
        with self.keeper.lock:
            self.history = self.history.model_copy(update=changes)

    def amend(self, **changes: Any) -> None:
        """Change some settings while the work is open, and find the target anew.

        Settings of columns take effect only when the table is next opened. A flag that set one of
        these settings is remembered as overruled.
        """
        with self.keeper.lock:
            settings = self.settings.model_copy(update=changes)
            target, _ = find_target(self.tables, settings, self.labels(), self.target.column)
            overruled = {key: self._flags[key] for key in changes if key in self._flags}
            self.remember(overruled=overruled | self.history.overruled)
            if target.kind != self.target.kind:
                self.remember(rounds=[])
            self.settings = settings
            self.target = target
            self._extra_labels = self._read_extra_labels()
            self.keeper.set_target(target)

    # Learning and filling.

    def check_labels(self) -> None:
        """Raise an `InputError` if nothing can be filled from the labels, before any slow work."""
        try:
            self.target.check(self.labels())
        except InputError as error:
            hint = f"; {_SUBFOLDER_HINT}" if self.table.is_folder and any(self.table.labels) else ""
            raise InputError(
                f"{self.table.path}: column {self.table.label!r}: {error}{hint}"
            ) from None

    def fit(self, record: Record | None = None) -> Fit:
        """Learn from a person's labels. Only one thread at a time may call this."""
        space = self.space
        labels = self.training_labels(record)
        with errors_naming(self.table.path):
            return self.target.fit(space, self.encoder, labels)

    def can_guess(self) -> Array:
        """Return a mask of the table's rows that lack a label, are readable and are not deleted."""
        return (self.record.given == "") & ~self.unreadable[: len(self)] & ~self.keeper.is_deleted

    def fill(self, fit: Fit, refill: bool = False) -> None:
        """Put the fit's guesses in the blanks, as `LabelKeeper.fill` describes.

        A row that had a label when the fit was made gets no guess.
        """
        self.keeper.fill(fit, self._guessed_by(fit), refill)

    def adopt_guesses(self, column: str) -> tuple[str, list[str]]:
        """Take the labels in a user's column, which were made elsewhere, as the guesses to audit.

        Return the column's name as the table spells it, and notes on labels that were respelt. If
        an audit of that column is under way, it just goes on.
        """
        name, written = self.table.labels_in(column, self.target.tags)
        is_label_column = name == self.table.label
        if name == self.keeper.audited_column:
            return name, []
        with errors_naming(self.table.path):
            if self.keeper.is_auditing:
                raise InputError(
                    "it holds an audit already. Leave out --guesses to add to that, or start from "
                    "a table without one"
                )
            if is_label_column and (self.record.guess != "").any():
                raise InputError(
                    f"its column {name!r} holds both guesses and a person's labels; leave out "
                    "--guesses to audit those guesses"
                )
            given = np.zeros(0, object) if is_label_column else self.labels()
            all_labels = np.append(given, written)
            self.target, _ = find_target(self.tables, self.settings, all_labels, None)
            guesses = self.target.match_spelling(given[given != ""], written, self.target)
        self.keeper.adopt_guesses(guesses, name, self.target)
        if not is_label_column and name not in self.settings.ignore:
            ignore = [*self.settings.ignore, name]  # Guesses are never a feature.
            self.settings = self.settings.model_copy(update={"ignore": ignore})
        return name, [f"column {name!r}: {note}" for note in respellings(written, guesses)]

    def choose(self, count: int, fit: Fit, record: Record | None = None) -> Array:
        """Return up to `count` of the table's rows to label next, best first.

        Rows that are in dispute after a merge come first, and then the most informative ones.
        """
        record = record or self.record
        n_own = len(self)
        is_labelled = self.labels(record) != ""
        is_skipped = np.zeros(len(is_labelled), bool)
        is_skipped[:n_own] = record.skipped
        is_eligible = np.zeros(len(is_labelled), bool)
        is_unusable = self.unreadable[:n_own] | self.keeper.is_deleted
        is_eligible[:n_own] = ~is_unusable & (record.audit == 0)
        is_open = (is_eligible & ~is_labelled & ~is_skipped)[:n_own]
        disputed = np.flatnonzero(is_open & (record.votes != ""))[:count]
        is_labelled[disputed] = True  # They will be, so the other rows should differ from them.
        others = self._suggester.choose(
            count - len(disputed), is_labelled, fit.uncertainty, is_skipped, is_eligible
        )
        return np.concatenate([disputed, others])

    @cached_property
    def _suggester(self) -> "Suggester":
        from lsgc_cli.labelling.suggestion.suggester import Suggester

        return Suggester(self.space, self.settings.seed)

    def _guessed_by(self, fit: Fit) -> Array:
        """Return a mask of the table's readable rows that had no label when the fit was made."""
        return ((fit.labels == "") & ~self.unreadable)[: len(self)]

    # What the user is told.

    def findings(self, fit: Fit, record: Record | None = None) -> Findings:
        """Report how far the table's guesses can be trusted, and which labels are suspects."""
        record = record or self.record
        findings = fit.findings(record, self.history.chosen, self.describe)
        column = self.keeper.audited_column
        if not column:
            return findings
        # The model did not make these guesses, so it counts them but does not judge them.
        unfilled = replace(record, shown=np.zeros(len(self), bool))
        of_labels = fit.findings(unfilled, self.history.chosen, self.describe)
        origin = f"The guesses came from {column!r}, so only their audit tells their error."
        statements = [origin, *of_labels.statements]
        return replace(of_labels, counts=findings.counts, statements=statements)

    def note_error(self, fit: Fit, step: int = 1) -> None:
        """Add the fit's estimated error to `history.rounds`.

        Rounds with as many labels or more are dropped. So is the last round if it has fewer than
        `step` labels more than the one before, which keeps about one round for every `step` labels.
        """
        blank = np.flatnonzero(self._guessed_by(fit))
        if fit.expected_errors is None or not len(blank):
            return
        n_labels = int(np.sum(fit.labels != ""))
        rounds = [(size, error) for size, error in self.history.rounds if size < n_labels]
        if len(rounds) > 1 and rounds[-1][0] - rounds[-2][0] < step:
            rounds.pop()
        error = float(f"{fit.expected_errors[blank].mean():.4g}")
        self.remember(rounds=[*rounds, (n_labels, error)])

    def no_blank_warnings(self) -> Iterator[str]:
        """Yield a warning with the likely cause, if every row of the table came with a label."""
        if (self.table.labels != "").all():
            if self.table.is_folder:
                remedy = _SUBFOLDER_HINT
            else:
                remedy = "if a word such as NA marks none, name it with --blank"
            yield f"warning: no label was blank; {remedy}"

    def new_column_notes(self) -> Iterator[str]:
        """Yield a note if the column of labels is new to the table.

        The note names any similar column, since a mistyped `--label` would otherwise silently make
        a feature of the real labels.
        """
        table = self.table
        if table.label not in table.cells and len(self.tables) == 1:
            names = {name.casefold(): name for name in table.cells}
            similar = get_close_matches(
                table.label.casefold(), names, 1, cutoff=_MISTYPED_NAME_SIMILARITY
            )
            hint = f"; did you mean --label {names[similar[0]]!r}?" if similar else ""
            yield f"added the column {table.label!r} for the labels{hint}"

    # The steps of opening.

    def _find_first_target(
        self, resolved: ResolvedSettings, uses_labels: bool
    ) -> tuple[Target, list[str]]:
        """Return the result of `find_target` for the labels as they were read."""
        labels = np.concatenate([table.labels for table in self.tables])
        saved_columns = self.saved.schema.columns
        if resolved.extra_tables:
            saved_columns = resolved.extra_tables[0].saved.schema.columns | saved_columns
        settings = self.settings
        if not (uses_labels or self.table.tags):
            settings = settings.model_copy(update={"take_as": "classes"})
        with errors_naming(self.table.path):
            return find_target(self.tables, settings, labels, saved_columns.get(self.table.label))

    def _read_extra_labels(self) -> Array:
        """Return the labels of all extra tables, with this table's separator between any tags."""
        tags = self.target.tags
        parts = [np.zeros(0, object)]
        for table in self.tables[1:]:
            with errors_naming(table.path):
                parts.append(tags.standardised(table.labels, table.tags) if tags else table.labels)
        return np.concatenate(parts)

    def _input_warnings(self) -> Iterator[str]:
        """Yield the `warnings`, each of which names the file that it is about."""
        for table in self.tables:
            for warning in table.warnings():
                yield f"{table.path}: {warning}"
        for warning in [*self.target.warnings(self.labels()), *self.keeper.warnings]:
            yield f"{self.table.path}: {warning}"
        yield from labelled_twice_warnings(self.tables)
        if self.target.kind == "numbers":
            yield from interval_column_warnings(self.table)

    def _has_chosen_labels(self, resolved: ResolvedSettings) -> bool:
        """Return whether the tables show that rows were suggested, or that guesses were checked."""
        own = self.table.record_columns
        return bool(
            any(table.record_columns.names.next in table.cells for table in self.tables)
            or any(extra.saved.history.chosen for extra in resolved.extra_tables)
            or own.confirmed.any()
            or own.corrected.any()
        )
