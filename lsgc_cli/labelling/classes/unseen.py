"""The chance that a row is of a class that has no label.

Only some rows of such a class are far from every label. The others lie towards a labelled class,
where the experts can be sure of a wrong answer. So the number of far rows says how large the
unseen classes are, and that share is spread over all rows, by how faintly the labels reach each.

The constants were chosen by leaving classes out of the labels, on the datasets of the benchmark
`classifier-confidence` and on eight more, with other seeds than it uses.
"""

import numpy as np

from lsgc_cli.arrays import Array

_MANY_FAR = (0.12, 0.05)
"""The share of far rows that counts as many, where the walks have none of the weight and all of
it. Without clusters, up to a tenth of the rows are far by chance."""
_USUAL_PART = 0.35
"""Up to this part of that share, far rows are usual even if every class has labels."""
_FAR_RECALL = 0.5
"""The share of an unseen class's rows that are far."""
_HALF_TRUST_LABELS = 80
"""With so many labelled rows, far rows count half: few labels miss regions of their own classes."""
_MOST_UNSEEN = 0.9
"""The limit on the unseen classes' share of the rows."""
_REACH_RANGE = (0.4, 2.0)
"""Within this range of reach, as a multiple of the median, the odds fall with its square."""


def many_far(walk_share: float) -> float:
    """The share of far rows above which a class probably lacks labels."""
    return float(np.interp(walk_share, (0, 1), _MANY_FAR))


def unseen_share(far: Array, walk_share: float, held_out_far: float, n_labelled: int) -> float:
    """The estimated share of some rows that are of unseen classes, given which of them are far.

    `held_out_far` is the share of the labelled rows that are far when they are held out. It shows
    how often a known class has a region without labels, which is no sign of another class.
    """
    if not len(far):
        return 0.0
    surplus = max(0.0, float(far.mean()) - held_out_far - _USUAL_PART * many_far(walk_share))
    trust = n_labelled / (n_labelled + _HALF_TRUST_LABELS)
    return min(_MOST_UNSEEN, trust * surplus / _FAR_RECALL)


def unseen_chances(share: float, reach: Array, counted: Array) -> Array:
    """Each row's chance of an unseen class, by Bayes's rule with `share` as the prior.

    `reach` is how strongly the labels reach each row, as a multiple of the median. `counted` has
    the positions of the rows that `share` was estimated from.
    """
    likelihood = reach.astype(float).clip(*_REACH_RANGE) ** -2
    weight = share * likelihood / likelihood[counted].mean()
    return weight / (weight + 1 - share)
