"""The `Space`: all that is learnt without labels. Classes, tags, numbers and groups share it."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.base import MAX_ATOMS
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.representation.features import Features
from lsgc_cli.labelling.representation.graph import AtomGraph, learn_atoms
from lsgc_cli.labelling.representation.hashing import hash_rows
from lsgc_cli.labelling.representation.network import Network
from lsgc_cli.labelling.representation.smoothing import Smoother
from lsgc_cli.numerics.rows import stack_rows
from lsgc_cli.numerics.sampling import sample_rows
from lsgc_cli.numerics.units import outlying_rows

T = TypeVar("T")
_SAMPLE_SIZE = 4000
"""The most rows in `Space.sample`. It bounds the time of whatever is estimated from all rows."""
_LARGEST_VALUE = 1e305
"""The limit on a feature's magnitude. Differences of much larger values would overflow float64."""
_MIN_STOCK_COPIES = 5
"""A text or a picture is a stock row only if it occurs at least this often. Fewer copies hardly
sway a model, and are not worth a second graph. The number was not tuned."""
_MIN_STOCK_SHARE = 0.002
"""The copies must also make up this share of all rows. The number was not tuned either."""


@dataclass(frozen=True)
class PlacedRows:
    """Rows that have been placed in a space, in each of the forms that some model reads.

    Indexing selects rows, and `+` concatenates them.

    Attributes
    ----------
    raw : array or CSR matrix of shape (rows, columns)
        The features as they were given.
    distance_features : array of shape (rows, dimensions)
        The scaled and reduced features in which distances are measured.
    linear_features : array of shape (rows, dimensions)
        The features for linear models. For wide rows, these keep all principal axes.
    first_step : CSR matrix of shape (rows, atoms)
        The first step of the walk, from each row onto its nearest atoms.
    hashes : array of shape (rows,)
        A hash of each row, which its copies share. Fitted rows with given links are numbered
        instead, because none of them counts as a copy of another.
    excess : array of shape (rows,)
        How far each row lies outside the values that the space learnt from, in units of their
        range.
    parts : tuple of PlacedRows
        The same rows, placed in each of the space's `parts`.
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
        arrays = {name: values[chosen] for name, values in self._arrays().items()}
        return PlacedRows(**arrays, parts=tuple(part[chosen] for part in self.parts))

    def __add__(self, other: "PlacedRows") -> "PlacedRows":
        ours, theirs = self._arrays(), other._arrays()
        arrays = {name: stack_rows((ours[name], theirs[name])) for name in ours}
        parts = tuple(a + b for a, b in zip(self.parts, other.parts, strict=True))
        return PlacedRows(**arrays, parts=parts)

    def _arrays(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if name != "parts"}


class Space:
    """The features, the atoms and their graph, learnt from the rows without any label.

    Parameters
    ----------
    features : Block, array or CSR matrix of shape (rows, columns)
        A bare array counts as a block of numbers.
    n_atoms : int or None
        None takes three quarters of the rows, and at most `MAX_ATOMS`.
    rng : Generator
    set_aside : boolean array of shape (rows,), optional
        The rows not to learn from. By default these are the rows that are out of all scale with
        the others, such as a row of -9999.
    links : symmetric CSR matrix of shape (rows, rows), optional

    Attributes
    ----------
    block : Block
        The features as they were given.
    features : Features
        The fitted scaling and reduction.
    graph : AtomGraph
    smoother : Smoother
    rows : PlacedRows
        All rows, including those that were set aside.
    set_aside : boolean array of shape (rows,)
        The rows that were not learnt from. In the space that `distinct` returns, this marks more
        than outliers: also the empty rows, and all copies but the first of each stock row.
    sample : PlacedRows
        A few thousand of the rows that were learnt from, which stand for them all.
    sampled : array
        The positions of the `sample` among the `rows`.
    parts : dict of str to Space
        Where text or pictures stand beside other columns, a space for each part of the block, and
        otherwise nothing. The parts stay apart because only labels can tell how much each counts.
    network : Network or None
        The given links between the rows, if there are any.
    """

    def __init__(
        self,
        features: Matrix | Block,
        n_atoms: int | None,
        rng: np.random.Generator,
        set_aside: Array | None = None,
        links: Matrix | None = None,
    ) -> None:
        block = Block.of(features)
        _check_magnitude(block.values)
        self.block = block
        self._cache: dict[Any, Any] = {}
        # `whole` and `distinct` learn further spaces from the same arguments.
        self._n_atoms = n_atoms
        self._links = links
        self._rng = rng
        self._initial_rng = deepcopy(rng)

        self.set_aside = _find_outlying(block) if set_aside is None else set_aside
        ordinary = np.flatnonzero(~self.set_aside)
        ordinary_values = block.values[ordinary] if self.set_aside.any() else block.values
        self.features = Features(ordinary_values, rng, block.kind)
        distance_features, linear_features = self.features.transform(ordinary_values)
        self.graph = _learn_graph(distance_features, n_atoms, rng)
        self.smoother = Smoother(self.graph.first_step, linear_features)
        self.parts = {
            name: Space(part, n_atoms, rng, self.set_aside) for name, part in block.parts.items()
        }
        self.rows = self._place_fitted_rows(distance_features, linear_features)
        self.sampled = sample_rows(ordinary, _SAMPLE_SIZE, rng)

        self._feature_hashes = self.rows.hashes
        self.network: Network | None = None
        if links is not None and links.nnz:
            # In an average over neighbours, common words drown the rest unless they get idf.
            with_idf = Features(ordinary_values, rng, block.kind, binary_idf=True)
            self.network = Network(links, with_idf, block.values)
            self.rows = replace(self.rows, hashes=np.arange(1, len(block) + 1, dtype=np.uint64))
        self.sample = self.rows[self.sampled]

    @cached_property
    def whole(self) -> "Space":
        """A space learnt from all rows, for when the outlying ones turn out to be a class."""
        no_rows = np.zeros_like(self.set_aside)
        return Space(self.block, self._n_atoms, self._rng, no_rows, self._links)

    @property
    def distinct(self) -> "Space":
        """A space learnt without the empty rows, and with only one copy of each stock row.

        A *stock row* is a text or a picture with many copies, such as the answer "Don't know".
        Those copies are each other's nearest neighbours, and they pull a class's mean towards
        themselves, so a model would take their agreement for evidence.

        The result still has all `rows`. Its `set_aside` marks the empty rows and the surplus
        copies, as well as this space's outliers. If there are `parts`, each part is treated in
        this way, and the joined space's own `set_aside` stays as it was.

        If nothing has to be set aside, the result is this very space. That is always so for
        measurements, since equal ones are separate observations that tell how large the classes
        are. It is also so for rows with given links.
        """
        return self if self._distinct_if_other is None else self._distinct_if_other

    def is_stock(self, rows: PlacedRows) -> Array:
        """Return a mask of those `rows` that equal some row that this space has set aside.

        In a `distinct` space, these are the empty rows and every copy of a stock row, including
        the one copy that was learnt from. An outlier and its copies are marked too.
        """
        return np.isin(rows.hashes, self._set_aside_hashes)

    def is_empty(self, rows: PlacedRows) -> Array:
        """Return a mask of the rows that have no feature present, such as empty texts.

        They may be fitted rows or new ones. A row of ordinary numbers is never empty, even if all
        are zero. Where there are `parts`, a row is empty only if it is so in each of them.
        """
        if not self.parts:
            return self.features.is_empty(rows.raw)
        pairs = zip(self.parts.values(), rows.parts, strict=True)
        return np.all([space.is_empty(part) for space, part in pairs], axis=0)

    def cached(self, build: Callable[["Space"], T]) -> T:
        """Return `build(self)`, which is computed only once for each `build`.

        A model keeps here what it derives from the space alone, so that a refit can reuse it.
        """
        if build not in self._cache:
            self._cache[build] = build(self)
        return self._cache[build]

    def place(self, block: Block) -> PlacedRows:
        """Compute the features and the first step of new rows. The space itself does not change."""
        X = block.values
        distance_features, linear_features = self.features.transform(X)
        return PlacedRows(
            raw=X,
            distance_features=distance_features,
            linear_features=linear_features,
            first_step=self.graph.enter(distance_features),
            hashes=hash_rows(X),
            excess=self.features.excess(X),
            parts=tuple(space.place(block.parts[name]) for name, space in self.parts.items()),
        )

    def find(self, hashes: Array) -> Array:
        """Return, for each hash from `hash_rows`, the position of a fitted row that has it, or -1.

        With links, rows with equal features are different rows, and a hash cannot tell which of
        them is meant. It then gets -1, unless the hashes are those of all fitted rows in order.
        """
        if self.network is not None and np.array_equal(hashes, self._feature_hashes):
            return np.arange(len(hashes))
        return self._position_by_hash.reindex(hashes, fill_value=-1).to_numpy()

    def _place_fitted_rows(self, distance_features: Array, linear_features: Array) -> PlacedRows:
        """Place all rows of the block, given the features of those that were learnt from."""
        if self.set_aside.any():
            return self.place(self.block)
        return PlacedRows(
            raw=self.block.values,
            distance_features=distance_features,
            linear_features=linear_features,
            first_step=self.graph.first_step,
            hashes=hash_rows(self.block.values),
            excess=np.zeros(len(distance_features)),
            parts=tuple(part.rows for part in self.parts.values()),
        )

    @cached_property
    def _distinct_if_other(self) -> "Space | None":
        """The value of `distinct`, or None if that is this space.

        Caching this space itself would make a reference cycle, which would keep its arrays in
        memory until the next garbage collection.
        """
        if self.network is not None:
            return None
        if self.parts:
            parts = {name: part.distinct for name, part in self.parts.items()}
            return None if parts == self.parts else self._with_parts(parts)
        if not self.features.is_content:
            return None
        set_aside = self.set_aside | self.is_empty(self.rows) | _surplus_copies(self.rows.hashes)
        if np.array_equal(set_aside, self.set_aside) or np.sum(~set_aside) < 2:
            return None
        return Space(self.block, self._n_atoms, deepcopy(self._initial_rng), set_aside)

    def _with_parts(self, parts: dict[str, "Space"]) -> "Space":
        """Return a shallow copy of this space that has other parts, learnt from the same rows."""
        space = copy(self)
        space.parts = parts
        space._cache = {}
        space.rows = replace(self.rows, parts=tuple(part.rows for part in parts.values()))
        space.sample = space.rows[self.sampled]
        return space

    @cached_property
    def _set_aside_hashes(self) -> Array:
        return np.unique(self.rows.hashes[self.set_aside])

    @cached_property
    def _position_by_hash(self) -> pd.Series:
        """The first fitted row with each hash. With links, hashes that repeat are left out."""
        hashes, first_rows, counts = np.unique(
            self._feature_hashes, return_index=True, return_counts=True
        )
        positions = pd.Series(first_rows, hashes)
        return positions if self.network is None else positions[counts == 1]


class NewRows:
    """Rows to be predicted, which are placed only once in each space, however many models ask."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self._located: dict[Space, tuple[Array, PlacedRows | None]] = {}

    def __len__(self) -> int:
        return len(self._block)

    def locate_in(self, space: Space) -> tuple[Array, PlacedRows | None]:
        """Match the rows with the space's fitted rows, and place those that match none.

        Returns the position of the fitted row that each row is a copy of, or -1; and the rows that
        got -1, placed in the space, or None if there are no such rows.
        """
        if space not in self._located:
            positions = space.find(hash_rows(self._block.values))
            unmatched = np.flatnonzero(positions < 0)
            if len(unmatched) == 0:
                placed = None
            elif len(unmatched) == len(positions):
                placed = space.place(self._block)
            else:
                placed = space.place(self._block[unmatched])
            self._located[space] = positions, placed
        return self._located[space]


def _check_magnitude(X: Matrix) -> None:
    if max(-float(X.min()), float(X.max())) > _LARGEST_VALUE:
        raise InputError(f"the rows have values beyond ±{_LARGEST_VALUE:g}; scale them down")


def _find_outlying(block: Block) -> Array:
    """Return a mask of the rows that are out of all scale with the others."""
    if block.kind != "numbers":  # The encoder has already bounded the values of such rows.
        return np.zeros(len(block), bool)
    return outlying_rows(block.values)


def _learn_graph(Z: Array, n_atoms: int | None, rng: np.random.Generator) -> AtomGraph:
    """Learn the atoms, at most one for each row, and their graph from the distance features Z."""
    if not n_atoms:
        n_atoms = min(MAX_ATOMS, max(2, 3 * len(Z) // 4))
    return AtomGraph(Z, learn_atoms(Z, min(n_atoms, len(Z)), rng), rng)


def _surplus_copies(hashes: Array) -> Array:
    """Return a mask of all copies but the first, of each row with enough copies to be stock."""
    _, first_rows, distinct_of_row, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    is_surplus = counts[distinct_of_row] >= max(_MIN_STOCK_COPIES, _MIN_STOCK_SHARE * len(hashes))
    is_surplus[first_rows] = False
    return is_surplus
