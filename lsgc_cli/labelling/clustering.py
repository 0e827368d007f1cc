"""`LSGCClustering`, which finds groups of rows without labels. Its model is in `groups`."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from lsgc_cli.arrays import Array, Seed
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.groups.counting import GroupCounts, count_groups
from lsgc_cli.labelling.groups.mixing import separation
from lsgc_cli.labelling.groups.refinement import Refinement, refine
from lsgc_cli.labelling.groups.spectral import one_hot, spectral_groups
from lsgc_cli.labelling.representation.estimator import SpaceEstimator
from lsgc_cli.labelling.representation.space import PlacedRows
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.compute import threads_by_slices
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.neighbors import Index
from lsgc_cli.numerics.sampling import generator

VERSION = 3
"""Raise this whenever the groups change, so that stored `auto` columns are computed again."""

# These were set by judgement.
MAX_GROUPS = 500
"""The greatest number of groups that may be asked for."""
_CLEAR_SEPARATION = 2
"""Groups are clear if a walk mixes over this many times more slowly than in a Gaussian cloud."""
_MIN_ATOMS_PER_GROUP = 8
"""With fewer atoms for each group, the walk tells nothing, so k-means on the features is used."""


class LSGCClustering(ClusterMixin, SpaceEstimator):
    """A clustering that finds groups of rows which a random walk over the atoms seldom leaves.

    It needs no tuning, can choose the number of groups, and can assign new rows to them.
    docs/models.md gives the equations under "Groups".

    Parameters
    ----------
    n_clusters : int or None, default None
        The number of groups, which is at most 500. With None, the estimator chooses it.
    random_state : int, RandomState or None, default None
        The seed of the graph and the grouping. Pass an int for repeatable results.
    embed : str or None, default None
        The name of a pretrained model for the text or the pictures, as for `TableEncoder`.

    Attributes
    ----------
    labels_ : array of shape (rows,)
        The group of each fitted row. Groups are numbered from 0, from the largest to the smallest.
    n_clusters_ : int
        The number of groups that were found.
    natural_n_clusters_ : list of int
        The numbers of groups into which the rows fall at coarser and finer resolutions, in rising
        order. They include the number that `n_clusters=None` chooses, and do not depend on
        `n_clusters`. To see one of these groupings, set `n_clusters` to its number and call
        `regroup`.
    typicality_ : array of shape (rows,)
        A score from 0 to 1, which is high for a row that is near its group's mean and far from its
        group's border.
    is_clear_ : bool
        Whether the groups are clearly separate. It is False if the rows are hardly more grouped
        than a single Gaussian cloud would be.
    encoder_ : TableEncoder or None
        The encoder that turned X into numbers, or None if X needed none.
    space_ : Space
        The features and the graph.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_blobs
    >>> from lsgc_cli import LSGCClustering
    >>> X, _ = make_blobs([300, 200, 100], centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    >>> model = LSGCClustering(random_state=0).fit(X)
    >>> model.n_clusters_, model.is_clear_
    (3, True)
    >>> np.bincount(model.labels_).tolist()
    [300, 200, 100]
    >>> model.predict([[11, 1]]).tolist()
    [1]
    """

    def __init__(
        self, n_clusters: int | None = None, random_state: Seed = None, embed: str | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.embed = embed

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Group the rows of X.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
            A DataFrame may have columns of any kind.
        y : ignored
            It is accepted so that the estimator fits into a pipeline.

        Returns
        -------
        self
        """
        rows = self._start_fit(X)
        self._check_n_clusters(len(rows), "rows")
        return self._make_space(rows).regroup()

    @threads_by_slices()
    def regroup(self) -> Self:
        """Group the rows that were given to `fit` or `prepare`, reusing their graph.

        Call this after a change of `n_clusters`.

        Returns
        -------
        self
        """
        check_is_fitted(self, "space_")
        for cached in ("is_clear_", "_group_counts"):
            self.__dict__.pop(cached, None)
        space = self.space_
        rng = generator(self.random_state)
        distinct = np.unique(space.rows.hashes, return_index=True)[1]
        self._check_n_clusters(len(distinct), "distinct rows")
        n_groups = self._group_counts.best if self.n_clusters is None else self.n_clusters

        # `_model` holds each atom's shares in the groups. `SpaceEstimator` looks for that name.
        n_atoms = len(space.graph.atoms)
        if 1 < n_groups <= n_atoms / _MIN_ATOMS_PER_GROUP:
            self._model = refine(space, spectral_groups(space, n_groups, rng), Refinement())
        else:
            self._model = np.zeros((n_atoms, n_groups))  # This puts all rows in one group.

        # If the graph was not used, or left a group without rows, k-means takes over.
        self._kmeans_centres: Array | None = None
        if len(np.unique(self._unsorted_groups(space.rows))) < n_groups:
            features = space.rows.distance_features[distinct]
            self._kmeans_centres, _ = kmeans(features, n_groups, rng, starts=10)

        groups = self._unsorted_groups(space.rows)
        sizes = np.bincount(groups, minlength=n_groups)
        largest_first = np.argsort(-sizes, kind="stable")
        self._rank_by_size = np.argsort(largest_first)
        self.labels_ = self._rank_by_size[groups]
        self.n_clusters_ = int(np.sum(sizes > 0))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Assign each row to one of the fitted groups.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
            Rows with the same columns as the fitted ones.

        Returns
        -------
        array of shape (rows,)
            Each row's group, numbered as in `labels_`.
        """
        check_is_fitted(self)
        rows = self.space_.place(self._read(X))
        return self._rank_by_size[self._unsorted_groups(rows)]

    @property
    def typicality_(self) -> Array:
        """How typical each fitted row is of its group, from 0 to 1.

        It is the share of the row's neighbours that are in its group, divided by 1 plus the row's
        relative distance from the group's mean. Neighbours are rows that share atoms.
        """
        rows = self.space_.rows
        members = one_hot(self.labels_, self.n_clusters_)
        means = members.T @ rows.distance_features / members.sum(axis=0)[:, None]
        distances = np.linalg.norm(rows.distance_features - means[self.labels_], axis=1)
        if distances.mean() > 0:
            distances = distances / distances.mean()
        atom_shares = normalize(rows.first_step.T, "l1") @ members
        neighbour_shares = normalize(rows.first_step, "l1") @ atom_shares
        return neighbour_shares[np.arange(len(rows)), self.labels_] / (1 + distances)

    @property
    def natural_n_clusters_(self) -> list[int]:
        """The numbers of groups at coarser and finer resolutions, in rising order."""
        return self._group_counts.natural

    @cached_property
    def is_clear_(self) -> bool:
        """Whether the groups are clearly more separate than parts of one Gaussian cloud."""
        with threads_by_slices():
            ratio = separation(self.space_, self.n_clusters_, generator(self.random_state))
        return ratio > _CLEAR_SEPARATION

    @cached_property
    def _group_counts(self) -> GroupCounts:
        """The best and the natural numbers of groups, capped at the number of distinct rows.

        Counting has a random generator of its own, so that a number gives the same groups whether
        it was chosen here or passed as `n_clusters`.
        """
        n_distinct = len(np.unique(self.space_.rows.hashes))
        with threads_by_slices():
            best, natural = count_groups(self.space_, generator(self.random_state))
        capped = {min(count, n_distinct) for count in natural}
        return GroupCounts(min(best, n_distinct), sorted(capped))

    def _unsorted_groups(self, rows: PlacedRows) -> Array:
        """Return each row's group, before the groups are numbered by size."""
        if self._kmeans_centres is not None:
            nearest, _ = Index(self._kmeans_centres).search(rows.distance_features, 1)
            return nearest[:, 0]
        return (rows.first_step @ self._model).argmax(axis=1)

    def _check_n_clusters(self, n_rows: int, noun: str) -> None:
        """Raise an error if `n_clusters` is invalid or exceeds `n_rows`, which `noun` describes."""
        if self.n_clusters is not None:
            check_count(self.n_clusters, "n_clusters", most=MAX_GROUPS)
            if self.n_clusters > n_rows:
                raise InputError(f"{self.n_clusters} groups are more than the {n_rows} {noun}")
