"""How well predictions match the truth."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictBool
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import f1_score, mean_absolute_error, r2_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix, normalized_mutual_info_score

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.methods import user_code
from lsgc_cli.methods.search import Scores
from lsgc_cli.protocols.layout import Measure, Needs
from lsgc_cli.schema import OneOrMore, Section, validate

MetricList = Annotated[OneOrMore[Any], Field(min_length=1, max_length=20)]
"""A config's `metrics`. Its task resolves them."""
_FREE_NAMES = ("accuracy", "roc_auc", "log_loss")
"""A user's function may have these, as it could before they were built in."""


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    lower_is_better: bool
    function: Callable[[Array, Array], float]
    is_bounded: bool = True
    source: tuple[str, ...] = ()
    """For a user's function: its import path and fingerprint."""
    needs: Needs | None = None

    def __call__(
        self, truth: Array, predicted: Array, scores: Scores | None = None
    ) -> float | None:
        """None if it needs other scores than these."""
        if not self.needs:
            return float(self.function(truth, predicted))
        if scores is None or (self.needs == "probabilities" and not scores.are_probabilities):
            return None
        return float(self.function(truth, scores.values))

    @property
    def identity(self) -> Any:
        return [self.name, self.lower_is_better, *self.source] if self.source else self.name

    @property
    def measure(self) -> Measure:
        return Measure(
            label=self.label,
            lower_is_better=self.lower_is_better,
            is_bounded=self.is_bounded,
            needs=self.needs,
        )


class _UsersMetric(Section):
    function: Annotated[str, Field(pattern=f"^{user_code.IMPORT_PATH.pattern}$")]
    lower_is_better: StrictBool
    name: Annotated[str, Field(pattern=r"^\w{1,40}$")] | None = None
    needs: Needs | None = None


def resolve_metrics(metrics: list[Any], known: list[str]) -> list[Any]:
    """Validate a config's `metrics`, and name each function. This imports no user's code."""
    resolved: dict[str, Any] = {}
    for metric in metrics:
        if isinstance(metric, dict):
            given = validate(_UsersMetric, metric)
            name = given.name or given.function.rpartition(".")[2]
            reserved = [each for each in known if each in metrics or each not in _FREE_NAMES]
            if name in (*resolved, *reserved, "seconds"):
                raise InputError(f"the name {name!r} is taken; give {given.function} a `name`")
            resolved[name] = given.model_dump(exclude_none=True) | {"name": name}
        elif metric in known:
            resolved[metric] = metric
        else:
            raise unknown("metric", metric, [*known, "{function: PATH, lower_is_better: BOOL}"])
    return list(resolved.values())


def import_metric(
    function: str, lower_is_better: bool, name: str, needs: Needs | None = None
) -> Metric:
    try:
        measure = user_code.load(function)
    except InputError as error:
        raise InputError(f"metrics: {error}") from None

    def on_copies(truth: Array, predicted: Array) -> float:
        return measure(truth.copy(), predicted.copy())

    source = (function, user_code.fingerprint(function), *filter(None, [needs]))
    return Metric(
        name, name, lower_is_better, on_copies, is_bounded=False, source=source, needs=needs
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


def roc_auc(truth: Array, scores: Array) -> float:
    """The mean, over the classes that the truth has, of each one's area against the rest."""
    if len(present := np.unique(truth)) < 2:
        raise ValueError("roc_auc needs rows of two classes to score")
    return float(np.mean([roc_auc_score(truth == k, scores[:, k]) for k in present]))


def log_loss(truth: Array, probabilities: Array) -> float:
    """As in scikit-learn, no probability counts as less than the precision of a float."""
    given = probabilities[np.arange(len(truth)), truth]
    return float(-np.log(np.maximum(given, np.finfo(float).eps)).mean())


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
ROC_AUC = Metric("roc_auc", "ROC AUC", False, roc_auc, is_bounded=False, needs="scores")
LOG_LOSS = Metric("log_loss", "log loss", True, log_loss, is_bounded=False, needs="probabilities")
RMSE = Metric("rmse", "RMSE", True, rmse, is_bounded=False)
MAE = Metric("mae", "MAE", True, mean_absolute_error, is_bounded=False)
R2 = Metric("r2", "R²", False, r2_score, is_bounded=False)
NMI = Metric("nmi", "NMI", False, nmi)
AC = Metric("ac", "AC", False, matched_accuracy)
