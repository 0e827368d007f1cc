"""What the tagger has learnt from a table's labels, and what it can tell of its errors."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import first_few
from lsgc_cli.tables.record import Record
from lsgc_cli.worksheet.named_labels import (
    ENOUGH_LABELS,
    ENOUGH_LABELS_PER_NAME,
    MAX_NAMES_SHOWN,
    count_table,
    uninformative_row_warnings,
)
from lsgc_cli.worksheet.target import Findings, Suspect, Target, count_names

if TYPE_CHECKING:
    from lsgc_cli.labelling.tagger import LSGCTagger


class TagsFit:
    """The tagger's `Fit`.

    `names` holds all given and declared tags, in the order of the model's columns. While there is
    nothing to learn from, `model` is None and nothing is guessed.
    """

    bounds: Array | None = None

    def __init__(
        self, labels: Array, names: list[str], target: Target, model: "LSGCTagger | None"
    ) -> None:
        from lsgc_cli.labelling.suggestion.uncertainty import tag_uncertainty

        self.labels = labels
        self._names = names
        self._target = target
        self._model = model
        self.far = np.zeros(len(labels), bool)
        self.expected_errors: Array | None = None
        if model is None:
            self.confidence = np.ones(len(labels))
            self.uncertainty = np.ones(len(labels))
        else:
            self.confidence = model.confidence_
            self.expected_errors = 1 - model.confidence_
            self.uncertainty = tag_uncertainty(model)

    @cached_property
    def guesses(self) -> Array:
        return self.labels if self._model is None else self._to_labels(self._model.transduction_)

    def likely(self, row: int, most: int) -> list[tuple[str, float | None]]:
        if self._model is None:
            return [(name, None) for name in self._names[:most]]
        probabilities = self._model.label_distributions_[row]
        best = np.argsort(-probabilities, kind="stable")[:most]
        return [(self._names[index], float(probabilities[index])) for index in best]

    def probabilities_of(self, name: str) -> Array | None:
        if self._model is None or name not in self._names:
            return None
        return self._model.label_distributions_[:, self._names.index(name)]

    def seldom_found_warnings(self, n_rows: int) -> list[str]:
        """Return no warning. Most tags are rare, so `findings` gives each one's recall instead."""
        return []

    def confidence_of(self, rows: Array, guesses: Array) -> Array:
        if self._model is None:
            return np.zeros(len(rows))
        tags = self._target.tags
        assert tags is not None
        has_only_known_tags = [set(tags.split(guess)) <= set(self._names) for guess in guesses]
        confidence = self._model.confidence_in(rows, tags.indicators(guesses, self._names))
        return np.where(has_only_known_tags, confidence, 0)

    def findings(self, record: Record, chosen: bool, describe: Callable[[int], str]) -> Findings:
        model = self._model
        filled = np.flatnonzero(record.guessed)
        label_counts = pd.Series(count_names(self._target, self.labels), dtype=int)
        guess_counts = pd.Series(count_names(self._target, record.guess[filled]), dtype=int)
        table = count_table(self._names, label_counts, guess_counts, "tag")
        if model is None:
            return Findings(table.assign(recall=np.nan, precision=np.nan), [], [])
        table["recall"] = pd.Series(model.validation_.recall, self._names)
        table["precision"] = pd.Series(model.validation_.precision, self._names)
        suspects = [
            Suspect(int(row), describe(row), self.labels[row], likelier)
            for row, likelier in zip(model.suspects_, self._to_labels(model.likelier_), strict=True)
        ]
        statements = list(_error_statements(model, record.confidence[filled], chosen))
        warnings = [
            *_label_warnings(model, table["given"]),
            *uninformative_row_warnings(model, filled, describe, "tags"),
        ]
        return Findings(table, statements, suspects, warnings)

    def _to_labels(self, indicators: Array) -> Array:
        """Return the label for each row of a matrix of zeros and ones, of shape (rows, tags)."""
        # Each distinct set of tags is joined into text only once.
        packed = np.packbits(indicators, axis=1)
        _, first_rows, index = np.unique(packed, return_index=True, return_inverse=True, axis=0)
        names = np.array(self._names, object)
        distinct = [self._target.label_of(names[indicators[row] > 0]) for row in first_rows]
        return np.array(distinct, object)[index]


def _error_statements(model: "LSGCTagger", confidence: Array, chosen: bool) -> Iterator[str]:
    """Yield `Findings.statements`. `confidence` has an entry for each filled row."""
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


def _label_warnings(model: "LSGCTagger", counts: pd.Series) -> Iterator[str]:
    """Yield warnings about too few labels, a useless model, and tags that cannot be learnt well.

    `counts` has the number of labelled rows with each tag.
    """
    n_labels = model.labelled_.sum()
    if n_labels < ENOUGH_LABELS:
        yield f"too few labels to trust the errors or the confidence; give {ENOUGH_LABELS} or more"
    elif model.validation_.f1 <= _best_constant_f1(model.validation_.truth):
        yield "on the labels left out, this is no better than giving all rows the commonest tags"
    on_few_rows = (
        f"are on fewer than {ENOUGH_LABELS_PER_NAME} labelled rows, so many of their rows may be "
        "missed"
    )
    tags_by_remark = {
        "are on no labelled row, so the error may be well above the estimate": counts == 0,
        on_few_rows: (counts > 0) & (counts < ENOUGH_LABELS_PER_NAME),
        "are on every labelled row, so every row gets them": (counts == n_labels) & (counts > 1),
    }
    for remark, applies in tags_by_remark.items():
        names = counts.index[applies].tolist()
        if names:
            yield f"{len(names)} tag(s) {remark}: {first_few(names, MAX_NAMES_SHOWN)}"


def _best_constant_f1(truth: Array) -> float:
    """Return the best micro F1 that can be had by giving every row the same set of tags.

    `truth` has shape (rows, tags). The best set consists of the k commonest tags, for some k.
    """
    counts = np.sort(truth.sum(axis=0))[::-1]
    true_positives = np.cumsum(counts)
    n_predicted = len(truth) * np.arange(1, len(counts) + 1)
    return float(np.max(2 * true_positives / (n_predicted + counts.sum())))
