"""How well clusters match classes, in percent."""

from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix, normalized_mutual_info_score

from lsgc_cli.arrays import Array


def nmi(classes: Array, clusters: Array) -> float:
    """Equation 17: mutual information over the larger entropy."""
    return 100 * float(normalized_mutual_info_score(classes, clusters, average_method="max"))


def matched_accuracy(classes: Array, clusters: Array) -> float:
    """Equation 18: accuracy under the best one-to-one match of clusters to classes."""
    counts = contingency_matrix(classes, clusters)
    return 100 * float(counts[linear_sum_assignment(counts, maximize=True)].sum()) / len(classes)
