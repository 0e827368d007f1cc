"""Classification from a few labels: Tables II to VI."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.auto import Auto
from lsgc_cli.methods.base import Family, Method
from lsgc_cli.methods.baselines import Logistic, Neighbors, Trees
from lsgc_cli.methods.coded import Coded
from lsgc_cli.methods.codings import CODINGS, Coding
from lsgc_cli.methods.graph_baselines import Laplace, Poisson, Spreading
from lsgc_cli.methods.grid import Spec
from lsgc_cli.methods.imported import Role
from lsgc_cli.methods.linear import SVMModel
from lsgc_cli.protocols.active import Bought, Rounds
from lsgc_cli.protocols.columns import Columns
from lsgc_cli.protocols.few_labels import AtRandom, PerClass
from lsgc_cli.protocols.layout import Select
from lsgc_cli.protocols.metrics import (
    ACCURACY,
    BALANCED_ERROR,
    ERROR,
    LOG_LOSS,
    MACRO_F1,
    ROC_AUC,
    Metric,
    MetricList,
)
from lsgc_cli.protocols.splits import Splitter
from lsgc_cli.protocols.supervised import LabelCount, Supervised
from lsgc_cli.schema import Count, Grid, Positive

_SCORED_APART = (
    "Each method is scored on the rows that it did not buy, so buying hard rows also makes its "
    "test easier."
)
_TWO_SOLVERS = (
    "Poisson learning changes its solver where the classes have unequally many labels, which can "
    "move it more than the labels do."
)


class Classification(Supervised):
    COLUMNS: ClassVar[Columns] = Columns(
        {**CODINGS, "auto": Family(Auto)},
        Role.CLASSIFIER,
        [Logistic, Neighbors, Trees, Spreading, Laplace, Poisson],
    )
    METRICS: ClassVar[list[Metric]] = [ERROR, BALANCED_ERROR, MACRO_F1, ACCURACY, ROC_AUC, LOG_LOSS]

    labels_per_class: Grid[Count] | None = None
    labels: Grid[LabelCount] | None = None
    label_noise: Annotated[float, Field(strict=True, ge=0, le=1)] | None = None
    active: Rounds | None = None
    C: Positive = 1.0
    metrics: MetricList = Field(default_factory=lambda: ["error"])

    @model_validator(mode="after")
    def _has_one_kind_of_labels(self) -> Self:
        if self.active and not self.labels:
            raise InputError(
                "active: give the budgets as 'labels'; it cannot go with 'labels_per_class' or "
                "'splits'"
            )
        if not (self.labels or self.labels_per_class or self.splits):
            raise InputError(
                "the key 'labels_per_class' is required, or 'labels' or 'splits' in its place"
            )
        if self.labels and self.labels_per_class:
            raise InputError("give 'labels_per_class' or 'labels', not both")
        return self

    @property
    def splitter(self) -> Splitter:
        kind: Callable[..., Splitter] = PerClass if self.labels_per_class else AtRandom
        if self.active:
            kind = partial(Bought, rounds=self.active)
        return self.few_labels(
            kind, self.labels_per_class or self.labels or [], self.label_noise or 0
        )

    def on_codes(self, spec: Spec, coding: Coding) -> Method:
        return Coded(spec, coding, SVMModel(self.C))

    def cautions(self, data: Dataset) -> dict[str, list[str]]:
        cautions = super().cautions(data)
        if self.active and not (self.holdout or data.n_test):
            cautions[_SCORED_APART] = list(self.methods)
        switching = [
            name
            for name, keys in self.methods.items()
            if keys.get("estimator") == Poisson.name and "solver" not in keys["params"]
        ]
        if switching and (self.label_noise or self.labels):
            cautions[_TWO_SOLVERS] = switching
        return cautions

    def notes(self, methods: list[Method], select: Select) -> list[str]:
        notes = super().notes(methods, select)
        if self.active:
            notes.append(self.active.describe())
        elif self.labels:
            notes.append("Labels are drawn at random; rows of a class that they miss are errors.")
        if self.label_noise:
            notes.append(
                f"{100 * self.label_noise:g}% of the labels are changed to another class, on "
                "average, and for validation too. The scored rows keep theirs."
            )
        if not any(method.validates_on_folds for method in methods):
            return notes
        counts = self.labels_per_class or []
        if few := [str(count) for count in counts if 1 < count < self.folds]:
            notes.append(f"With {' or '.join(few)} labels per class, there are as many folds.")
        if 1 in counts:
            notes.append("One label per class cannot be validated: a grid gives its middle values.")
        return notes
