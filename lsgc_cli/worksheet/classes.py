"""Labels that are classes."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.audit import audit, checks_to_halve
from lsgc_cli.tables.doubts import doubtful_labels, near_miss
from lsgc_cli.tables.record import Record
from lsgc_cli.worksheet.settings import Settings
from lsgc_cli.worksheet.target import Findings, Suspect

if TYPE_CHECKING:
    from lsgc_cli.labelling.classifier import LSGCClassifier

_ENOUGH_IN_ALL = 30
_ENOUGH_PER_CLASS = 3
_MANY_FAR = (0.12, 0.05)
"""The share of filled rows far from every label that draws a warning, where the walks have none of
the weight and all of it. Without clusters, up to a tenth of the rows are far by chance."""


class Classes:
    """The `Target` whose labels are names."""

    audit = staticmethod(audit)
    checks_to_halve = staticmethod(checks_to_halve)

    def __init__(self, settings: Settings) -> None:
        self._weight = "balanced" if settings.balanced else None

    def doubts(self, labels: Array) -> Iterable[str]:
        return doubtful_labels(labels)

    def check(self, labels: Array) -> None:
        from lsgc_cli.labelling.labels import check_classes

        check_classes(len(labels), len(set(labels) - {""}), "; `lsgc suggest` chooses the rows")

    def fit(self, space: Any, labels: Array) -> "ClassesFit":
        given, class_index = labels != "", np.full(len(labels), -1)
        names, class_index[given] = np.unique(labels[given], return_inverse=True)
        model = copy(space).set_params(class_weight=self._weight)
        return ClassesFit(labels, names, model.relabel(class_index) if len(names) > 1 else None)

    def query(self, answer: str, known: list[str]) -> str | None:
        if answer in known or not (twin := near_miss(answer, known)):
            return None
        return f"{answer!r} would be a new class, beside {twin!r}"

    def error_text(self, error: float) -> str:
        return f"{error:.1%}"


class ClassesFit:
    """The classifier's `Fit`. With under two classes there is no model, and nothing is guessed."""

    def __init__(self, labels: Array, names: Array, model: "LSGCClassifier | None") -> None:
        self.labels, self._names, self._model = labels, names, model
        self.expected_errors: Array | None = None
        self.guesses, self.confidence = labels, np.ones(len(labels))
        self._chances, self.doubt = np.ones((len(labels), len(names))), np.ones(len(labels))
        if model is not None:
            self.guesses, self.confidence = names[model.transduction_], model.confidence_
            self._chances, self.expected_errors = model.label_distributions_, 1 - self.confidence
            self.doubt = 1 - self._chances.max(axis=1)

    def likely(self, row: int, most: int) -> list[tuple[str, float | None]]:
        chances = self._chances[row]
        best = np.argsort(-chances, kind="stable")[:most]
        return [(self._names[at], float(chances[at]) if self._model else None) for at in best]

    def confidence_of(self, rows: Array, guesses: Array) -> Array:
        index = pd.Index(self._names).get_indexer(pd.Index(guesses))
        return np.where(index >= 0, self._chances[rows, index], 0)

    def findings(self, record: Record, chosen: bool, describe: Callable[[int], str]) -> Findings:
        model, filled = self._model, np.flatnonzero(record.guessed)
        given = pd.Series(self.labels[self.labels != ""], dtype=object).value_counts()
        counts = {
            "given": given,
            "filled": pd.Series(record.guess[filled], dtype=object).value_counts(),
        }
        table = pd.DataFrame(counts).fillna(0).astype(int).sort_index()
        if model is None:
            return Findings(table.assign(recall=np.nan), [], [])
        table["recall"] = pd.Series(model.validation_.recall, pd.Index(self._names, object))
        suspects = [
            Suspect(int(row), describe(row), self.labels[row], self._names[likelier])
            for row, likelier in zip(model.suspects_, model.likelier_, strict=True)
        ]
        patterns = model.space_.rows.patterns
        n_copies = int(np.isin(patterns[filled], patterns[model.labelled_]).sum())
        n_copies *= n_copies > len(filled) / 2
        statements = _statements(model, record.confidence[filled], n_copies, chosen)
        warnings = _warnings(model, given, filled, describe, typical=not (chosen or n_copies))
        return Findings(table, list(statements), suspects, list(warnings))


def _statements(
    model: "LSGCClassifier", confidence: Array, n_copies: int, chosen: bool
) -> Iterator[str]:
    validation = model.validation_
    if len(confidence):
        yield f"Estimated error: {1 - confidence.mean():.1%} of the {len(confidence)} filled rows."
    if n_copies:
        yield (
            f"{n_copies} filled rows are copies of labelled rows, and follow their vote. "
            "Validation holds out all copies together, so it speaks only for other rows."
        )
    if not validation.n_labels:
        yield "Validated error: unknown, since no class has labels on two different rows."
        return
    held_out = f"{validation.error:.1%} on {validation.n_labels} held-out labels"
    if chosen:
        yield (
            f"Validated error: {held_out}. Rows that were suggested or corrected are hard ones, so "
            "that error and the recall say little about the filled rows."
        )
    else:
        yield f"Validated error: {held_out}."
    yield (
        f"On the same labels, a linear model gets {validation.linear_error:.1%} wrong, and "
        f"guessing the commonest class {validation.majority_error:.1%}."
    )


def _warnings(
    model: "LSGCClassifier",
    given: pd.Series,
    filled: Array,
    describe: Callable[[int], str],
    typical: bool,
) -> Iterator[str]:
    if given.sum() < _ENOUGH_IN_ALL or given.min() < _ENOUGH_PER_CLASS:
        in_all = f"{_ENOUGH_IN_ALL} or more, and " if given.sum() < _ENOUGH_IN_ALL else ""
        yield (
            "too few labels to trust the errors or the confidence; give "
            f"{in_all}{_ENOUGH_PER_CLASS} or more of each class"
        )
    if typical and _no_better_than_guessing(model):
        remedy = "" if model.class_weight else ", or pass --balanced to find the rare ones"
        yield (
            "on the held-out labels, this is no better than guessing the majority, "
            f"{given.idxmax()!r}; label more rows of the other classes{remedy}"
        )
    far = filled[(model.far_ & ~model.outlying_)[filled]]
    if len(far) > max(2, np.interp(model.walk_share_, (0, 1), _MANY_FAR) * len(filled)):
        examples = ", ".join(map(describe, far[np.argsort(model.confidence_[far])[:3]]))
        yield (
            f"{len(far)} rows lie far from every label, such as {examples}. If they are of a "
            "class without labels, or in other units, the error is higher than estimated; "
            "`lsgc suggest` picks rows to label"
        )


def _no_better_than_guessing(model: "LSGCClassifier") -> bool:
    validation = model.validation_
    if not validation.n_labels:
        return False
    if model.class_weight:
        return bool(np.nansum(validation.recall) <= 1)
    return validation.error >= validation.majority_error
