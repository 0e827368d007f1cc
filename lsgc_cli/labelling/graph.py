"""All that the classifier learns without labels: many atoms, linked by the rows that share them."""

from functools import cache

import numpy as np
from scipy import sparse
from scipy.stats import binom

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.walk import Walk
from lsgc_cli.numerics.compute import kernel
from lsgc_cli.numerics.kmeans import seed_rows
from lsgc_cli.numerics.neighbors import Index
from lsgc_cli.numerics.rows import scatter
from lsgc_cli.numerics.sampling import sample_rows

LENGTHS = (2, 8, 32, 128, 512, 2048, 8192, 32768)
"""The numbers of steps over the atoms that the classifier may weigh."""
_MOST_LABEL_STEPS = 100_000
"""Caps labels × steps. With many labels, none is far from a row, and short walks suffice."""
_ORDINARY_STEPS = 512
_LONG_WALK_BUDGET = 1.5e9
"""Caps labels × edges × steps beyond `_ORDINARY_STEPS`, which only thin manifolds need."""
_NEIGHBORS = 8
_SHARPNESS = 5.5
_LINKS = 20
_PROBES = 64
_LINKING_ROWS = 100_000
_WALK_ERROR = 1e-6


class AtomGraph:
    """LSGC's walk, on links that come from the rows' local codes."""

    def __init__(self, Z: Array, n_atoms: int, rng: np.random.Generator) -> None:
        self.atoms = _learn_atoms(Z, n_atoms, rng)
        self._index = Index(self.atoms)
        local = self._local(Z)
        self._walk = Walk(_relation(local[sample_rows(np.arange(len(Z)), _LINKING_ROWS, rng)]))
        self._transition = sparse.csr_matrix(self._walk.transition, dtype=np.float32)
        self.n_edges = self._transition.nnz
        self.entered = self._walk.enter(local).astype(np.float32)
        self._probes = rng.choice(np.array([-1, 1], np.float32), (n_atoms, _PROBES))
        self._norms: list[Array] = []

    def code_norms(self, n_classes: int, n_labels: int) -> Array:
        """For each length worth walking, the norm of each atom's walked code, by random probes.

        The squared norms sum to tr(P²ᵗ), the number of regions that the walk still tells apart.
        Once that is below the number of classes, a longer walk can only blur them.
        """
        affordable = max(_ORDINARY_STEPS, _LONG_WALK_BUDGET / max(1, n_labels * self.n_edges))
        most_steps = min(_MOST_LABEL_STEPS / n_labels, affordable)
        for number, length in enumerate(LENGTHS):
            if number and (length > most_steps or np.sum(self._norms[number - 1] ** 2) < n_classes):
                return np.column_stack(self._norms[:number])
            if number == len(self._norms):
                self._probes = self.advance(self._probes, length - (0, *LENGTHS)[number])
                self._norms.append(np.sqrt(np.mean(self._probes**2, axis=1)))
        return np.column_stack(self._norms)

    def enter(self, Z: Array) -> Matrix:
        """The first step, from rows to atoms. `entered` holds it for the fitted rows."""
        return self._walk.enter(self._local(Z)).astype(np.float32)

    def _local(self, Z: Array) -> Matrix:
        """Soft assignment, with each row's bandwidth set by its farthest chosen atom."""
        found, squares = self._index.search(Z, min(_NEIGHBORS, len(self.atoms)))
        nearest, farthest = squares.min(axis=1, keepdims=True), squares.max(axis=1, keepdims=True)
        weights = np.exp(-_SHARPNESS * (squares - nearest) / (farthest + 1e-300))
        return scatter(found, weights / weights.sum(axis=1, keepdims=True), len(self.atoms))

    def advance(self, columns: Array, steps: int) -> Array:
        """Walk each column, a vector over the atoms.

        A long walk is summed as a Chebyshev series, whose length grows as the root of `steps`.
        """
        P, width = self._transition, columns.shape[1]
        term = np.pad(columns.astype(np.float32, order="C"), ((0, 0), (0, -width % 16)))
        series = _chebyshev_series(steps)
        earlier, total = np.zeros_like(term), series[0] * term
        for degree, coefficient in enumerate(series[1:]):
            factor = np.float32(2 if degree else 1)
            _next_term(P.indptr, P.indices, P.data * factor, term, earlier, coefficient, total)
            term, earlier = earlier, term
        # What is left below the series' own error is noise, and would pass for a faint vote.
        total[abs(total) < _WALK_ERROR * abs(total).max(axis=0)] = 0
        return total[:, :width]


@cache
def _chebyshev_series(power: int) -> Array:
    """The coefficients of x to this power, without the negligible last ones."""
    degrees = np.arange(power + 1)
    series = binom.pmf((power - degrees) / 2, power, 0.5) * np.where(degrees, 2, 1)
    return series[np.cumsum(series[::-1])[::-1] > _WALK_ERROR].astype(np.float32)


def _relation(local: Matrix) -> Matrix:
    """The strongest entries in each row of LᵀL, squared.

    Squaring favours the links that many rows support over the few that cross between classes.
    """
    shared = (local.T @ local).tocsr()
    links = (shared - sparse.diags(shared.diagonal())).tocoo()
    order = np.lexsort((-links.data, links.row))
    rank = np.arange(len(order)) - np.searchsorted(links.row[order], links.row[order])
    kept = order[rank < _LINKS]
    relation = sparse.csr_matrix(
        (links.data[kept] ** 2, (links.row[kept], links.col[kept])), links.shape
    )
    return relation.maximum(relation.T)


def _learn_atoms(Z: Array, n_atoms: int, rng: np.random.Generator) -> Array:
    """k-means++ and one Lloyd step. With so few rows to an atom, more changes little."""
    rows = sample_rows(Z, 2 * n_atoms, rng)
    atoms = rows[seed_rows(Index(rows), n_atoms, rng, trials=2)]
    rows = sample_rows(Z, 10 * n_atoms, rng)
    members = scatter(Index(atoms).search(rows, 1)[0], np.ones(len(rows)), n_atoms).T
    counts = members @ np.ones((len(rows), 1))
    return np.where(counts > 0, members @ rows / np.maximum(counts, 1), atoms)


@kernel
def _next_term(
    starts: Array,
    atoms: Array,
    values: Array,
    columns: Array,
    out: Array,
    coefficient: float,
    total: Array,
) -> None:
    """Set `out` to a CSR matrix times the columns, less `out`, and add a multiple to `total`."""
    for i in range(len(out)):
        for j in range(out.shape[1]):
            out[i, j] = -out[i, j]
        paired = starts[i + 1] - (starts[i + 1] - starts[i]) % 4
        for a in range(starts[i], paired, 4):
            r0, r1 = np.uint32(atoms[a]), np.uint32(atoms[a + 1])
            r2, r3 = np.uint32(atoms[a + 2]), np.uint32(atoms[a + 3])
            v0, v1, v2, v3 = values[a], values[a + 1], values[a + 2], values[a + 3]
            for j in range(out.shape[1]):
                out[i, j] += (
                    v0 * columns[r0, j]
                    + v1 * columns[r1, j]
                    + v2 * columns[r2, j]
                    + v3 * columns[r3, j]
                )
        for a in range(paired, starts[i + 1]):
            r0, v0 = np.uint32(atoms[a]), values[a]
            for j in range(out.shape[1]):
                out[i, j] += v0 * columns[r0, j]
        for j in range(out.shape[1]):
            # Denormals are slow.
            out[i, j] = out[i, j] if abs(out[i, j]) > np.float32(1e-18) else np.float32(0)
            total[i, j] += coefficient * out[i, j]
