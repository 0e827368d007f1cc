"""The worksheet: a table, the origin of each label, and the model that fills in the rest."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import STRAY_SHARE
from lsgc_cli.columns.schema import Schema
from lsgc_cli.errors import InputError
from lsgc_cli.files import digest_of
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.sources import naming
from lsgc_cli.tables.spelling import respellings
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.keeper import LabelKeeper
from lsgc_cli.worksheet.leaks import leave_out_leaks
from lsgc_cli.worksheet.resolving import Resolved
from lsgc_cli.worksheet.settings import FILE_KEYS, Saved, Settings
from lsgc_cli.worksheet.target import Findings, Fit
from lsgc_cli.worksheet.target_kind import find_target

if TYPE_CHECKING:
    from lsgc_cli.encoding.table import Encoded, TableEncoder
    from lsgc_cli.labelling.representation.space import Space
    from lsgc_cli.labelling.suggestion.suggester import Suggester

_NOT_CLASSES = "if the subfolders are not classes, give --no-folder-labels"
_EXCERPT = 50
"""So many characters of a text show which row is meant."""
_MANY_CHANGES = 10
"""Fewer changed guesses than this are never taken for an accident."""


class Worksheet:
    """Rows are given by position. Those of a table to learn from follow the table's own.

    Parameters
    ----------
    flags : dict
        The `Settings` that the user gave, which override saved ones.
    use_saved : bool
        Whether to use the settings that were saved beside the tables.
    label_optional, refill : bool
        As for `Table`.
    learns : bool
        Whether anything will be learnt. If not, as in an audit, no feature's cell is refused, and
        the tables to learn from are not read.
    uses_labels : bool
        If not, as in finding groups, labels that are not tags count as classes, which any can be.

    Attributes
    ----------
    table : Table
    digest : str
        Of its file, from before it was read.
    tables : list of Table
        The table, followed by those that it learns from.
    counters : list of str
        The columns that are left out because they only count the rows.
    keeper : LabelKeeper
        The owner of the table's labels.
    target : Target
        What kind of thing a label is.
    notes : list of str
        How the table was taken.
    doubts : list of str
        What reads well in the tables, but is probably not meant.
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
        self.digest = digest_of(path) if path.is_file() else ""
        self._flags = flags or {}
        resolved = Resolved.of(path, self._flags, use_saved)
        self.settings, self.saved, self.history = (
            resolved.settings,
            resolved.saved,
            resolved.saved.history,
        )
        self.tables, self.counters = _read_tables(path, resolved, label_optional, refill, learns)
        self.table = table = self.tables[0]
        if learns and uses_labels:
            leave_out_leaks(self.tables)
        labels = np.concatenate([each.labels for each in self.tables])
        lent_columns = resolved.teachers[0].saved.schema.columns if resolved.teachers else {}
        saved_column = (lent_columns | self.saved.schema.columns).get(table.label)
        settings = self.settings
        if not (uses_labels or table.tags):
            settings = settings.model_copy(update={"take_as": "classes"})
        with naming(path):
            self.target, notes = find_target(self.tables, settings, labels, saved_column)
        self._lent = self._lent_labels()
        self.keeper = LabelKeeper(table, self.target, self.settings, self._lent, self.history.audit)
        labels = self.labels()
        self.notes = [*resolved.notes, *self._changes(), *notes]
        self.warnings = [
            f"{each.path}: {doubt}" for each in self.tables for doubt in each.warnings()
        ]
        self.warnings += [f"{path}: {doubt}" for doubt in self.target.warnings(labels)]
        self.warnings += [f"{path}: {doubt}" for doubt in self.keeper.warnings]
        self.warnings += _labelled_twice(self.tables)
        own = table.own
        theirs = {own.names.low, own.names.high} & {*own.present} - {*own.bounds}
        if theirs and self.target.kind == "numbers":
            self.warnings.append(
                f"{path}: {min(theirs)} is yours; rename it to get whole intervals"
            )
        asked = any(each.own.names.next in each.cells for each in self.tables)
        asked |= any(each.saved.history.chosen for each in resolved.teachers)
        if asked or own.confirmed.any() or own.corrected.any():
            self.remember(chosen=True)

    @property
    def record(self) -> Record:
        """The table's labels as they stand now. Only the keeper changes them."""
        return self.keeper.record

    def __len__(self) -> int:
        return len(self.record.given)

    def labels(self, record: Record | None = None) -> Array:
        """A person's labels, on the rows of all tables. No guess is among them."""
        return np.concatenate([(record or self.record).given, self._lent])

    def _lent_labels(self) -> Array:
        """The labels of the tables that are learnt from, with this table's mark between tags."""
        lent, tags = [np.zeros(0, object)], self.target.tags
        for table in self.tables[1:]:
            with naming(table.path):
                lent.append(tags.standardised(table.labels, table.tags) if tags else table.labels)
        return np.concatenate(lent)

    def learnt_labels(self, record: Record | None = None) -> Array:
        """As `labels`, without those of pictures that cannot be read."""
        return np.where(self.unreadable, "", self.labels(record))

    def remember(self, **changes: Any) -> None:
        with self.keeper.lock:
            self.history = self.history.model_copy(update=changes)

    def amend(self, **changes: Any) -> None:
        """Change settings while the work is open. Those of columns count from the next opening."""
        with self.keeper.lock:
            settings = self.settings.model_copy(update=changes)
            target, _ = find_target(self.tables, settings, self.labels(), self.target.column)
            flags = {key: self._flags[key] for key in changes if key in self._flags}
            self.remember(overruled=flags | self.history.overruled)
            if target.kind != self.target.kind:
                self.remember(rounds=[])
            self.settings, self.target = settings, target
            self._lent = self._lent_labels()
            self.keeper.set_target(target)

    @cached_property
    def features(self) -> pd.DataFrame:
        """The columns to encode. The index names rows: "12", "12 of old.csv" or "cats/a.png"."""
        frames = []
        for each in self.tables:
            names = pd.Index(each.cells["path"]) if each.is_folder else each.cells.index
            names = names if each is self.table else names.astype(str) + f" of {each.path.name}"
            frames.append(each.features.set_axis(names))
        return pd.concat(frames) if frames[1:] else frames[0]

    @cached_property
    def encoder(self) -> "TableEncoder":
        from lsgc_cli.encoding.table import encoder_for

        with naming(self.table.path):
            return encoder_for(self.table, self.features)

    @cached_property
    def _encoded(self) -> "Encoded":
        """The features of all rows. This is slow with pictures or a pretrained model."""
        encoder = self.encoder
        with naming(self.table.path):
            encoded = encoder.encode_values(self.features)
            if len(self.features) - len(encoded.unreadable) < 2:
                encoded.complete()
        return encoded

    @cached_property
    def unreadable(self) -> Array:
        """A mask of the rows, of all tables, whose picture cannot be read.

        Their labels stay, but are not learnt from, and they are neither guessed nor suggested.
        """
        return np.isin(np.arange(len(self.features)), list(self._encoded.unreadable))

    @property
    def schema(self) -> Schema:
        """How the table's features are read, and its labels if that is fixed."""
        labels = {self.table.label: self.target.column} if self.target.column else {}
        others = {
            n: c for n, c in self.saved.schema.columns.items() if n in self.saved.other_labels
        }
        return Schema(others | self.table.schema.columns | labels)

    def columns_taken(self) -> str:
        """How each column was encoded, what was left out, and which pictures cannot be read."""
        from lsgc_cli.encoding.table import column_summary

        # The rows are encoded first, since the summary counts the texts that a model cut.
        unreadable = self._encoded.unreadable
        lines = [column_summary(self.encoder, self.counters)]
        lines += [f"warning: {warning}:" for warning in self.picture_warnings()]
        return "\n".join([*lines, *(f"  {error}" for error in unreadable.values())])

    def describe(self, row: int) -> str:
        """A row's name, with its picture's file or the start of its text."""
        name, schema = self.features.index[row], self.encoder.schema_
        ends = np.cumsum([len(each.cells) for each in self.tables])
        if self.tables[np.searchsorted(ends, row, "right")].is_folder:
            return str(name)
        for column in [*schema.names("image"), *schema.names("text")]:
            shown = schema.columns[column].show(self.features[column].iloc[row])
            if text := " ".join(shown.split()):
                return f"row {name} ({text[:_EXCERPT]}{'…' if len(text) > _EXCERPT else ''})"
        return f"row {name}"

    def check_labels(self) -> None:
        """Refuse, before the slow work, labels from which nothing can be filled."""
        try:
            self.target.check(self.labels())
        except InputError as error:
            hint = f"; {_NOT_CLASSES}" if self.table.is_folder and any(self.table.labels) else ""
            raise InputError(
                f"{self.table.path}: column {self.table.label!r}: {error}{hint}"
            ) from None

    def fit(self, record: Record | None = None) -> Fit:
        """Learn from a person's labels. One thread at a time may do this."""
        space, labels = self.space, self.learnt_labels(record)
        with naming(self.table.path):
            return self.target.fit(space, self.encoder, labels)

    def can_guess(self) -> Array:
        """A mask of the table's rows that have no label, and something to go by."""
        return (self.record.given == "") & ~self.unreadable[: len(self)] & ~self.keeper.is_deleted

    def fill(self, fit: Fit, refill: bool = False) -> None:
        """As `LabelKeeper.fill`. A row that had a label when the fit was made gets no guess."""
        has_guess = (fit.labels == "") & ~self.unreadable
        self.keeper.fill(fit, has_guess[: len(self)], refill)

    def adopt_guesses(self, column: str) -> tuple[str, list[str]]:
        """Take a column's labels, which were made elsewhere, for the guesses.

        Returns its name, and notes. An audit of that column, if one is under way, just goes on.
        """
        name, written = self.table.labels_in(column, self.target.tags)
        is_own = name == self.table.label
        if name == self.keeper.audited_column:
            return name, []
        with naming(self.table.path):
            if self.keeper.is_auditing:
                raise InputError(
                    "it holds an audit already. Leave out --guesses to add to that, or start from "
                    "a table without one"
                )
            if is_own and (self.record.guess != "").any():
                raise InputError(
                    f"its column {name!r} holds both guesses and a person's labels; leave out "
                    "--guesses to audit those guesses"
                )
            given = np.zeros(0, object) if is_own else self.labels()
            self.target, _ = find_target(
                self.tables, self.settings, np.append(given, written), None
            )
            guesses = self.target.spelt_beside(given[given != ""], written, self.target)
        self.keeper.adopt_guesses(guesses, name, self.target)
        if not is_own and name not in self.settings.ignore:  # Guesses are never a feature.
            self.settings = self.settings.model_copy(
                update={"ignore": [*self.settings.ignore, name]}
            )
        return name, [f"column {name!r}: {note}" for note in respellings(written, guesses)]

    def nothing_blank(self) -> Iterator[str]:
        """A warning if a person seems to have labelled every row, with the likely cause."""
        if (self.table.labels != "").all():
            remedy = "if a word such as NA marks none, name it with --blank"
            if self.table.is_folder:
                remedy = _NOT_CLASSES
            yield f"warning: no label was blank; {remedy}"

    def findings(self, fit: Fit, record: Record | None = None) -> Findings:
        """How far the table's guesses can be trusted, or those of another record of it."""
        record = record or self.record
        found = fit.findings(record, self.history.chosen, self.describe)
        if not (column := self.keeper.audited_column):
            return found
        unfilled = replace(record, shown=np.zeros(len(self), bool))
        ours = fit.findings(unfilled, self.history.chosen, self.describe)
        caution = f"The guesses came from {column!r}, so only their audit tells their error."
        return replace(ours, counts=found.counts, statements=[caution, *ours.statements])

    def note_error(self, fit: Fit, step: int = 1) -> None:
        """Add the fit's estimated error to the history, which keeps one for every `step` labels."""
        blank = np.flatnonzero(((fit.labels == "") & ~self.unreadable)[: len(self)])
        if fit.expected_errors is None or not len(blank):
            return
        n_labels = int(np.sum(fit.labels != ""))
        rounds = [pair for pair in self.history.rounds if pair[0] < n_labels]
        if len(rounds) > 1 and rounds[-1][0] - rounds[-2][0] < step:
            rounds.pop()
        error = float(f"{fit.expected_errors[blank].mean():.4g}")
        self.remember(rounds=[*rounds, (n_labels, error)])

    def choose(self, count: int, fit: Fit, record: Record | None = None) -> Array:
        """Up to so many of the table's rows to label next: disputed ones, then the most telling."""
        record, labelled = record or self.record, self.labels(record) != ""
        skipped, among = np.zeros((2, len(labelled)), bool)
        skipped[: len(self)] = record.skipped
        among[: len(self)] = ~(self.unreadable[: len(self)] | self.keeper.is_deleted) & (
            record.audit == 0
        )
        is_open = (among & ~labelled & ~skipped)[: len(self)]
        disputed = np.flatnonzero(is_open & (record.votes != ""))[:count]
        labelled[disputed] = True
        others = self._suggester.choose(
            count - len(disputed), labelled, fit.uncertainty, skipped, among
        )
        return np.concatenate([disputed, others])

    @cached_property
    def space(self) -> "Space":
        """All that is learnt without labels."""
        from lsgc_cli.labelling.representation.estimator import make_space

        block = self._encoded.block
        with naming(self.table.path):
            if len(block) < 2:
                raise InputError("there is only one row")
            unreadable = self.unreadable if self.unreadable.any() else None
            return make_space(block, self.settings.seed, set_aside=unreadable)

    def picture_warnings(self) -> list[str]:
        """A warning, if some pictures cannot be read."""
        if not (count := self.unreadable.sum()):
            return []
        return [f"{count} picture(s) cannot be read, and are neither guessed nor learnt from"]

    @cached_property
    def _suggester(self) -> "Suggester":
        from lsgc_cli.labelling.suggestion.suggester import Suggester

        return Suggester(self.space, self.settings.seed)

    def new_column(self) -> Iterator[str]:
        """A mistyped name would silently make a feature of the real labels."""
        table = self.table
        if table.label not in table.cells and len(self.tables) == 1:
            names = {name.casefold(): name for name in table.cells}
            similar = get_close_matches(table.label.casefold(), names, 1, cutoff=0.8)
            doubt = f"; did you mean --label {names[similar[0]]!r}?" if similar else ""
            yield f"added the column {table.label!r} for the labels{doubt}"

    def _changes(self) -> Iterator[str]:
        """What a person has done to the guesses, and whether a program may have done it."""
        for table in self.tables:
            own, guess = table.own, table.own.record.guess
            changed, n_confirmed = own.confirmed | own.corrected, own.confirmed.sum()
            if not changed.any():
                continue
            yield (
                f"{table.path}: {n_confirmed} guess(es) were confirmed and {own.corrected.sum()} "
                "corrected; these count as your labels"
            )
            shares = pd.Series(own.corrected[guess != ""]).groupby(guess[guess != ""])
            renamed = shares.all() & (shares.size() >= _MANY_CHANGES)
            if changed.sum() > max(_MANY_CHANGES, np.sum(guess != "") / 2):
                cause = (
                    f"rounded or emptied {own.confidence}" if n_confirmed else "changed the labels"
                )
                yield (
                    f"warning: that is most of the guesses. If you did not check them, a program "
                    f"may have {cause}, and lsgc would learn from its own guesses"
                )
            elif renamed.any():
                yield (
                    f"warning: every guess of {renamed.idxmax()!r} was changed. If you renamed "
                    f"that class, rename it in {own.names.guess} too, or lsgc learns from its own "
                    "guesses"
                )


def _labelled_twice(tables: list[Table]) -> Iterator[str]:
    """Such a row vouches for itself when it is held out, so the validated error is too low."""
    keyed = [each for each in tables if each.key_column in each.cells]
    for one, other in combinations(keyed, 2):
        if count := len({*one.keys[one.labels != ""]} & {*other.keys[other.labels != ""]}):
            yield (
                f"{count} row(s) are labelled in both {one.path} and {other.path}, and count "
                "twice. If those are rounds of one table, use only the later"
            )


def _read_tables(
    path: Path, resolved: Resolved, label_optional: bool, refill: bool, learns: bool
) -> tuple[list[Table], list[str]]:
    """The table and any that it learns from, and the columns that only count their rows."""
    settings, tolerance = resolved.settings, STRAY_SHARE if learns else 1

    def read(path: Path, layout: Settings, saved: Saved, **how: Any) -> Table:
        return Table(path, layout, optional=resolved.optional, parse=False, **saved.past, **how)

    if not (resolved.teachers and learns):
        optional = label_optional or bool(resolved.teachers)
        table = read(path, settings, resolved.saved, label_optional=optional, refill=refill)
        table.parse_features(resolved.saved.schema, tolerance=tolerance)
        return [table], table.drop_counters()
    teachers: list[Table] = []
    for teacher, file_format in zip(resolved.teachers, settings.learn_from_format, strict=True):
        layout = settings.model_copy(update={key: getattr(file_format, key) for key in FILE_KEYS})
        if separator := teacher.saved.values.get("tag_separator"):
            layout = layout.model_copy(update={"tag_separator": separator})
        like = teachers[0] if teachers else None
        teachers.append(
            read(teacher.path, layout, teacher.saved, label_optional=label_optional, like=like)
        )
    first, *others = teachers
    table = read(path, settings, resolved.saved, label_optional=True, like=first, refill=refill)
    first.parse_features(resolved.teachers[0].saved.schema, beside=table, tolerance=tolerance)
    counters = first.drop_counters()
    for each in (table, *others):
        each.parse_features(tolerance=tolerance)
    return [table, *teachers], counters
