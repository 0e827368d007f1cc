"""The worksheet: a table, the origin of each label, and the model that fills in the rest."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import STRAY_SHARE
from lsgc_cli.columns.schema import Schema
from lsgc_cli.errors import InputError
from lsgc_cli.tables.own_columns import GUESS, HIGH, LOW, NEXT
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.sources import naming
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.settings import FILE_KEYS, Resolved
from lsgc_cli.worksheet.target import Findings, Fit
from lsgc_cli.worksheet.target_kind import find_target

if TYPE_CHECKING:
    from lsgc_cli.encoding.table import Encoded, TableEncoder
    from lsgc_cli.labelling.space import Space
    from lsgc_cli.labelling.suggestion import Suggester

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
        Whether anything will be learnt. If not, as in an audit, no feature's cell is refused.

    Attributes
    ----------
    table : Table
    record : Record
        The table's labels as they stand now.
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
    ) -> None:
        resolved = Resolved.of(path, flags or {}, use_saved)
        settings = resolved.settings
        self.settings, self.history = settings, resolved.history
        self.tables, self._counters = _read_tables(path, resolved, label_optional, refill, learns)
        self.table = self.tables[0]
        self.record = self.table.own.record.copy()
        saved = (resolved.learn_from_schema.columns | resolved.schema.columns).get(self.table.label)
        with naming(path):
            self.target, notes = find_target(self.tables, settings, self.labels(), saved)
        self.notes = [*resolved.notes, *self._changes(), *notes]
        self.doubts = [f"{each.path}: {doubt}" for each in self.tables for doubt in each.doubts()]
        self.doubts += [f"{path}: {doubt}" for doubt in self.target.doubts(self.labels())]
        own = self.table.own
        if self.target.kind == "numbers" and (theirs := {LOW, HIGH} & {*own.names} - {*own.bounds}):
            self.doubts.append(f"{path}: {min(theirs)} is yours; rename it to get whole intervals")
        asked = any(NEXT in each.cells for each in self.tables)
        if asked or own.confirmed.any() or own.corrected.any():
            self.remember(chosen=True)

    def __len__(self) -> int:
        return len(self.record.given)

    def labels(self, record: Record | None = None) -> Array:
        """A person's labels, on the rows of all tables. These alone are learnt from."""
        return np.concatenate([(record or self.record).given, *(t.labels for t in self.tables[1:])])

    def remember(self, **changes: Any) -> None:
        self.history = self.history.model_copy(update=changes)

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
            return encoder_for(self.tables[-1], self.features)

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
        return Schema(self.table.schema.columns | labels)

    def columns_taken(self) -> str:
        """How each column was encoded, what was left out, and which pictures cannot be read."""
        from lsgc_cli.encoding.table import column_summary

        # The rows are encoded first, since the summary counts the texts that a model cut.
        unreadable = self._encoded.unreadable
        lines = [column_summary(self.encoder, self._counters)]
        lines += [f"warning: {warning}:" for warning in self.picture_warnings()]
        return "\n".join([*lines, *(f"  {error}" for error in unreadable.values())])

    def describe(self, row: int) -> str:
        """A row's name, with its picture's file or the start of its text."""
        name, schema = self.features.index[row], self.encoder.schema_
        table = self.table if row < len(self) else self.tables[-1]
        if table.is_folder:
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
        space, labels = self.space, np.where(self.unreadable, "", self.labels(record))
        with naming(self.table.path):
            return self.target.fit(space, self.encoder, labels)

    def can_guess(self) -> Array:
        """A mask of the table's rows that have no label, and something to go by."""
        return (self.record.given == "") & ~self.unreadable[: len(self)]

    def fill(self, fit: Fit, refill: bool = False) -> None:
        """Put guesses in the blanks and, with `refill`, in place of the earlier guesses."""
        record = self.record
        blank = self.can_guess() & (refill | ~record.guessed)
        if refill:
            record.audit[:] = 0
            record.set_guesses(np.flatnonzero(record.guessed & ~blank), "", np.nan)
        rows, record.filled = np.flatnonzero(blank), True
        bounds = "" if fit.bounds is None else fit.bounds[rows]
        record.set_guesses(rows, fit.guesses[rows], fit.confidence[rows], bounds)
        if len(rows := np.flatnonzero(record.guessed & np.isnan(record.confidence))):
            record.set_confidence(rows, fit.confidence_of(rows, record.guess[rows]))

    def nothing_blank(self) -> Iterator[str]:
        """A warning if a person seems to have labelled every row, with the likely cause."""
        if (self.table.labels != "").all():
            remedy = "if a word such as NA marks none, name it with --blank"
            if self.table.is_folder:
                remedy = _NOT_CLASSES
            yield f"warning: no label was blank; {remedy}"

    def findings(self, fit: Fit) -> Findings:
        """How far the table's guesses can be trusted."""
        return fit.findings(self.record, self.history.chosen, self.describe)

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

    def start_round(self) -> None:
        """Take the last round's numbers away. Rows that were passed over count as skipped."""
        record = self.record
        numbered, blank = record.next > 0, record.given == ""
        if (numbered & ~blank).any():
            record.skipped |= numbered & blank
        record.next[:] = 0

    def choose(self, count: int, fit: Fit, record: Record | None = None) -> Array:
        """Up to so many of the table's rows that are most worth labelling, best first."""
        record, labelled = record or self.record, self.labels(record) != ""
        skipped = np.zeros(len(labelled), bool)
        skipped[: len(self)] = record.skipped
        own = (np.arange(len(labelled)) < len(self)) & ~self.unreadable
        return self._suggester.choose(count, labelled, fit.doubt, skipped, own)

    def number(self, rows: Array) -> None:
        """Number rows for a person to label, and take their guesses away."""
        self.record.next[rows] = np.arange(1, len(rows) + 1)
        self.record.set_guesses(rows[self.record.guess[rows] != ""], "", np.nan)
        self.remember(chosen=True)

    @cached_property
    def space(self) -> "Space":
        """All that is learnt without labels."""
        from lsgc_cli.labelling.base import make_space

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
        from lsgc_cli.labelling.suggestion import Suggester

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
                    f"that class, rename it in {GUESS} too, or lsgc learns from its own guesses"
                )


def _read_tables(
    path: Path, resolved: Resolved, label_optional: bool, refill: bool, learns: bool
) -> tuple[list[Table], list[str]]:
    """The table and any that it learns from, and the columns that only count their rows."""
    settings, tolerance = resolved.settings, STRAY_SHARE if learns else 1
    read = partial(Table, optional=resolved.optional, parse=False)
    if not settings.learn_from:
        table = read(path, settings, label_optional=label_optional, refill=refill)
        table.parse_features(resolved.schema, tolerance=tolerance)
        return [table], table.drop_counters()
    if settings.learn_from.resolve() == path.resolve():
        raise InputError(f"--learn-from names {path} itself, whose labels are used anyway")
    its_own = {key: getattr(settings.learn_from_format, key) for key in FILE_KEYS}
    layout = settings.model_copy(update=its_own)
    teacher = read(settings.learn_from, layout, label_optional=label_optional)
    table = read(path, settings, label_optional=True, like=teacher, refill=refill)
    teacher.parse_features(resolved.learn_from_schema, beside=table, tolerance=tolerance)
    counters = teacher.drop_counters()
    table.parse_features(tolerance=tolerance)
    return [table, teacher], counters
