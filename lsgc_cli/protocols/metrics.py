"""The metrics, which measure how well predictions match the truth.

In each metric's function, a class is its index among the data's classes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictBool
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import f1_score, mean_absolute_error, r2_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix, normalized_mutual_info_score

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.methods import user_code
from lsgc_cli.methods.search import Scores
from lsgc_cli.protocols.layout import Measure, Needs
from lsgc_cli.validation import OneOrMore, Section, validate

MetricList = Annotated[OneOrMore[Any], Field(min_length=1, max_length=20)]
"""The type of a config's `metrics`. The task checks the entries, with `resolve_metrics`."""
_REUSABLE_NAMES = ("accuracy", "roc_auc", "log_loss")
"""The built-in names that a user's metric may take, unless the config also lists the built-in one.

Configs from before these metrics were built in thus keep working.
"""


@dataclass(frozen=True)
class Metric:
    """A metric's function, with the fields of its `Measure`."""

    name: str
    label: str
    lower_is_better: bool
    function: Callable[[Array, Array], float]
    """It takes the truth and the predictions or, with `needs`, the truth and the class scores."""
    is_bounded: bool = True
    source: tuple[str, ...] = ()
    """The import path, fingerprint and any `needs` of a user's function. Empty if built in."""
    needs: Needs | None = None

    def __call__(
        self, truth: Array, predicted: Array, scores: Scores | None = None
    ) -> float | None:
        """Return the metric's value, or None if it needs a kind of scores that is not given."""
        if not self.needs:
            return float(self.function(truth, predicted))
        if scores is None or (self.needs == "probabilities" and not scores.are_probabilities):
            return None
        return float(self.function(truth, scores.values))

    @property
    def identity(self) -> Any:
        """The plain value that stands for this metric in the keys of stored units."""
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
    """An entry of `metrics` that names a user's function."""

    function: Annotated[str, Field(pattern=f"^{user_code.IMPORT_PATH.pattern}$")]
    lower_is_better: StrictBool
    name: Annotated[str, Field(pattern=r"^\w{1,40}$")] | None = None
    needs: Needs | None = None


def resolve_metrics(metrics: list[Any], known: list[str]) -> list[Any]:
    """Validate a config's `metrics`, and give each user's function a `name`.

    `known` has the names of the task's built-in metrics. This imports no user's code.
    """
    resolved: dict[str, Any] = {}
    reserved = [name for name in known if name in metrics or name not in _REUSABLE_NAMES]
    for metric in metrics:
        if isinstance(metric, dict):
            given = validate(_UsersMetric, metric)
            name = given.name or given.function.rpartition(".")[2]
            if name in (*resolved, *reserved, "seconds"):
                raise InputError(f"the name {name!r} is taken; give {given.function} a `name`")
            resolved[name] = given.model_dump(exclude_none=True) | {"name": name}
        elif metric in known:
            resolved[metric] = metric
        else:
            raise unknown_name_error(
                "metric", metric, [*known, "{function: PATH, lower_is_better: BOOL}"]
            )
    return list(resolved.values())


def import_metric(
    function: str, lower_is_better: bool, name: str, needs: Needs | None = None
) -> Metric:
    """Import a user's function as a metric. It is called on copies, so it may change them."""
    try:
        compute = user_code.load(function)
    except InputError as error:
        raise InputError(f"metrics: {error}") from None

    def on_copies(truth: Array, predicted: Array) -> float:
        return compute(truth.copy(), predicted.copy())

    source: tuple[str, ...] = (function, user_code.fingerprint(function))
    if needs:
        source += (needs,)
    return Metric(
        name, name, lower_is_better, on_copies, is_bounded=False, source=source, needs=needs
    )


def error(truth: Array, predicted: Array) -> float:
    """Return the percentage of wrong predictions."""
    return 100 * float(np.mean(predicted != truth))


def balanced_error(truth: Array, predicted: Array) -> float:
    """Return the mean, over the classes in the truth, of each class's error in percent."""
    sizes = np.bincount(truth)
    misses = np.bincount(truth, weights=predicted != truth)
    return 100 * float(np.mean(misses[sizes > 0] / sizes[sizes > 0]))


def macro_f1(truth: Array, predicted: Array) -> float:
    """Return the mean F1 in percent, over the classes in the truth or the predictions."""
    return 100 * float(f1_score(truth, predicted, average="macro", zero_division=0))


def accuracy(truth: Array, predicted: Array) -> float:
    """Return the percentage of right predictions."""
    return 100 * float(np.mean(predicted == truth))


def roc_auc(truth: Array, scores: Array) -> float:
    """Return the mean, over the classes in the truth, of each one's ROC AUC against the rest."""
    present = np.unique(truth)
    if len(present) < 2:
        raise ValueError("roc_auc needs rows of two classes to score")
    return float(np.mean([roc_auc_score(truth == k, scores[:, k]) for k in present]))


def log_loss(truth: Array, probabilities: Array) -> float:
    """Return the mean negative logarithm of the true class's probability.

    As in scikit-learn, no probability counts as less than the machine epsilon.
    """
    of_true_class = probabilities[np.arange(len(truth)), truth]
    return float(-np.log(np.maximum(of_true_class, np.finfo(float).eps)).mean())


def rmse(truth: Array, predicted: Array) -> float:
    return float(np.sqrt(np.mean(np.square(predicted - truth))))


def nmi(classes: Array, clusters: Array) -> float:
    """Return the mutual information over the larger entropy, in percent (equation 17)."""
    return 100 * float(normalized_mutual_info_score(classes, clusters, average_method="max"))


def matched_accuracy(classes: Array, clusters: Array) -> float:
    """Return the accuracy in percent after matching clusters to classes (equation 18).

    The matching is the one-to-one matching that gives the highest accuracy.
    """
    counts = contingency_matrix(classes, clusters)
    matching = linear_sum_assignment(counts, maximize=True)
    return 100 * float(counts[matching].sum()) / len(classes)


ERROR = Metric("error", "error (%)", lower_is_better=True, function=error)
BALANCED_ERROR = Metric(
    "balanced_error", "balanced error (%)", lower_is_better=True, function=balanced_error
)
MACRO_F1 = Metric("macro_f1", "macro F1 (%)", lower_is_better=False, function=macro_f1)
ACCURACY = Metric("accuracy", "accuracy (%)", lower_is_better=False, function=accuracy)
ROC_AUC = Metric(
    "roc_auc", "ROC AUC", lower_is_better=False, function=roc_auc, is_bounded=False, needs="scores"
)
LOG_LOSS = Metric(
    "log_loss",
    "log loss",
    lower_is_better=True,
    function=log_loss,
    is_bounded=False,
    needs="probabilities",
)
RMSE = Metric("rmse", "RMSE", lower_is_better=True, function=rmse, is_bounded=False)
MAE = Metric("mae", "MAE", lower_is_better=True, function=mean_absolute_error, is_bounded=False)
R2 = Metric("r2", "R²", lower_is_better=False, function=r2_score, is_bounded=False)
NMI = Metric("nmi", "NMI", lower_is_better=False, function=nmi)
AC = Metric("ac", "AC", lower_is_better=False, function=matched_accuracy)
