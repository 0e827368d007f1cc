"""What a kind of label must offer to the worksheet, and the plain data that it returns."""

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
    """The answer is kept only if the person says that they mean it.

    `alternative` is the label that they may have meant instead.
    """

    def __init__(self, reason: str, alternative: str | None = None) -> None:
        super().__init__(reason)
        self.alternative = alternative


class Suspect(NamedTuple):
    """A given label that the others contradict."""

    row: int
    where: str
    label: str
    likelier: str


@dataclass(frozen=True)
class Findings:
    counts: pd.DataFrame | None
    """For each class or tag, the labels `given` and `filled`, and then rates that were validated.

    The index is called "class" or "tag".
    """
    statements: list[str]
    """How large the error seems to be."""
    suspects: list[Suspect]
    warnings: list[str] = field(default_factory=list)


class Fit(Protocol):
    """What was learnt from one set of labels. Each array covers the rows of all tables."""

    labels: Array
    confidence: Array
    uncertainty: Array
    """How much a label would be worth at each row, from 0 to about 1."""
    expected_errors: Array | None
    """None if the labels are too few to guess from."""
    far: Array
    """A mask of the rows that lie so far from every label that their guess is less sure."""

    @property
    def guesses(self) -> Array: ...

    @property
    def bounds(self) -> Array | None:
        """Of shape (rows, 2): the ends of each guess's interval, if it is a number."""

    def likely(self, row: int, most: int) -> list[tuple[str, float | None]]:
        """Answers to offer for a row, with their probabilities."""

    def chances_of(self, name: str) -> Array | None:
        """Each row's probability of being in a class, if that class has been learnt."""

    def seldom_found(self, n_rows: int) -> list[str]:
        """A warning, if some classes are guessed so rarely that the error hardly shows them.

        Only the first `n_rows` count, which are the table's own.
        """

    def confidence_of(self, rows: Array, guesses: Array) -> Array:
        """The confidence in guesses that another fit made."""

    def findings(self, record: Record, chosen: bool, describe: Callable[[int], str]) -> Findings:
        """Of the guesses in `record`. `chosen` says that the labelled rows are not typical."""


class Target(Protocol):
    """A kind of label. Labels are text here, as in the table's cells, and empty for none."""

    kind: str
    """As `--as` names it."""
    noun: str
    """What one answer is called: a class, a tag or a number."""
    has_names: bool
    """Whether answers come from a list of names, as classes and tags do."""
    offered: list[str]
    """The names that the user has given beforehand."""

    @property
    def tags(self) -> TagFormat | None:
        """How a label holds several names, if it can."""

    @property
    def column(self) -> Column | None:
        """How the labels are written, if that is to be kept for later rounds."""

    @property
    def decimal(self) -> str | None:
        """The labels' decimal mark, if they are numbers."""

    def names_in(self, label: str) -> tuple[str, ...]:
        """The tags in a label. A label of any other kind is one name, and a blank has none."""

    def label_of(self, names: Iterable[str]) -> str:
        """The label that holds these names, which undoes `names_in`."""

    def warnings(self, labels: Array) -> Iterable[str]:
        """Warnings of labels that are probably not meant."""

    def check(self, labels: Array) -> None:
        """Refuse labels from which nothing can be filled."""

    def fit(self, space: "Space", encoder: "TableEncoder", labels: Array) -> Fit: ...

    def typed(self, labels: Array) -> Array | None:
        """The cells for a file that has types, unless they are to be spelt as the column's are."""

    def respelt(self, answer: str, known: list[str]) -> str:
        """A new answer as the known labels would write it, where its meaning is beyond doubt."""

    def fault_of(self, answer: str, known: list[str]) -> str | None:
        """Why an answer cannot be a label, if it cannot."""

    def query(self, answer: str, known: list[str]) -> NeedsConfirmation | None:
        """Why a person should be asked whether they meant this answer, if they should."""

    def figure_text(self, value: float) -> str:
        """An error, or another figure of an audit."""

    def values(self, labels: Array) -> Array:
        """What the labels mean, so that two spellings of one number are equal."""

    def spelt_beside(self, known: Array, labels: Array, theirs: "Target") -> Array:
        """Another table's labels, written so that they keep their meaning among the known ones.

        `theirs` is that table's target, which is of the same kind.
        """

    def tally(self, labels: Array) -> dict[str, int]:
        """All that an audit must know of many labels: each with its count, or their mean."""

    def audit(
        self,
        drawn: Array,
        answers: Array,
        guesses: dict[str, int],
        given: dict[str, int],
        per_class: bool,
    ) -> pd.DataFrame:
        """As `lsgc_cli.audit`, from the drawn rows' guesses and answers, and two tallies."""

    def checks_to_halve(self, error: float, n_checked: int) -> int: ...


class OneName:
    """The part of a `Target` that is the same for all labels which hold a single answer."""

    tags = None

    def names_in(self, label: str) -> tuple[str, ...]:
        return (label,) if label else ()

    def label_of(self, names: Iterable[str]) -> str:
        return next(iter(names), "")


def count_names(target: Target, labels: Iterable[str] | Mapping[str, int]) -> Counter[str]:
    """How many of these labels hold each name. A mapping has the count of each label."""
    counts: Counter[str] = Counter()
    for label, count in Counter(labels).items():
        counts.update(dict.fromkeys(target.names_in(label), count))
    return counts


def have_name(target: Target, labels: Array, name: str) -> Array:
    """A mask of the labels that hold this name."""
    index, distinct = pd.factorize(labels)
    return np.array([name in target.names_in(label) for label in distinct], bool)[index]


def with_names_changed(target: Target, labels: Array, changes: Mapping[str, str]) -> Array:
    """The labels with some names replaced by others, or taken out if the other is empty."""

    def changed(label: str) -> str:
        names = target.names_in(label)
        if changes.keys().isdisjoint(names):
            return label
        return target.label_of(filter(None, (changes.get(name, name) for name in names)))

    index, distinct = pd.factorize(labels)
    return np.array([changed(label) for label in distinct], object)[index]
