"""How well predictions match the truth."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix, normalized_mutual_info_score

from lsgc_cli.arrays import Array
from lsgc_cli.protocols.layout import Measure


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
    def measure(self) -> Measure:
        return Measure(
            label=self.label, lower_is_better=self.lower_is_better, is_bounded=self.is_bounded
        )


def error(truth: Array, predicted: Array) -> float:
    return 100 * float(np.mean(predicted != truth))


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
ACCURACY = Metric("accuracy", "accuracy (%)", False, accuracy)
RMSE = Metric("rmse", "RMSE", True, rmse, is_bounded=False)
NMI = Metric("nmi", "NMI", False, nmi)
AC = Metric("ac", "AC", False, matched_accuracy)
