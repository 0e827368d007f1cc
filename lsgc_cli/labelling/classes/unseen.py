"""The probability that a row is of an *unseen* class, which is one that has no label.

Only some rows of such a class are far from every label. The others lie towards a labelled class,
where the experts can be sure of a wrong guess. So the number of far rows is used to estimate how
large the unseen classes are. That share is then spread over all rows, with more for the rows that
the labels reach weakly.

The constants were chosen by leaving classes out of the labels, on the datasets of the benchmark
`classifier-confidence` and on eight more, with other seeds than it uses.
"""

import numpy as np

from lsgc_cli.arrays import Array

_MANY_FAR_WITHOUT_WALKS = 0.12
"""The share of far rows that counts as many, where the walks have none of the weight. In data
without clusters, up to a tenth of the rows are far by chance."""
_MANY_FAR_WITH_WALKS = 0.05
"""The share of far rows that counts as many, where the walks have all of the weight."""
_USUAL_FAR_FRACTION = 0.35
"""Up to this fraction of `far_share_threshold`, far rows occur even if all classes have labels."""
_FAR_RECALL = 0.5
"""The share of an unseen class's rows that are far."""
_HALF_WEIGHT_LABELS = 80
"""The number of labelled rows at which the estimate is halved. With few labels, far rows are weak
evidence, because the labels miss whole regions of their own classes."""
_MAX_UNSEEN_SHARE = 0.9
"""The limit on the unseen classes' share of the rows."""
_REACH_RANGE = (0.4, 2.0)
"""A row's reach, as a multiple of the median, is clipped to this range. Within it, the odds of an
unseen class fall with the square of the reach."""


def far_share_threshold(walk_share: float) -> float:
    """Return the share of far rows above which some class probably has no label.

    `walk_share` is the walks' share of the experts' weight.
    """
    return float(np.interp(walk_share, (0, 1), (_MANY_FAR_WITHOUT_WALKS, _MANY_FAR_WITH_WALKS)))


def unseen_share(far: Array, walk_share: float, held_out_far: float, n_labelled: int) -> float:
    """Estimate what share of some rows are of unseen classes, from the mask of those that are far.

    `held_out_far` is the share of the labelled rows that are far when they are held out. It shows
    how often a known class has a region without labels, which is no sign of another class.
    """
    if not len(far):
        return 0.0
    usual_far = _USUAL_FAR_FRACTION * far_share_threshold(walk_share)
    surplus_far = max(0.0, float(far.mean()) - held_out_far - usual_far)
    shrinkage = n_labelled / (n_labelled + _HALF_WEIGHT_LABELS)
    return min(_MAX_UNSEEN_SHARE, shrinkage * surplus_far / _FAR_RECALL)


def unseen_posterior(prior: float, reach: Array, counted_rows: Array) -> Array:
    """Return each row's probability of being of an unseen class, by Bayes's rule.

    `prior` is the `unseen_share`, and `counted_rows` has the positions of the rows that it was
    estimated from. `reach` is how strongly the labels reach each row, as a multiple of the median.
    """
    likelihood = reach.astype(float).clip(*_REACH_RANGE) ** -2
    unseen = prior * likelihood / likelihood[counted_rows].mean()
    return unseen / (unseen + 1 - prior)
