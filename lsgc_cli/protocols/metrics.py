"""How well predictions match the truth."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import f1_score, mean_absolute_error, r2_score
from sklearn.metrics.cluster import contingency_matrix, normalized_mutual_info_score

from lsgc_cli.arrays import Array
from lsgc_cli.protocols.layout import Measure
from lsgc_cli.schema import OneOrMore

MetricList = Annotated[OneOrMore[Any], Field(min_length=1, max_length=20)]
"""A config's `metrics`. Its task resolves them."""


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    lower_is_better: bool
    function: Callable[[Array, Array], float]
    is_bounded: bool = True

    def __call__(self, truth: Array, predicted: Array) -> float:
        return float(self.function(truth, predicted))

    @property
    def identity(self) -> Any:
        return self.name

    @property
    def measure(self) -> Measure:
        return Measure(
            label=self.label, lower_is_better=self.lower_is_better, is_bounded=self.is_bounded
        )


def error(truth: Array, predicted: Array) -> float:
    return 100 * float(np.mean(predicted != truth))


def balanced_error(truth: Array, predicted: Array) -> float:
    """The mean, over the classes that the truth has, of each one's error."""
    sizes, misses = np.bincount(truth), np.bincount(truth, weights=predicted != truth)
    return 100 * float(np.mean(misses[sizes > 0] / sizes[sizes > 0]))


def macro_f1(truth: Array, predicted: Array) -> float:
    return 100 * float(f1_score(truth, predicted, average="macro", zero_division=0))


def accuracy(truth: Array, predicted: Array) -> float:
    return 100 * float(np.mean(predicted == truth))


def rmse(truth: Array, predicted: Array) -> float:
    return float(np.sqrt(np.mean(np.square(predicted - truth))))


def nmi(classes: Array, clusters: Array) -> float:
    """Equation 17: mutual information over the larger entropy."""
    return 100 * float(normalized_mutual_info_score(classes, clusters, average_method="max"))


def matched_accuracy(classes: Array, clusters: Array) -> float:
    """Equation 18: accuracy under the best one-to-one match of clusters to classes."""
    counts = contingency_matrix(classes, clusters)
    return 100 * float(counts[linear_sum_assignment(counts, maximize=True)].sum()) / len(classes)


ERROR = Metric("error", "error (%)", True, error)
BALANCED_ERROR = Metric("balanced_error", "balanced error (%)", True, balanced_error)
MACRO_F1 = Metric("macro_f1", "macro F1 (%)", False, macro_f1)
ACCURACY = Metric("accuracy", "accuracy (%)", False, accuracy)
RMSE = Metric("rmse", "RMSE", True, rmse, is_bounded=False)
MAE = Metric("mae", "MAE", True, mean_absolute_error, is_bounded=False)
R2 = Metric("r2", "R²", False, r2_score, is_bounded=False)
NMI = Metric("nmi", "NMI", False, nmi)
AC = Metric("ac", "AC", False, matched_accuracy)
