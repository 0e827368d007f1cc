"""The graph of atoms, in which two atoms are linked if they code the same rows.

In the notation of docs/models.md, L holds the rows' local codes and P is the transition matrix. A
row's *walked code* is its first step onto the atoms, times a power of P. There are too many atoms
to form those powers, so they are only ever applied to a few vectors.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.walk import Walk
from lsgc_cli.labelling.representation.powers import Powers
from lsgc_cli.numerics.compute import kernel
from lsgc_cli.numerics.kmeans import seed_rows
from lsgc_cli.numerics.neighbors import Index
from lsgc_cli.numerics.rows import scatter
from lsgc_cli.numerics.sampling import sample_rows

LENGTHS = (2, 8, 32, 128, 512, 2048, 8192, 32768)
"""The lengths of walk that the classifier may use, as numbers of steps between atoms."""
_MAX_LABEL_STEPS = 100_000
"""The limit on labels × steps. With many labels no row is far from one, so short walks suffice."""
_MAX_SHORT_WALK = 512
"""Walks of more steps than this, which only thin manifolds need, must fit `_LONG_WALK_BUDGET`."""
_LONG_WALK_BUDGET = 1.5e9
"""The limit on labels × edges × steps for a long walk, which bounds its running time."""
_ATOMS_PER_ROW = 8
"""The number of nearest atoms in a row's local code."""
_CODE_DECAY = 5.5
"""How fast a local code falls with squared distance, in units of that to its farthest atom."""
_EDGES_PER_ATOM = 20
"""The number of strongest edges that each atom keeps. Pruning to the strongest lowered the error
on most development sets, and makes each step cheaper."""
_N_NORM_PROBES = 32
"""The number of random vectors from which the norms of the walked codes are estimated."""
_SKETCH_DIMENSIONS = 128
"""The number of random directions onto which `AtomGraph.sketch` projects the walked codes."""
_MAX_ROWS_FOR_EDGES = 100_000
"""The most rows whose codes are used to link the atoms. It bounds the time for large tables."""


class AtomGraph:
    """The paper's random walk over the atoms, with edges that come from the rows' local codes.

    Parameters
    ----------
    Z : array of shape (rows, dimensions)
        The distance features of the rows to learn from.
    atoms : array of shape (atoms, dimensions)
    rng : Generator

    Attributes
    ----------
    atoms : array of shape (atoms, dimensions)
    degrees : array of shape (atoms,)
        The total weight of each atom's edges.
    n_edges : int
        The number of non-zeros in P, which counts each edge in both directions.
    first_step : CSR matrix of shape (rows, atoms)
        The first step of the walk from each row of Z onto its atoms.
    """

    def __init__(self, Z: Array, atoms: Array, rng: np.random.Generator) -> None:
        self.atoms = atoms
        self._index = Index(atoms)
        local_codes = self._local_codes(Z)
        linking_rows = sample_rows(np.arange(len(Z)), _MAX_ROWS_FOR_EDGES, rng)
        self._walk = Walk(_edge_weights(local_codes[linking_rows]))
        self._transition = sparse.csr_matrix(self._walk.transition, dtype=np.float32)
        self._powers = Powers(self._transition)
        self.degrees = self._walk.degrees
        self.n_edges = self._transition.nnz
        self.first_step = self._walk.enter(local_codes).astype(np.float32)
        # The probes and the sketches are walked only on demand, and the results are kept.
        self._probes = _random_signs((len(atoms), _N_NORM_PROBES), rng)
        self._norms: list[Array] = []
        self._sketches = {0: _random_signs((len(atoms), _SKETCH_DIMENSIONS), rng.spawn(1)[0])}

    def code_norms(self, n_classes: int, n_labels: int) -> Array:
        """Return the norm of each atom's walked code, for each of the `LENGTHS` worth walking.

        The result has shape (atoms, lengths). The first length is always used. The squared norms
        after t steps sum to tr(P²ᵗ), the number of regions that the walk still tells apart. Once
        that is below the number of classes, a longer walk can only blur the classes. Lengths that
        cost too much for this number of labels are left out too.
        """
        within_budget = _LONG_WALK_BUDGET / max(1, n_labels * self.n_edges)
        max_steps = min(_MAX_LABEL_STEPS / n_labels, max(_MAX_SHORT_WALK, within_budget))
        norms = [self._estimate_norms(0)]
        for index in range(1, len(LENGTHS)):
            n_regions = np.sum(norms[-1] ** 2)
            if LENGTHS[index] > max_steps or n_regions < n_classes:
                break
            norms.append(self._estimate_norms(index))
        return np.column_stack(norms)

    def sketch(self, steps: int) -> Array:
        """Return the atoms' walked codes, projected onto random directions.

        The result has a row for each atom. Up to a constant factor, the projection roughly keeps
        the codes' inner products. The walk continues from the longest shorter one that was asked
        for, so it is quickest to ask in rising order.
        """
        if steps not in self._sketches:
            start = max(length for length in self._sketches if length < steps)
            self._sketches[steps] = self.advance(self._sketches[start], steps - start)
        return self._sketches[steps]

    def enter(self, Z: Array) -> Matrix:
        """Return the first step from new rows onto the atoms, like `first_step` for fitted rows."""
        return self._walk.enter(self._local_codes(Z)).astype(np.float32)

    def rows_per_atom(self) -> Array:
        """Return how many fitted rows each atom stands for. A row is shared among its atoms."""
        return np.asarray(normalize(self.first_step, "l1").sum(axis=0), np.float32).ravel()

    def average(self, values: Array, steps: int) -> Array:
        """Return, for each atom, the expected `values` at the end of a random walk from that atom.

        `values` has a row for each atom. This applies D^-½ Pᵗ D^½, whose rows sum to 1, where D
        holds the degrees. An atom without edges keeps its own values.
        """
        root_degrees = np.sqrt(self.degrees).astype(np.float32)[:, None]
        walked = self.advance(values * root_degrees, steps)
        return np.divide(
            walked, root_degrees, out=values.astype(np.float32), where=root_degrees > 0
        )

    def normalised_cut(self, groups: Array, n_groups: int, steps: int) -> float:
        """Return the normalised cut of a partition of the atoms, between 0 and 1.

        This is the probability that a walk of `steps` steps ends outside the group in which it
        began, as a mean over the groups. `groups` has each atom's group. For an empty group the
        probability counts as 1.
        """
        membership = np.eye(n_groups, dtype=np.float32)[groups]
        member_degrees = membership * self.degrees[:, None]
        staying = np.sum(member_degrees * self.average(membership, steps), axis=0)
        volumes = np.maximum(member_degrees.sum(axis=0), 1e-300)
        return float(1 - np.mean(staying / volumes))

    def advance(self, columns: Array, steps: int) -> Array:
        """Return Pᵗ times `columns`, for t = `steps`. Each column is a vector over the atoms."""
        return self._powers.apply(columns, steps)

    def advance_each(self, columns: Array, lengths: tuple[int, ...]) -> Array:
        """Return `advance` for each length, stacked. It takes about as long as the longest."""
        return self._powers.apply_each(columns, lengths)

    def _local_codes(self, Z: Array) -> Matrix:
        """Return L, the soft assignment of each row to its nearest atoms. Each row sums to 1.

        A row's bandwidth is set by the farthest of its own atoms, so it adapts to the density.
        """
        atoms, squared_distances = self._index.search(Z, min(_ATOMS_PER_ROW, len(self.atoms)))
        nearest = squared_distances.min(axis=1, keepdims=True)
        farthest = squared_distances.max(axis=1, keepdims=True)
        weights = np.exp(-_CODE_DECAY * (squared_distances - nearest) / (farthest + 1e-300))
        return scatter(atoms, weights / weights.sum(axis=1, keepdims=True), len(self.atoms))

    def _estimate_norms(self, index: int) -> Array:
        """Estimate the norms of the rows of Pᵗ, for t = `LENGTHS[index]`.

        For a probe r of random signs, the square of (Pᵗ r)ⱼ has the squared norm of row j as its
        mean. The same probes walk on from length to length, so no length may be skipped.
        """
        if index == len(self._norms):
            walked_so_far = LENGTHS[index - 1] if index > 0 else 0
            self._probes = self.advance(self._probes, LENGTHS[index] - walked_so_far)
            self._norms.append(np.sqrt(np.mean(self._probes**2, axis=1)))
        return self._norms[index]


def learn_atoms(Z: Array, n_atoms: int, rng: np.random.Generator) -> Array:
    """Return atoms for the rows Z, from k-means++ and one step of Lloyd's algorithm.

    With so few rows to each atom, further steps change little.
    """
    candidates = sample_rows(Z, 2 * n_atoms, rng)
    atoms = candidates[seed_rows(Index(candidates), n_atoms, rng, trials=2)]
    rows = sample_rows(Z, 10 * n_atoms, rng)
    nearest_atoms, _ = Index(atoms).search(rows, 1)
    membership = scatter(nearest_atoms, np.ones(len(rows)), n_atoms).T
    counts = membership @ np.ones((len(rows), 1))
    return np.where(counts > 0, membership @ rows / np.maximum(counts, 1), atoms)


def _random_signs(shape: tuple[int, int], rng: np.random.Generator) -> Array:
    return rng.choice(np.array([-1, 1], np.float32), shape)


def _edge_weights(local_codes: Matrix) -> Matrix:
    """Return the symmetric matrix of the weights between atoms.

    The weights are the squares of the largest entries in each row of LᵀL, off its diagonal. An
    edge stays if either of its atoms keeps it. Squaring favours the edges that many rows support
    over the few that cross between classes.
    """
    co_occurrence = (local_codes.T @ local_codes).tocsr()
    weights = co_occurrence - sparse.diags(co_occurrence.diagonal())
    is_kept = np.zeros(weights.nnz, bool)
    _mark_largest(weights.indptr, weights.data, np.empty(_EDGES_PER_ATOM + 1, np.int64), is_kept)
    weights.data[~is_kept] = 0
    weights.eliminate_zeros()
    weights.data **= 2
    weights.sort_indices()
    return weights.maximum(weights.T)


@kernel
def _mark_largest(indptr: Array, values: Array, ranking: Array, is_kept: Array) -> None:
    """Set `is_kept` at the k largest entries in each row of a CSR matrix. Ties go to the first.

    `ranking` is scratch space of length k + 1 for an insertion sort. Its last place receives the
    entry that drops out.
    """
    for row in range(len(indptr) - 1):
        n_ranked = 0
        for entry in range(indptr[row], indptr[row + 1]):
            rank = n_ranked
            while rank > 0 and values[entry] > values[ranking[rank - 1]]:
                ranking[rank] = ranking[rank - 1]
                rank -= 1
            ranking[rank] = entry
            if n_ranked < len(ranking) - 1:
                n_ranked += 1
        for rank in range(n_ranked):
            is_kept[ranking[rank]] = True
