"""All that is learnt without labels. Classes, numbers and groups share it."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.base import MAX_ATOMS
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.representation.features import Features
from lsgc_cli.labelling.representation.graph import AtomGraph, learn_atoms
from lsgc_cli.labelling.representation.network import Network
from lsgc_cli.numerics.compute import inlined, kernel, map_blocks
from lsgc_cli.numerics.rows import product, stack_rows, unit_rows
from lsgc_cli.numerics.sampling import sample_rows
from lsgc_cli.numerics.units import outlying_rows

T = TypeVar("T")
_SAMPLE = 4000
_LARGEST_VALUE = 1e305
"""Differences of larger values would overflow."""
_MANY_COPIES, _MANY_COPIES_SHARE = 5, 0.002
"""A row has many copies if it occurs this often, and makes up this share of all rows. Fewer
hardly sway a model, and are not worth a second graph. Neither number was tuned."""


@dataclass(frozen=True)
class PlacedRows:
    """Rows, in each of the forms that some expert reads.

    Attributes
    ----------
    raw : array or CSR matrix of shape (rows, columns)
    distance_features : array of shape (rows, dimensions)
        For measuring distances.
    linear_features : array of shape (rows, dimensions)
        With no fewer dimensions than `distance_features`.
    first_step : CSR matrix of shape (rows, atoms)
    hashes : array of shape (rows,)
        A hash, which copies share. Rows with given links are numbered instead: none is a copy.
    excess : array of shape (rows,)
        How far a row lies outside the ordinary rows' values, in units of their range.
    parts : tuple of Rows
        The same rows in each of the space's `parts`.
    """

    raw: Matrix
    distance_features: Array
    linear_features: Array
    first_step: Matrix
    hashes: Array
    excess: Array
    parts: tuple["PlacedRows", ...] = ()

    def __len__(self) -> int:
        return len(self.distance_features)

    def __getitem__(self, chosen: Array | slice) -> "PlacedRows":
        raw, distance_features, linear_features, first_step, hashes, excess = (
            form[chosen] for form in self._forms()
        )
        parts = tuple(part[chosen] for part in self.parts)
        return PlacedRows(
            raw, distance_features, linear_features, first_step, hashes, excess, parts
        )

    def __add__(self, other: "PlacedRows") -> "PlacedRows":
        """These rows, followed by the others."""
        raw, distance_features, linear_features, first_step, hashes, excess = (
            stack_rows(pair) for pair in zip(self._forms(), other._forms(), strict=True)
        )
        parts = tuple(a + b for a, b in zip(self.parts, other.parts, strict=True))
        return PlacedRows(
            raw, distance_features, linear_features, first_step, hashes, excess, parts
        )

    def _forms(self) -> tuple[Matrix, ...]:
        return (
            self.raw,
            self.distance_features,
            self.linear_features,
            self.first_step,
            self.hashes,
            self.excess,
        )


class Space:
    """Features and a graph, learnt from the rows that are not outlying.

    Attributes
    ----------
    features : Features
    graph : AtomGraph
    rows : Rows
        All of X.
    outlying : boolean array of shape (rows,)
    sample : Rows
        A few thousand ordinary rows, which stand for them all. `sampled` has their positions.
    block : Block
        The features as they were given. A bare array is a block of numbers.
    parts : dict of Space
        Where text or pictures stand beside other columns, a space for each part of the block. Only
        labels can tell how much each should count.
    network : Network or None
        The given links between the rows, if there are any.
    """

    def __init__(
        self,
        features: Matrix | Block,
        n_atoms: int | None,
        rng: np.random.Generator,
        outlying: Array | None = None,
        links: Matrix | None = None,
    ) -> None:
        self.block = block = Block.of(features)
        X = block.values
        if max(-float(X.min()), float(X.max())) > _LARGEST_VALUE:
            raise InputError(f"the rows have values beyond ±{_LARGEST_VALUE:g}; scale them down")
        self._learnt: dict[Any, Any] = {}
        self._n_atoms, self._rng, self._links = n_atoms, rng, links
        self._unused_rng = deepcopy(rng)
        if outlying is None and block.kind != "numbers":
            outlying = np.zeros(X.shape[0], bool)  # The encoder has bounded such rows.
        self.outlying = outlying_rows(X) if outlying is None else outlying
        ordinary = np.flatnonzero(~self.outlying)
        kept = X[ordinary] if self.outlying.any() else X
        self.features = Features(kept, rng, block.kind)
        distance_features, linear_features = self.features.views(kept)
        n_atoms = n_atoms or min(MAX_ATOMS, max(2, 3 * len(distance_features) // 4))
        self.graph = AtomGraph(
            distance_features,
            learn_atoms(distance_features, min(n_atoms, len(distance_features)), rng),
            rng,
        )
        self._spread_over_atoms(linear_features)
        self.parts = {
            name: Space(part, self._n_atoms, rng, self.outlying)
            for name, part in block.parts.items()
        }
        if self.outlying.any():
            self.rows = self.place(block)
        else:
            self.rows = PlacedRows(
                X,
                distance_features,
                linear_features,
                self.graph.first_step,
                hash_rows(X),
                np.zeros(len(distance_features)),
            )
            self.rows = replace(self.rows, parts=tuple(part.rows for part in self.parts.values()))
        self.sampled = sample_rows(ordinary, _SAMPLE, rng)
        self._feature_hashes, self.network = self.rows.hashes, None
        if links is not None and links.nnz:
            # In an average over neighbours, common words drown the rest unless they get idf.
            self.network = Network(links, Features(kept, rng, block.kind, binary_idf=True), X)
            self.rows = replace(self.rows, hashes=np.arange(1, len(block) + 1, dtype=np.uint64))
        self.sample = self.rows[self.sampled]

    @cached_property
    def whole(self) -> "Space":
        """The space of all rows, for when the outlying ones turn out to be a class."""
        none = np.zeros_like(self.outlying)
        return Space(self.block, self._n_atoms, self._rng, none, self._links)

    @property
    def distinct(self) -> "Space":
        """This space, learnt without its empty rows, and with one row in place of many copies.

        Copies of a text or a picture are each other's nearest neighbours and move a class's mean
        towards themselves, so a model would take their agreement for evidence. The result still has
        all `rows`, and marks those that it did not learn from as `outlying`.

        Where there are no such rows, it is this very space. Equal measurements are separate
        observations, which tell how large the classes are, and so are rows with given links.
        """
        return self._distinct or self

    @cached_property
    def _distinct(self) -> "Space | None":
        """None stands for this space, whose memory a reference to itself would keep in use."""
        if self.network is not None:
            return None
        if self.parts:
            parts = {name: part.distinct for name, part in self.parts.items()}
            return None if parts == self.parts else self._with_parts(parts)
        if not self.features.is_content:
            return None
        set_aside = self.outlying | self.is_empty(self.rows) | _surplus_copies(self.rows.hashes)
        if np.array_equal(set_aside, self.outlying) or np.sum(~set_aside) < 2:
            return None
        return Space(self.block, self._n_atoms, deepcopy(self._unused_rng), set_aside)

    def _with_parts(self, parts: dict[str, "Space"]) -> "Space":
        """This space, with other spaces of the same rows as its parts."""
        space = copy(self)
        space.parts, space._learnt = parts, {}
        space.rows = replace(self.rows, parts=tuple(part.rows for part in parts.values()))
        space.sample = space.rows[self.sampled]
        return space

    def is_empty(self, rows: PlacedRows) -> Array:
        """A mask of the rows that have no feature present, such as empty texts.

        They may be fitted rows or placed ones. A row of ordinary numbers is never empty, even if
        all are zero. Where there are `parts`, a row is empty only if it is so in each of them.
        """
        if not self.parts:
            return self.features.is_empty(rows.raw)
        pairs = zip(self.parts.values(), rows.parts, strict=True)
        return np.all([space.is_empty(part) for space, part in pairs], axis=0)

    def cached(self, kind: Callable[["Space"], T]) -> T:
        """What `kind` makes of this space. It is made only once."""
        if kind not in self._learnt:
            self._learnt[kind] = kind(self)
        return self._learnt[kind]

    def place(self, block: Block) -> PlacedRows:
        """New rows in this space."""
        X = block.values
        distance_features, linear_features = self.features.views(X)
        parts = tuple(space.place(block.parts[name]) for name, space in self.parts.items())
        first_step, excess = self.graph.enter(distance_features), self.features.excess(X)
        return PlacedRows(
            X, distance_features, linear_features, first_step, hash_rows(X), excess, parts
        )

    def find(self, hashes: Array) -> Array:
        """For each hash of a row, the position of a fitted row that has it, or -1.

        With links, rows with equal features are different rows. Features alone cannot tell which of
        them is meant, unless all fitted rows are given, in their order.
        """
        if self.network is not None and np.array_equal(hashes, self._feature_hashes):
            return np.arange(len(hashes))
        return self._first_copies.reindex(hashes, fill_value=-1).to_numpy()

    @cached_property
    def _first_copies(self) -> pd.Series:
        hashes, first, counts = np.unique(
            self._feature_hashes, return_index=True, return_counts=True
        )
        positions = pd.Series(first, hashes)
        return positions if self.network is None else positions[counts == 1]

    def _spread_over_atoms(self, linear_features: Array) -> None:
        """A round averages over each atom's rows, and then over each row's atoms."""
        to_rows, to_atoms = (
            normalize(M, "l1") for M in (self.graph.first_step, self.graph.first_step.T)
        )
        one_round = to_atoms @ to_rows
        rounds = [product(to_atoms, linear_features)]
        for _ in range(3):
            rounds.append(product(one_round, rounds[-1]))
        self._close_means, self._wide_means = rounds[0] + rounds[1], rounds[1] + rounds[3]

    def blended(self, rows: PlacedRows) -> Array:
        """Unit rows: each row, plus its neighbours' average after one round and after two."""
        return unit_rows(rows.linear_features + _average(rows.first_step, self._close_means))

    def smoothed(self, rows: PlacedRows) -> Array:
        """Unit rows: the average of each row's neighbours after two rounds and after four."""
        return unit_rows(_average(rows.first_step, self._wide_means))


class NewRows:
    """Rows to be predicted. However often that is, they are placed in a space only once."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self._found: dict[Space, tuple[Array, PlacedRows | None]] = {}

    def __len__(self) -> int:
        return len(self._block)

    def among(self, space: Space) -> tuple[Array, PlacedRows | None]:
        """For each row, the fitted row that it is a copy of, or -1; and the others, placed."""
        if space not in self._found:
            block, copied = self._block, space.find(hash_rows(self._block.values))
            others = np.flatnonzero(copied < 0)
            unseen = block[others] if len(others) < len(copied) else block
            self._found[space] = copied, space.place(unseen) if len(others) else None
        return self._found[space]


def _surplus_copies(hashes: Array) -> Array:
    """A mask of all copies but the first, of each row that has many."""
    _, first, pattern, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    surplus = counts[pattern] >= max(_MANY_COPIES, _MANY_COPIES_SHARE * len(hashes))
    surplus[first] = False
    return surplus


def _average(weights: Matrix, values: Array) -> Array:
    totals = weights @ np.ones((len(values), 1), np.float32)
    return product(weights, values) / np.maximum(totals, 1e-30)


def hash_rows(X: Matrix) -> Array:
    """Equal rows get equal hashes, whatever the type or the layout of X."""

    def hash_block(rows: slice) -> None:
        if sparse.issparse(X):
            block = X[rows].astype(np.float64)
            _hash_sparse(block.indptr, block.indices, block.data.view(np.uint64), hashes[rows])
        else:
            _hash_dense(np.array(X[rows], np.float64, order="C").view(np.uint64), hashes[rows])

    hashes = np.zeros(X.shape[0], np.uint64)
    map_blocks(hash_block, len(hashes), 256)
    return hashes


@kernel
def _hash_sparse(starts: Array, columns: Array, bits: Array, hashes: Array) -> None:
    for i in range(len(hashes)):
        for a in range(starts[i], starts[i + 1]):
            hashes[i] += _hash_entry(bits[a], columns[a])


@kernel
def _hash_dense(bits: Array, hashes: Array) -> None:
    for i in range(len(hashes)):
        total = np.uint64(0)
        for column in range(bits.shape[1]):
            total += _hash_entry(bits[i, column], column)
        hashes[i] = total


@inlined
def _hash_entry(bits: np.uint64, column: int) -> np.uint64:
    """A float64's bits scrambled with its column, or 0 for ±0. A row's hash is the sum of these."""
    odd, half = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
    mixed = (bits ^ (bits >> half)) * odd + np.uint64(column)
    mixed = (mixed ^ (mixed >> half)) * odd
    mixed = (mixed ^ (mixed >> half)) * odd
    return mixed if bits << np.uint64(1) else np.uint64(0)
