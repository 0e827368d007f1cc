"""What the classifier has learnt from a table's labels, and what it can tell of its errors."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import first_few
from lsgc_cli.labelling.classes.unseen import far_share_threshold
from lsgc_cli.tables.record import Record
from lsgc_cli.worksheet.named_labels import (
    ENOUGH_LABELS,
    ENOUGH_LABELS_PER_NAME,
    MAX_NAMES_SHOWN,
    count_table,
    uninformative_row_warnings,
)
from lsgc_cli.worksheet.target import Findings, Suspect

if TYPE_CHECKING:
    from lsgc_cli.labelling.classifier import LSGCClassifier

# These limits decide only when a warning is given. They were set by judgement and not tuned.
_RARE_SHARE = 0.1
"""A class counts as seldom found only if it has less than this share of all guesses."""
_RARE_FRACTION_OF_AVERAGE = 1 / 3
"""It must also have less than this fraction of the number of guesses that the average class has."""
_MIN_GUESSES = 30
"""Among fewer guesses than this, no class is reported as seldom found."""
_FAR_ROWS_TOLERATED = 2
"""Up to this many far rows draw no warning, however few rows were filled."""
_FAR_ROWS_SHOWN = 3
"""How many far rows the warning names as examples."""


class ClassesFit:
    """The classifier's `Fit`.

    `names` holds all given and declared classes, and the model knows each by its index there.
    While there are not two classes to learn, `model` is None and nothing is guessed.
    """

    bounds: Array | None = None

    def __init__(self, labels: Array, names: Array, model: "LSGCClassifier | None") -> None:
        from lsgc_cli.labelling.suggestion.uncertainty import class_uncertainty

        self.labels = labels
        self._all_names = names
        self._model = model
        self.expected_errors: Array | None = None
        if model is None:
            self._learnt_names = names
            self._probabilities = np.ones((len(labels), len(names)))
            self.guesses = labels
            self.confidence = np.ones(len(labels))
            self.uncertainty = np.ones(len(labels))
            self.far = np.zeros(len(labels), bool)
        else:
            self._learnt_names = names[model.classes_]
            self._probabilities = model.label_distributions_
            self.guesses = names[model.transduction_]
            self.confidence = model.confidence_
            self.expected_errors = 1 - self.confidence
            self.uncertainty = class_uncertainty(model)
            self.far = model.far_

    def likely(self, row: int, most: int) -> list[tuple[str, float | None]]:
        if self._model is None:
            return [(name, None) for name in self._learnt_names[:most]]
        probabilities = self._probabilities[row]
        best = np.argsort(-probabilities, kind="stable")[:most]
        return [(self._learnt_names[index], float(probabilities[index])) for index in best]

    def probabilities_of(self, name: str) -> Array | None:
        columns = np.flatnonzero(self._learnt_names == name)
        if self._model is None or not len(columns):
            return None
        return self._probabilities[:, columns[0]]

    def seldom_found_warnings(self, n_rows: int) -> list[str]:
        if self._model is None:
            return []
        guesses = self.guesses[:n_rows][self.labels[:n_rows] == ""]
        return seldom_found_warnings(dict.fromkeys(self._learnt_names, 0) | Counter(guesses))

    def confidence_of(self, rows: Array, guesses: Array) -> Array:
        columns = pd.Index(self._learnt_names).get_indexer(pd.Index(guesses))
        probabilities = np.where(columns >= 0, self._probabilities[rows, columns], 0)
        # The fit's own confidence can be lower, since it allows for a class that has no label.
        return np.minimum(probabilities, self.confidence[rows])

    def findings(self, record: Record, chosen: bool, describe: Callable[[int], str]) -> Findings:
        model = self._model
        filled = np.flatnonzero(record.guessed)
        label_counts = pd.Series(self.labels[self.labels != ""], dtype=object).value_counts()
        guess_counts = pd.Series(record.guess[filled], dtype=object).value_counts()
        table = count_table(self._all_names, label_counts, guess_counts, "class")
        if model is None:
            return Findings(table.assign(recall=np.nan), [], [])
        table["recall"] = pd.Series(model.validation_.recall, pd.Index(self._learnt_names, object))
        suspects = [
            Suspect(int(row), describe(row), self.labels[row], self._all_names[likelier])
            for row, likelier in zip(model.suspects_, model.likelier_, strict=True)
        ]
        n_copies = _count_copies_if_most(model, filled)
        statements = list(_error_statements(model, record.confidence[filled], n_copies, chosen))
        warnings = [
            *_label_warnings(model, label_counts, is_fair_sample=not (chosen or n_copies)),
            *_far_row_warnings(model, filled, describe),
            *uninformative_row_warnings(model, filled, describe, "classes"),
            *self.seldom_found_warnings(len(record.given)),
        ]
        unlabelled = sorted(set(self._all_names) - set(self._learnt_names))
        if unlabelled:
            warnings.append(
                f"{len(unlabelled)} class(es) have no label, so no row gets them: "
                f"{first_few(unlabelled, MAX_NAMES_SHOWN)}"
            )
        return Findings(table, statements, suspects, warnings)


def seldom_found_warnings(counts: dict[str, int], made_by_lsgc: bool = True) -> list[str]:
    """Return a warning if some classes have very few guesses, or else an empty list.

    `counts` has the number of guesses of each class. Advice on how to get better guesses is given
    only if they were `made_by_lsgc`.
    """
    n_guesses = sum(counts.values())
    limit = n_guesses * min(_RARE_SHARE, _RARE_FRACTION_OF_AVERAGE / len(counts))
    rare = sorted((name for name in counts if counts[name] < limit), key=counts.__getitem__)
    if not rare or n_guesses < _MIN_GUESSES:
        return []
    named = ", ".join(f"{name!r} ({counts[name]:,})" for name in rare[:MAX_NAMES_SHOWN])
    more = f" and {len(rare) - MAX_NAMES_SHOWN} more" if len(rare) > MAX_NAMES_SHOWN else ""
    remedy = "label more of its rows or pass --balanced, and " if made_by_lsgc else ""
    return [
        f"seldom found among the {n_guesses:,} guesses: {named}{more}. Most rows of such a class "
        f"can be missed while the error stays low. If it matters, {remedy}measure its recall with "
        "`lsgc audit --per-class`"
    ]


def _count_copies_if_most(model: "LSGCClassifier", filled: Array) -> int:
    """Return how many filled rows are copies of labelled rows if most of them are, or else 0."""
    hashes = model.space_.rows.hashes
    n_copies = int(np.isin(hashes[filled], hashes[model.labelled_]).sum())
    return n_copies if n_copies > len(filled) / 2 else 0


def _error_statements(
    model: "LSGCClassifier", confidence: Array, n_copies: int, chosen: bool
) -> Iterator[str]:
    """Yield `Findings.statements`. `confidence` has an entry for each filled row."""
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


def _label_warnings(
    model: "LSGCClassifier", label_counts: pd.Series, is_fair_sample: bool
) -> Iterator[str]:
    """Yield warnings if the labels are too few, or if the model has learnt nothing from them.

    The second is said only if the validated labels are a fair sample of the filled rows.
    """
    has_few_in_all = label_counts.sum() < ENOUGH_LABELS
    if has_few_in_all or label_counts.min() < ENOUGH_LABELS_PER_NAME:
        in_all = f"{ENOUGH_LABELS} or more, and " if has_few_in_all else ""
        yield (
            "too few labels to trust the errors or the confidence; give "
            f"{in_all}{ENOUGH_LABELS_PER_NAME} or more of each class"
        )
    if is_fair_sample and _is_no_better_than_majority(model):
        remedy = "" if model.class_weight else ", or pass --balanced to find the rare ones"
        yield (
            "on the held-out labels, this is no better than guessing the majority, "
            f"{label_counts.idxmax()!r}; label more rows of the other classes{remedy}"
        )


def _far_row_warnings(
    model: "LSGCClassifier", filled: Array, describe: Callable[[int], str]
) -> Iterator[str]:
    """Yield a warning if so many filled rows are far that a class probably lacks labels."""
    is_far = model.far_ & ~model.outlying_
    far = filled[is_far[filled]]
    n_informative = np.count_nonzero(~model.uninformative_[filled])
    if len(far) > max(_FAR_ROWS_TOLERATED, far_share_threshold(model.walk_share_) * n_informative):
        least_sure = far[np.argsort(model.confidence_[far])[:_FAR_ROWS_SHOWN]]
        examples = ", ".join(map(describe, least_sure))
        allowance = ", though the confidence makes some allowance" if model.unseen_share_ else ""
        yield (
            f"{len(far)} rows lie far from every label, such as {examples}. If they are of a "
            "class without labels, or in other units, the error can be higher than estimated"
            f"{allowance}; `lsgc suggest` picks rows to label"
        )


def _is_no_better_than_majority(model: "LSGCClassifier") -> bool:
    """Return whether always guessing the commonest class does as well on the held-out labels."""
    validation = model.validation_
    if not validation.n_labels:
        return False
    if model.class_weight:
        # Balanced classes are judged by recall, and a constant guess has recalls that sum to 1.
        return bool(np.nansum(validation.recall) <= 1)
    return validation.error >= validation.majority_error
