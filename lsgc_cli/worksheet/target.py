"""The interfaces that each kind of label implements, and the plain data that they return.

A *target* is a kind of label: classes, tags or numbers. A *fit* is what a target's model has
learnt from one set of labels. Labels are always text here, as in the table's cells, and an empty
string means no label. A *name* is one class or one tag, so a label of tags may hold several names.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.tags import TagFormat

if TYPE_CHECKING:
    from lsgc_cli.encoding import TableEncoder
    from lsgc_cli.labelling.representation.space import Space


class NeedsConfirmation(Exception):
    """An answer looks like a slip, and is kept only if the person says that they mean it.

    `alternative` is the label that they may have meant instead, or None.
    """

    def __init__(self, reason: str, alternative: str | None = None) -> None:
        super().__init__(reason)
        self.alternative = alternative


class Suspect(NamedTuple):
    """A given label that the model contradicts."""

    row: int
    """The row's position among the rows of all tables."""
    where: str
    """A description by which a person can find the row."""
    label: str
    """The label that was given."""
    likelier: str
    """The label that the other labels point to."""


@dataclass(frozen=True)
class Findings:
    """What a fit can tell a person about the quality of the guesses and of the labels."""

    counts: pd.DataFrame | None
    """A line for each class or tag, or None for numbers.

    The index is called "class" or "tag". The columns `given` and `filled` count labels and guesses.
    They are followed by the validated `recall` and, for tags, `precision`.
    """
    statements: list[str]
    """Sentences on the estimated and the validated error."""
    suspects: list[Suspect]
    """The given labels that the model contradicts, worst first."""
    warnings: list[str] = field(default_factory=list)


class Fit(Protocol):
    """What was learnt from one set of labels.

    Each array has shape (rows,) unless it says otherwise, and covers the rows of all tables.
    """

    labels: Array
    """The labels that were learnt from."""
    confidence: Array
    """The probability that each guess is right or, for a number, that its interval holds."""
    uncertainty: Array
    """The acquisition score: how much a label would be worth at each row, from 0 to about 1."""
    expected_errors: Array | None
    """Each row's expected error, or None if the labels are too few to guess from.

    It is one minus the confidence or, for numbers, the expected absolute error.
    """
    far: Array
    """A mask of the rows that lie so far from every label that their guess is less sure."""

    @property
    def guesses(self) -> Array:
        """Each row's given label, or else its guess."""

    @property
    def bounds(self) -> Array | None:
        """The ends of each guessed number's interval, as text of shape (rows, 2), or None."""

    def likely(self, row: int, most: int) -> list[tuple[str, float | None]]:
        """Return up to `most` names to offer for a row, best first, with their probabilities.

        The probabilities are None if the labels are too few to guess from.
        """

    def probabilities_of(self, name: str) -> Array | None:
        """Return each row's probability of having a class or tag, or None if that is not learnt."""

    def seldom_found_warnings(self, n_rows: int) -> list[str]:
        """Return a warning if some classes are guessed so rarely that the error hardly shows them.

        Only the first `n_rows` rows count, which are those of the worksheet's own table.
        """

    def confidence_of(self, rows: Array, guesses: Array) -> Array:
        """Return this fit's confidence in guesses for these rows that it did not make itself."""

    def findings(self, record: Record, chosen: bool, describe: Callable[[int], str]) -> Findings:
        """Report on the guesses in `record`, and on the labels.

        `chosen` says that some labelled rows were chosen for being hard, and so are not a fair
        sample. `describe` turns a row's position into words by which a person can find the row.
        """


class Target(Protocol):
    """A kind of label: how such labels are read, checked, learnt and audited.

    Where a method takes `known`, that is the result of `LabelKeeper.known_names` unless it says
    otherwise.
    """

    kind: str
    """The value of `--as` for this kind: "classes", "tags" or "numbers"."""
    noun: str
    """The singular for messages: "class", "tag" or "number"."""
    has_names: bool
    """Whether answers come from a list of names, as classes and tags do."""
    declared: list[str]
    """The names that the user has declared, with `--classes` or on the page."""

    @property
    def tags(self) -> TagFormat | None:
        """The way in which one label holds several tags, or None if labels are not tags."""

    @property
    def column(self) -> Column | None:
        """The format of the labels, if it is fixed and is to be saved for later rounds."""

    @property
    def decimal(self) -> str | None:
        """The labels' decimal mark, or None if they are not numbers."""

    # Reading and writing labels.

    def names_in(self, label: str) -> tuple[str, ...]:
        """Return the tags in a label. A class or a number is one name, and a blank has none."""

    def label_of(self, names: Iterable[str]) -> str:
        """Return the label that holds these names. This is the inverse of `names_in`."""

    def values(self, labels: Array) -> Array:
        """Return what the labels mean, so that two spellings of one number compare as equal."""

    def typed_cells(self, labels: Array) -> Array | None:
        """Return the labels as cells for a format that has types, such as Parquet.

        None leaves it to the writer, which spells them as the rest of their column is spelt.
        """

    def match_spelling(self, known: Array, labels: Array, their_target: "Target") -> Array:
        """Return another table's labels, written so that they keep their meaning in this table.

        `known` holds this table's labels. `their_target` is the other table's target, which is of
        the same kind.
        """

    def figure_text(self, value: float) -> str:
        """Format an error or an audit's figure, as a percentage or in the labels' unit."""

    # Checking answers.

    def respell(self, answer: str, known: list[str]) -> str:
        """Return a new answer as the known labels would write it, if its meaning is certain."""

    def why_invalid(self, answer: str, known: list[str]) -> str | None:
        """Return the reason why an answer cannot be a label, or None if it can."""

    def confirmation_for(self, answer: str, known: list[str]) -> NeedsConfirmation | None:
        """Return the exception to raise if an answer looks like a slip, or else None."""

    # Learning.

    def warnings(self, labels: Array) -> Iterable[str]:
        """Return warnings about labels that are probably not meant."""

    def check(self, labels: Array) -> None:
        """Raise an `InputError` if nothing can be filled in from these labels."""

    def fit(self, space: "Space", encoder: "TableEncoder", labels: Array) -> Fit:
        """Learn from `labels`, which has an entry for each row of the space."""

    # Auditing.

    def tally(self, labels: Array) -> dict[str, int]:
        """Return the summary of many labels that an audit needs.

        It maps each label to its count. For numbers it has a single entry, which maps their mean
        to their count.
        """

    def audit(
        self,
        drawn: Array,
        answers: Array,
        guesses: dict[str, int],
        given: dict[str, int],
        per_class: bool,
    ) -> pd.DataFrame:
        """Return an audit's figures, in the form of `lsgc_cli.audit`.

        `drawn` and `answers` hold the guess and the answer of each drawn row. `guesses` is the
        `tally` of all guesses, and `given` that of the other rows' labels. `per_class` adds the
        recall and the precision of each class or tag.
        """

    def checks_to_halve(self, error: float, n_checked: int) -> int:
        """Return about how many more answers would halve the interval of an audit's error."""


class SingleValuedTarget:
    """The part of a `Target` that classes and numbers share, whose labels each hold one value."""

    tags = None

    def names_in(self, label: str) -> tuple[str, ...]:
        return (label,) if label else ()

    def label_of(self, names: Iterable[str]) -> str:
        return next(iter(names), "")


def count_names(target: Target, labels: Iterable[str] | Mapping[str, int]) -> Counter[str]:
    """Count how many of the labels hold each name. `labels` may also map labels to their counts."""
    counts: Counter[str] = Counter()
    for label, count in Counter(labels).items():
        counts.update(dict.fromkeys(target.names_in(label), count))
    return counts


def have_name(target: Target, labels: Array, name: str) -> Array:
    """Return a mask of the labels that hold this name."""
    index, distinct = pd.factorize(labels)
    return np.array([name in target.names_in(label) for label in distinct], bool)[index]


def replace_names(target: Target, labels: Array, changes: Mapping[str, str]) -> Array:
    """Return the labels with names replaced as `changes` maps them. An empty name is dropped."""

    def replace_in(label: str) -> str:
        names = target.names_in(label)
        if changes.keys().isdisjoint(names):
            return label
        new_names = [changes.get(name, name) for name in names]
        return target.label_of(name for name in new_names if name)

    index, distinct = pd.factorize(labels)
    return np.array([replace_in(label) for label in distinct], object)[index]
