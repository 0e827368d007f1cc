"""Many atoms, linked by the rows that share them."""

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
"""The numbers of steps over the atoms that the classifier may weigh."""
_MOST_LABEL_STEPS = 100_000
"""Caps labels × steps. With many labels, none is far from a row, and short walks suffice."""
_ORDINARY_STEPS = 512
_LONG_WALK_BUDGET = 1.5e9
"""Caps labels × edges × steps beyond `_ORDINARY_STEPS`, which only thin manifolds need."""
_NEIGHBORS = 8
_SHARPNESS = 5.5
_LINKS = 20
_PROBES = 32
_SKETCH = 128
_LINKING_ROWS = 100_000


class AtomGraph:
    """LSGC's walk, on links that come from the rows' local codes."""

    def __init__(self, Z: Array, atoms: Array, rng: np.random.Generator) -> None:
        self.atoms, n_atoms = atoms, len(atoms)
        self._index = Index(self.atoms)
        local = self._local(Z)
        self._walk = Walk(_relation(local[sample_rows(np.arange(len(Z)), _LINKING_ROWS, rng)]))
        self._transition = sparse.csr_matrix(self._walk.transition, dtype=np.float32)
        self._powers = Powers(self._transition)
        self.degrees = self._walk.degrees
        self.n_edges = self._transition.nnz
        self.first_step = self._walk.enter(local).astype(np.float32)
        self._probes = rng.choice(np.array([-1, 1], np.float32), (n_atoms, _PROBES))
        self._norms: list[Array] = []
        self._sketches = {
            0: rng.spawn(1)[0].choice(np.array([-1, 1], np.float32), (n_atoms, _SKETCH))
        }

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

    def sketch(self, steps: int) -> Array:
        """The atoms' walked codes, projected onto random directions, which keeps their products.

        It goes on from the longest shorter walk that was asked for.
        """
        if steps not in self._sketches:
            start = max(length for length in self._sketches if length < steps)
            self._sketches[steps] = self.advance(self._sketches[start], steps - start)
        return self._sketches[steps]

    def enter(self, Z: Array) -> Matrix:
        """The first step, from rows to atoms. `first_step` holds it for the fitted rows."""
        return self._walk.enter(self._local(Z)).astype(np.float32)

    def rows_per_atom(self) -> Array:
        """How many fitted rows each atom stands for, where a row is shared among its atoms."""
        return np.asarray(normalize(self.first_step, "l1").sum(axis=0), np.float32).ravel()

    def _local(self, Z: Array) -> Matrix:
        """Soft assignment, with each row's bandwidth set by its farthest chosen atom."""
        found, squares = self._index.search(Z, min(_NEIGHBORS, len(self.atoms)))
        nearest, farthest = squares.min(axis=1, keepdims=True), squares.max(axis=1, keepdims=True)
        weights = np.exp(-_SHARPNESS * (squares - nearest) / (farthest + 1e-300))
        return scatter(found, weights / weights.sum(axis=1, keepdims=True), len(self.atoms))

    def average(self, values: Array, steps: int) -> Array:
        """For each atom, the mean of the atoms' values where a walk from it ends."""
        roots = np.sqrt(self.degrees).astype(np.float32)[:, None]
        moved = self.advance(values * roots, steps)
        return np.divide(moved, roots, out=values.astype(np.float32), where=roots > 0)

    def normalised_cut(self, groups: Array, n_groups: int, steps: int) -> float:
        """The chance that a walk leaves its group of atoms, as a mean over the groups.

        This is their normalised cut. An empty group counts as losing every walk.
        """
        members = np.eye(n_groups, dtype=np.float32)[groups]
        weighted = members * self.degrees[:, None]
        staying = np.sum(weighted * self.average(members, steps), axis=0)
        return float(1 - np.mean(staying / np.maximum(weighted.sum(axis=0), 1e-300)))

    def advance(self, columns: Array, steps: int) -> Array:
        """Walk each column, a vector over the atoms."""
        return self._powers.apply(columns, steps)

    def advance_each(self, columns: Array, lengths: tuple[int, ...]) -> Array:
        """`advance` for several lengths, in the time of the longest."""
        return self._powers.apply_each(columns, lengths)


def _relation(local: Matrix) -> Matrix:
    """The strongest entries in each row of LᵀL, squared.

    Squaring favours the links that many rows support over the few that cross between classes.
    """
    shared = (local.T @ local).tocsr()
    relation = shared - sparse.diags(shared.diagonal())
    kept = np.zeros(relation.nnz, bool)
    _mark_strongest(relation.indptr, relation.data, np.empty(_LINKS + 1, np.int64), kept)
    relation.data *= kept
    relation.eliminate_zeros()
    relation.data **= 2
    relation.sort_indices()
    return relation.maximum(relation.T)


@kernel
def _mark_strongest(starts: Array, values: Array, best: Array, kept: Array) -> None:
    """Mark the greatest entries in each row of a CSR matrix, one fewer than `best` has room for.

    Ties go to the first.
    """
    for i in range(len(starts) - 1):
        size = 0
        for entry in range(starts[i], starts[i + 1]):
            at = size
            while at > 0 and values[entry] > values[best[at - 1]]:
                best[at] = best[at - 1]
                at -= 1
            best[at] = entry
            size += size < len(best) - 1
        for at in range(size):
            kept[best[at]] = True


def learn_atoms(Z: Array, n_atoms: int, rng: np.random.Generator) -> Array:
    """k-means++ and one Lloyd step. With so few rows to an atom, more changes little."""
    rows = sample_rows(Z, 2 * n_atoms, rng)
    atoms = rows[seed_rows(Index(rows), n_atoms, rng, trials=2)]
    rows = sample_rows(Z, 10 * n_atoms, rng)
    members = scatter(Index(atoms).search(rows, 1)[0], np.ones(len(rows)), n_atoms).T
    counts = members @ np.ones((len(rows), 1))
    return np.where(counts > 0, members @ rows / np.maximum(counts, 1), atoms)
