"""Groups without labels."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from lsgc_cli.arrays import Array, Seed
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.groups import grouping
from lsgc_cli.labelling.representation.estimator import SpaceEstimator
from lsgc_cli.labelling.representation.space import PlacedRows
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.compute import threads_by_blocks
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.neighbors import Index
from lsgc_cli.numerics.sampling import generator

VERSION = 3
"""Raise this whenever the groups change, so that stored `auto` columns are computed again."""
MAX_GROUPS = 500
_CLEAR_SEPARATION = 2
_ATOMS_PER_GROUP = 8
"""With fewer, a walk tells nothing, and k-means on the features makes the groups."""


class LSGCClustering(ClusterMixin, SpaceEstimator):
    """Finds groups of rows that a walk over the atoms seldom leaves.

    X is as for `LSGCClassifier`.

    Parameters
    ----------
    n_clusters : int or None
        At most 500. None chooses the number.
    random_state : int, RandomState or None
    embed : str or None
        A pretrained model for the text or the pictures, as for `TableEncoder`.

    Attributes
    ----------
    labels_ : array of shape (rows,)
        From 0, the largest group.
    n_clusters_ : int
    natural_n_clusters_ : list of int
        The numbers of groups into which the rows fall at coarser and finer resolutions, rising.
        They include the number that `n_clusters=None` chooses, and do not depend on `n_clusters`.
        To see one of these groupings, set `n_clusters` to its number and call `regroup`.
    typicality_ : array of shape (rows,)
        Higher for a row that is near its group's mean and far from its border.
    is_clear_ : bool
        False if the rows are no more grouped than one Gaussian cloud would be.
    encoder_, space_
        As for `LSGCClassifier`.
    """

    def __init__(
        self, n_clusters: int | None = None, random_state: Seed = None, embed: str | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.embed = embed

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Group the rows of X, of shape (rows, features). Ignores `y`."""
        rows = self._read_first(X)
        self._check_count(len(rows), "rows")
        return self._make_space(rows).regroup()

    @threads_by_blocks()
    def regroup(self) -> Self:
        """Group the prepared rows, perhaps after a change of `n_clusters`."""
        check_is_fitted(self, "space_")
        for cached in ("is_clear_", "_counts"):
            self.__dict__.pop(cached, None)
        space, rng = self.space_, generator(self.random_state)
        distinct = np.unique(space.rows.hashes, return_index=True)[1]
        self._check_count(len(distinct), "distinct rows")
        count = self.n_clusters or self._counts[0]
        self._centres, self._order = None, np.arange(count)
        if 1 < count <= len(space.graph.atoms) / _ATOMS_PER_GROUP:
            self._model = grouping.find_groups(space, count, rng)
        else:
            self._model = np.zeros((len(space.graph.atoms), count))
        if len(np.unique(self._assign(space.rows))) < count:
            self._centres = kmeans(space.rows.distance_features[distinct], count, rng, starts=10)[0]
        sizes = np.bincount(self._assign(space.rows), minlength=count)
        self._order = np.argsort(np.argsort(-sizes, kind="stable"))
        self.labels_, self.n_clusters_ = self._assign(space.rows), int(np.sum(sizes > 0))
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self._assign(self.space_.place(self._read(X)))

    @property
    def typicality_(self) -> Array:
        rows, members = self.space_.rows, np.eye(self.n_clusters_, dtype=np.float32)[self.labels_]
        means = members.T @ rows.distance_features / members.sum(axis=0)[:, None]
        distances = np.linalg.norm(rows.distance_features - means[self.labels_], axis=1)
        around = normalize(rows.first_step, "l1") @ (normalize(rows.first_step.T, "l1") @ members)
        return around[np.arange(len(rows)), self.labels_] / (
            1 + distances / (distances.mean() or 1)
        )

    @property
    def natural_n_clusters_(self) -> list[int]:
        return self._counts[1]

    @cached_property
    def _counts(self) -> tuple[int, list[int]]:
        """The best number of groups and the natural ones, none above that of the distinct rows.

        They have a generator of their own, so that a number gives the same groups whether it was
        chosen or given.
        """
        most = len(np.unique(self.space_.rows.hashes))
        with threads_by_blocks():
            best, natural = grouping.count_groups(self.space_, generator(self.random_state))
        return min(best, most), sorted({min(count, most) for count in natural})

    @cached_property
    def is_clear_(self) -> bool:
        with threads_by_blocks():
            found = grouping.separation(self.space_, self.n_clusters_, generator(self.random_state))
        return found > _CLEAR_SEPARATION

    def _assign(self, rows: PlacedRows) -> Array:
        if self._centres is not None:
            return self._order[Index(self._centres).search(rows.distance_features, 1)[0][:, 0]]
        return self._order[(rows.first_step @ self._model).argmax(axis=1)]

    def _check_count(self, n_rows: int, noun: str) -> None:
        if self.n_clusters is not None:
            check_count(self.n_clusters, "n_clusters", most=MAX_GROUPS)
            if self.n_clusters > n_rows:
                raise InputError(f"{self.n_clusters} groups are more than the {n_rows} {noun}")
