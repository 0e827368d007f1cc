"""Labels that are classes."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import first_few
from lsgc_cli.labelling.audit.intervals import audit
from lsgc_cli.labelling.classes.unseen import many_far
from lsgc_cli.tables.plausibility import label_warnings
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.spelling import unified
from lsgc_cli.worksheet.names import (
    NamedLabels,
    described_names,
    nothing_to_go_on,
    query_new_name,
    unnamed,
)
from lsgc_cli.worksheet.settings import Settings
from lsgc_cli.worksheet.target import Findings, NeedsConfirmation, OneName, Suspect, Target

if TYPE_CHECKING:
    from lsgc_cli.encoding import TableEncoder
    from lsgc_cli.labelling.classifier import LSGCClassifier
    from lsgc_cli.labelling.representation.space import Space

_NAMES_SHOWN = 5
_ENOUGH_IN_ALL = 30
_ENOUGH_PER_CLASS = 3
_RARE_SHARE, _RARE_OF_AVERAGE = 0.1, 1 / 3
"""A class is seldom found if it has less than both this share of all guesses, and this part of what
the average class has."""


class ClassTarget(OneName, NamedLabels):
    """The `Target` whose labels are names."""

    kind, noun = "classes", "class"

    def __init__(self, settings: Settings, labels: Array, embeds_text: bool, n_own: int) -> None:
        """The first `n_own` rows are the table's own, and the others are only learnt from."""
        self._n_own = n_own
        self._weight = "balanced" if settings.balanced else None
        self._described = described_names(settings.classes, set(labels))
        self.offered = list(self._described)
        self._names_are_evidence = embeds_text and len(self.offered) > 1

    def warnings(self, labels: Array) -> Iterator[str]:
        return unnamed(set(labels), self) if self.offered else label_warnings(labels)

    def check(self, labels: Array) -> None:
        from lsgc_cli.labelling.classes.labels import check_classes

        classes = {*labels, *(self.offered if self._names_are_evidence else ())} - {""}
        check_classes(len(labels), len(classes), "; `lsgc suggest` chooses the rows")

    def fit(self, space: "Space", encoder: "TableEncoder", labels: Array) -> "ClassesFit":
        from lsgc_cli.labelling.classifier import LSGCClassifier

        given = set(labels) - {""}
        names = np.array(sorted({*given, *self.offered}), object)
        if len(given) < 2 and not self._names_are_evidence:
            return ClassesFit(labels, names, None)
        texts = [self._described.get(name) or name.replace("_", " ") for name in names]
        classes = dict(enumerate(texts)) if self.offered else None
        model = LSGCClassifier(class_weight=self._weight, classes=classes)  # type: ignore[arg-type]
        model.share(space, encoder).relabel(pd.Index(names).get_indexer(pd.Index(labels)))
        if self._n_own < len(labels):
            model.estimate_for(np.arange(len(labels)) < self._n_own)
        return ClassesFit(labels, names, model)

    def respelt(self, answer: str, known: list[str]) -> str:
        return answer

    def fault_of(self, answer: str, known: list[str]) -> str | None:
        return None

    def query(self, answer: str, known: list[str]) -> NeedsConfirmation | None:
        return query_new_name(answer, known, self)

    def spelt_beside(self, known: Array, labels: Array, theirs: Target) -> Array:
        return unified(np.array([*known, *self.offered], object), labels)

    def audit(
        self,
        drawn: Array,
        answers: Array,
        guesses: dict[str, int],
        given: dict[str, int],
        per_class: bool,
    ) -> pd.DataFrame:
        others = list((Counter(guesses) - Counter(drawn)).elements())
        all_answers = [*answers, *[""] * len(others)]
        return audit([*drawn, *others], all_answers, list(Counter(given).elements()), per_class)


class ClassesFit:
    """The classifier's `Fit`. With under two classes there is no model, and nothing is guessed."""

    bounds: Array | None = None

    def __init__(self, labels: Array, names: Array, model: "LSGCClassifier | None") -> None:
        from lsgc_cli.labelling.suggestion.suggester import class_uncertainty

        self.labels, self._every_name, self._model = labels, names, model
        self._names = names if model is None else names[model.classes_]
        self.expected_errors: Array | None = None
        self.guesses, self.confidence = labels, np.ones(len(labels))
        self._chances, self.uncertainty = np.ones((len(labels), len(names))), np.ones(len(labels))
        self.far = np.zeros(len(labels), bool)
        if model is not None:
            self.guesses, self.confidence = names[model.transduction_], model.confidence_
            self._chances, self.expected_errors = model.label_distributions_, 1 - self.confidence
            self.uncertainty, self.far = class_uncertainty(model), model.far_

    def likely(self, row: int, most: int) -> list[tuple[str, float | None]]:
        chances = self._chances[row]
        best = np.argsort(-chances, kind="stable")[:most]
        return [(self._names[at], float(chances[at]) if self._model else None) for at in best]

    def chances_of(self, name: str) -> Array | None:
        places = np.flatnonzero(self._names == name)
        return self._chances[:, places[0]] if self._model and len(places) else None

    def seldom_found(self, n_rows: int) -> list[str]:
        if self._model is None:
            return []
        guesses = self.guesses[:n_rows][self.labels[:n_rows] == ""]
        return seldom_found(dict.fromkeys(self._names, 0) | Counter(guesses))

    def confidence_of(self, rows: Array, guesses: Array) -> Array:
        index = pd.Index(self._names).get_indexer(pd.Index(guesses))
        chances = np.where(index >= 0, self._chances[rows, index], 0)
        # The fit's own confidence also allows for a class that has no label.
        return np.minimum(chances, self.confidence[rows])

    def findings(self, record: Record, chosen: bool, describe: Callable[[int], str]) -> Findings:
        model, filled = self._model, np.flatnonzero(record.guessed)
        given = pd.Series(self.labels[self.labels != ""], dtype=object).value_counts()
        counts = {
            "given": given,
            "filled": pd.Series(record.guess[filled], dtype=object).value_counts(),
        }
        table = pd.DataFrame(counts, sorted({*self._every_name, *counts["filled"].index}))
        table = table.fillna(0).astype(int).rename_axis("class")
        if model is None:
            return Findings(table.assign(recall=np.nan), [], [])
        table["recall"] = pd.Series(model.validation_.recall, pd.Index(self._names, object))
        suspects = [
            Suspect(int(row), describe(row), self.labels[row], self._every_name[likelier])
            for row, likelier in zip(model.suspects_, model.likelier_, strict=True)
        ]
        hashes = model.space_.rows.hashes
        n_copies = int(np.isin(hashes[filled], hashes[model.labelled_]).sum())
        n_copies *= n_copies > len(filled) / 2
        statements = _statements(model, record.confidence[filled], n_copies, chosen)
        warnings = [*_warnings(model, given, filled, describe, typical=not (chosen or n_copies))]
        warnings += self.seldom_found(len(record.given))
        if len(unseen := sorted({*self._every_name} - {*self._names})):
            named = first_few(unseen, _NAMES_SHOWN)
            warnings.append(f"{len(unseen)} class(es) have no label, so no row gets them: {named}")
        return Findings(table, list(statements), suspects, warnings)


def seldom_found(counts: dict[str, int], are_ours: bool = True) -> list[str]:
    """A warning of the classes with few of these guesses, which lsgc or something else made."""
    n_guesses = sum(counts.values())
    limit = n_guesses * min(_RARE_SHARE, _RARE_OF_AVERAGE / len(counts))
    rare = sorted((name for name in counts if counts[name] < limit), key=counts.__getitem__)
    if not rare or n_guesses < _ENOUGH_IN_ALL:
        return []
    named = ", ".join(f"{name!r} ({counts[name]:,})" for name in rare[:_NAMES_SHOWN])
    more = f" and {len(rare) - _NAMES_SHOWN} more" if len(rare) > _NAMES_SHOWN else ""
    remedy = "label more of its rows or pass --balanced, and " * are_ours
    return [
        f"seldom found among the {n_guesses:,} guesses: {named}{more}. Most rows of such a class "
        f"can be missed while the error stays low. If it matters, {remedy}measure its recall with "
        "`lsgc audit --per-class`"
    ]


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
    uninformative = filled[model.uninformative_[filled]]
    if len(far) > max(2, many_far(model.walk_share_) * (len(filled) - len(uninformative))):
        examples = ", ".join(map(describe, far[np.argsort(model.confidence_[far])[:3]]))
        allowance = ", though the confidence makes some allowance" if model.unseen_share_ else ""
        yield (
            f"{len(far)} rows lie far from every label, such as {examples}. If they are of a "
            "class without labels, or in other units, the error can be higher than estimated"
            f"{allowance}; `lsgc suggest` picks rows to label"
        )
    yield from nothing_to_go_on(model, filled, describe, "classes")


def _no_better_than_guessing(model: "LSGCClassifier") -> bool:
    validation = model.validation_
    if not validation.n_labels:
        return False
    if model.class_weight:
        return bool(np.nansum(validation.recall) <= 1)
    return validation.error >= validation.majority_error
