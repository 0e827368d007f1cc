"""A user's coder, classifier and metric."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from lsgc_cli import Coder


class Triangle(Coder):
    def __init__(self, k=5):
        self.k = k

    def encode(self, X, atoms):
        distances = cdist(X, atoms)
        edge = np.partition(distances, self.k, axis=1)[:, [self.k]]
        return np.maximum(edge - distances, 0)


def neighbours(k=1):
    return KNeighborsClassifier(k)


def zeros_missed(truth, predicted):
    return float(np.mean(predicted[truth == 0] != 0))
