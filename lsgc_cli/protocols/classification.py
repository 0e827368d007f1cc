"""The task of classification from a few labels, as in the paper's Tables II to VI."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.auto import Auto
from lsgc_cli.methods.base import Method, NamedMethod
from lsgc_cli.methods.baselines import Logistic, Neighbors, Trees
from lsgc_cli.methods.codings import CODINGS, Coding
from lsgc_cli.methods.graph_baselines import Laplace, Poisson, Spreading
from lsgc_cli.methods.grid import Spec
from lsgc_cli.methods.imported import Role
from lsgc_cli.methods.linear import SVMModel
from lsgc_cli.methods.on_codes import LinearOnCodes
from lsgc_cli.protocols.active import ActiveLearning, Rounds
from lsgc_cli.protocols.few_labels import AtRandom, PerClass
from lsgc_cli.protocols.layout import Select
from lsgc_cli.protocols.method_factory import MethodFactory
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
from lsgc_cli.validation import Count, Grid, Positive

# The cautions that a results table may carry.
_DIFFERENT_TEST_ROWS = (
    "Each method is scored on the rows that it did not buy, so buying hard rows also makes its "
    "test easier."
)
_POISSON_SWITCHES_SOLVER = (
    "Poisson learning changes its solver where the classes have unequally many labels, which can "
    "move it more than the labels do."
)


class Classification(Supervised):
    """The keys of a classification config.

    The labelled rows come from exactly one of `labels_per_class`, `labels` and `splits`. `C`
    belongs to the SVM that learns from codes.
    """

    METHOD_FACTORY: ClassVar[MethodFactory] = MethodFactory(
        {**CODINGS, "auto": NamedMethod(Auto)},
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
        make: Callable[..., Splitter]
        if self.active:
            make = partial(ActiveLearning, rounds=self.active)
        elif self.labels_per_class:
            make = PerClass
        else:
            make = AtRandom
        settings = self.labels_per_class or self.labels or []
        return self._make_splitter(make, settings, self.label_noise or 0)

    def on_codes(self, spec: Spec, coding: Coding) -> Method:
        return LinearOnCodes(spec, coding, SVMModel(self.C))

    def cautions(self, data: Dataset) -> dict[str, list[str]]:
        cautions = super().cautions(data)
        if self.active and not (self.holdout or data.n_test):
            cautions[_DIFFERENT_TEST_ROWS] = list(self.methods)
        unfixed_poisson = [
            name
            for name, keys in self.methods.items()
            if keys.get("estimator") == Poisson.name and "solver" not in keys["params"]
        ]
        # Label noise and random labels both make the classes' counts unequal.
        if unfixed_poisson and (self.label_noise or self.labels):
            cautions[_POISSON_SWITCHES_SOLVER] = unfixed_poisson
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
        few = [str(count) for count in counts if 1 < count < self.folds]
        if few:
            notes.append(f"With {' or '.join(few)} labels per class, there are as many folds.")
        if 1 in counts:
            notes.append("One label per class cannot be validated: a grid gives its middle values.")
        return notes
