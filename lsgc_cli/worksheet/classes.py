"""The target for labels that are classes."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.audit.intervals import audit
from lsgc_cli.tables.plausibility import label_warnings
from lsgc_cli.tables.spelling import unified
from lsgc_cli.worksheet.classes_fit import ClassesFit
from lsgc_cli.worksheet.named_labels import (
    NamedTarget,
    confirmation_for_name,
    model_classes,
    parse_declared_names,
    undeclared_name_warnings,
)
from lsgc_cli.worksheet.settings import Settings
from lsgc_cli.worksheet.target import NeedsConfirmation, SingleValuedTarget, Target

if TYPE_CHECKING:
    from lsgc_cli.encoding import TableEncoder
    from lsgc_cli.labelling.representation.space import Space


class ClassTarget(SingleValuedTarget, NamedTarget):
    """The `Target` whose labels are each the name of one class.

    Parameters
    ----------
    settings : Settings
        The source of the declared `classes`, and of `balanced`.
    labels : array of shape (rows,)
        The labels of all tables.
    embeds_text : bool
        Whether a pretrained model embeds the rows' text. If so, it embeds the declared names too,
        and the classifier can guess from those without any label.
    n_own_rows : int
        How many of the first rows are the worksheet's own. The others are only learnt from.
    """

    kind = "classes"
    noun = "class"

    def __init__(
        self, settings: Settings, labels: Array, embeds_text: bool, n_own_rows: int
    ) -> None:
        self._n_own_rows = n_own_rows
        self._class_weight = "balanced" if settings.balanced else None
        self._descriptions = parse_declared_names(settings.classes, set(labels))
        self.declared = list(self._descriptions)
        self._names_are_evidence = embeds_text and len(self.declared) > 1

    def match_spelling(self, known: Array, labels: Array, their_target: Target) -> Array:
        return unified(np.array([*known, *self.declared], object), labels)

    def respell(self, answer: str, known: list[str]) -> str:
        return answer

    def why_invalid(self, answer: str, known: list[str]) -> str | None:
        return None

    def confirmation_for(self, answer: str, known: list[str]) -> NeedsConfirmation | None:
        return confirmation_for_name(answer, known, self)

    def warnings(self, labels: Array) -> Iterator[str]:
        if self.declared:
            return undeclared_name_warnings(set(labels), self)
        return label_warnings(labels)

    def check(self, labels: Array) -> None:
        from lsgc_cli.labelling.classes.labels import check_classes

        classes = set(labels)
        if self._names_are_evidence:
            classes.update(self.declared)
        classes.discard("")
        check_classes(len(labels), len(classes), "; `lsgc suggest` chooses the rows")

    def fit(self, space: "Space", encoder: "TableEncoder", labels: Array) -> ClassesFit:
        from lsgc_cli.labelling.classifier import LSGCClassifier

        given = set(labels) - {""}
        names = np.array(sorted({*given, *self.declared}), object)
        if len(given) < 2 and not self._names_are_evidence:
            return ClassesFit(labels, names, None)
        classes = model_classes(names, self._descriptions)
        model = LSGCClassifier(class_weight=self._class_weight, classes=classes)  # type: ignore[arg-type]
        class_indices = pd.Index(names).get_indexer(pd.Index(labels))  # A blank becomes -1.
        model.share(space, encoder).relabel(class_indices)
        if self._n_own_rows < len(labels):
            model.estimate_for(np.arange(len(labels)) < self._n_own_rows)
        return ClassesFit(labels, names, model)

    def audit(
        self,
        drawn: Array,
        answers: Array,
        guesses: dict[str, int],
        given: dict[str, int],
        per_class: bool,
    ) -> pd.DataFrame:
        undrawn = list((Counter(guesses) - Counter(drawn)).elements())
        all_guesses = [*drawn, *undrawn]
        all_answers = list(answers) + [""] * len(undrawn)
        all_given = list(Counter(given).elements())
        return audit(all_guesses, all_answers, all_given, per_class)
