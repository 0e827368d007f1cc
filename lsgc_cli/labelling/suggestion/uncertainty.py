"""The acquisition scores: how uncertain a fitted classifier or tagger is at each fitted row."""

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classifier import LSGCClassifier
from lsgc_cli.labelling.tagger import LSGCTagger

_FAR_ROW_BONUS = 3
"""A row that is far from every label gains this much uncertainty, times the share of the named
classes that the classifier cannot predict. It was set by judgement."""


def class_uncertainty(model: LSGCClassifier) -> Array:
    """Return the classifier's uncertainty at each fitted row: the probability that it errs there.

    If the model's `classes` are named, two terms are added that seek out classes without a label,
    and the result can exceed 1. A class that can be predicted from its name alone adds its
    probability. The classes that cannot be predicted add a bonus at rows far from every label.
    """
    probabilities = model.label_distributions_
    uncertainty = 1 - probabilities.max(axis=1)
    if model.classes is None:
        return uncertainty
    has_no_label = ~pd.Index(model.classes_).isin(model.transduction_[model.labelled_])
    # The product with a mask sums the probabilities of the classes that it marks.
    probability_of_unlabelled = probabilities @ has_no_label
    unpredictable_share = 1 - len(model.classes_) / len(model.classes)
    far_bonus = np.where(model.far_, _FAR_ROW_BONUS * unpredictable_share, 0.0)
    return uncertainty + probability_of_unlabelled + far_bonus


def tag_uncertainty(model: LSGCTagger) -> Array:
    """Return the tagger's uncertainty at each fitted row, scaled so that the greatest is 1.

    It is the sum of the tags' Bernoulli variances. Each is divided by the square root of the tag's
    mean probability over all rows, so that rare tags are sought too.
    """
    probabilities = model.label_distributions_
    variances = probabilities * (1 - probabilities)
    uncertainty = variances @ probabilities.mean(axis=0) ** -0.5
    return uncertainty / uncertainty.max()
