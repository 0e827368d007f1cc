"""What the tagger has learnt from a table's labels, and what it can tell of its errors."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import first_few
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.tags import TagFormat
from lsgc_cli.worksheet.names import nothing_to_go_on
from lsgc_cli.worksheet.target import Findings, Suspect

if TYPE_CHECKING:
    from lsgc_cli.labelling.tagger import LSGCTagger

_ENOUGH_IN_ALL, _ENOUGH_PER_TAG = 30, 3
_NAMES_SHOWN = 5


class TagsFit:
    """The tagger's `Fit`. Until two labels differ there is no model, and nothing is guessed."""

    bounds: Array | None = None

    def __init__(
        self, labels: Array, names: list[str], tags: TagFormat, model: "LSGCTagger | None"
    ) -> None:
        from lsgc_cli.labelling.suggestion.suggester import tag_uncertainty

        self.labels, self._names, self._tags, self._model = labels, names, tags, model
        self.confidence, self.uncertainty = np.ones((2, len(labels)))
        self.expected_errors: Array | None = None
        self.far = np.zeros(len(labels), bool)
        if model is not None:
            self.confidence, self.expected_errors = model.confidence_, 1 - model.confidence_
            self.uncertainty = tag_uncertainty(model)

    @cached_property
    def guesses(self) -> Array:
        return self.labels if self._model is None else self._written(self._model.transduction_)

    def likely(self, row: int, most: int) -> list[tuple[str, float | None]]:
        if self._model is None:
            return [(name, None) for name in self._names[:most]]
        chances = self._model.label_distributions_[row]
        best = np.argsort(-chances, kind="stable")[:most]
        return [(self._names[at], float(chances[at])) for at in best]

    def chances_of(self, name: str) -> Array | None:
        if self._model is None or name not in self._names:
            return None
        return self._model.label_distributions_[:, self._names.index(name)]

    def seldom_found(self, n_rows: int) -> list[str]:
        """Most tags are rare, so `findings` has each one's recall in place of this warning."""
        return []

    def confidence_of(self, rows: Array, guesses: Array) -> Array:
        if self._model is None:
            return np.zeros(len(rows))
        is_known = [set(self._tags.split(guess)) <= set(self._names) for guess in guesses]
        chances = self._model.confidence_in(rows, self._tags.indicators(guesses, self._names))
        return np.where(is_known, chances, 0)

    def findings(self, record: Record, chosen: bool, describe: Callable[[int], str]) -> Findings:
        model, filled = self._model, np.flatnonzero(record.guessed)
        counts = {"given": self._count(self.labels), "filled": self._count(record.guess[filled])}
        table = pd.DataFrame(counts, sorted({*self._names, *counts["filled"].index}))
        table = table.fillna(0).astype(int).rename_axis("tag")
        if model is None:
            return Findings(table.assign(recall=np.nan, precision=np.nan), [], [])
        table["recall"] = pd.Series(model.validation_.recall, self._names)
        table["precision"] = pd.Series(model.validation_.precision, self._names)
        suspects = [
            Suspect(int(row), describe(row), self.labels[row], likelier)
            for row, likelier in zip(model.suspects_, self._written(model.likelier_), strict=True)
        ]
        statements = _statements(model, record.confidence[filled], chosen)
        warnings = list(_warnings(model, table["given"]))
        warnings += nothing_to_go_on(model, filled, describe, "tags")
        return Findings(table, list(statements), suspects, warnings)

    def _count(self, labels: Array) -> pd.Series:
        return pd.Series(labels, dtype=object).map(self._tags.split).explode().value_counts()

    def _written(self, indicators: Array) -> Array:
        """The label for each row of a matrix of zeros and ones."""
        packed = np.packbits(indicators, axis=1)
        _, first, index = np.unique(packed, return_index=True, return_inverse=True, axis=0)
        names = np.array(self._names, object)
        return np.array([self._tags.join(names[indicators[row] > 0]) for row in first], object)[
            index
        ]


def _statements(model: "LSGCTagger", confidence: Array, chosen: bool) -> Iterator[str]:
    validation = model.validation_
    if len(confidence):
        yield (
            f"Estimated error: {1 - confidence.mean():.1%} of the {len(confidence)} filled rows "
            "have a tag too many or too few."
        )
    if np.isnan(validation.f1):
        yield "Validated error: unknown, since no labelled row has a tag."
        return
    yield (
        f"Validated error: {validation.error:.1%} on {len(validation.truth)} labels left out one "
        f"by one. Counted tag by tag, their micro F1 is {validation.f1:.1%}."
    )
    if chosen:
        yield (
            "Rows that were suggested or corrected are hard ones, so the validated figures say "
            "little about the filled rows."
        )


def _warnings(model: "LSGCTagger", given: pd.Series) -> Iterator[str]:
    n_labels, truth = model.labelled_.sum(), model.validation_.truth
    if n_labels < _ENOUGH_IN_ALL:
        yield f"too few labels to trust the errors or the confidence; give {_ENOUGH_IN_ALL} or more"
    elif model.validation_.f1 <= _f1_without_looking(truth):
        yield "on the labels left out, this is no better than giving all rows the commonest tags"
    few = f"are on fewer than {_ENOUGH_PER_TAG} labelled rows, so many of their rows may be missed"
    remarks = {
        "are on no labelled row, so the error may be well above the estimate": given == 0,
        few: (given > 0) & (given < _ENOUGH_PER_TAG),
        "are on every labelled row, so every row gets them": (given == n_labels) & (given > 1),
    }
    for remark, applies in remarks.items():
        if names := given.index[applies].tolist():
            yield f"{len(names)} tag(s) {remark}: {first_few(names, _NAMES_SHOWN)}"


def _f1_without_looking(truth: Array) -> float:
    """The best micro F1 of giving every row one and the same set of tags."""
    counts = np.sort(truth.sum(axis=0))[::-1]
    n_given = len(truth) * np.arange(1, len(counts) + 1)
    return float(np.max(2 * np.cumsum(counts) / (n_given + counts.sum())))
