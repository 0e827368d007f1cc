"""The dictionary step of refinement: better atoms for fixed codes."""

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import kernel
from lsgc_cli.numerics.panels import aligned_vectors, padded, subtract_rows

_ROUNDS = 3


def update_atoms(atoms: Array, X: Array, codes: Matrix, locality: float = 0.0) -> Array:
    """Lower ½‖X − CB‖² + locality·Σᵢⱼ |cᵢⱼ| ‖xᵢ − bⱼ‖² over B, one atom at a time.

    Without the locality term, which holds atoms near the data, each is held to ‖b‖ ≤ 1.
    An atom that no row uses stays where it is.
    """
    codes = codes if codes.has_sorted_indices else codes.sorted_indices()
    usage, pulls = _usage(codes.indptr, codes.indices, codes.data, len(atoms))
    usage += np.triu(usage, 1).T
    usage[np.diag_indices_from(usage)] += 2 * locality * pulls
    weights = codes.data + np.float32(2 * locality) * abs(codes.data)
    targets = _weighted_sums(codes.indptr, codes.indices, weights, X, len(atoms))
    table = padded(atoms)
    for _ in range(_ROUNDS):
        _descend(table, usage, targets, locality == 0)
    return table[:, : X.shape[1]].astype(np.float64)


@kernel
def _usage(starts: Array, atoms: Array, values: Array, n_atoms: int) -> tuple[Array, Array]:
    """The upper triangle of CᵀC, and the column sums of |C|. A row's atoms must be in order."""
    usage, sums = np.zeros((n_atoms, n_atoms), np.float32), np.zeros(n_atoms, np.float32)
    for i in range(len(starts) - 1):
        for a in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            atom, value = np.uint32(atoms[a]), values[a]
            sums[atom] += abs(value)
            for b in range(a, np.uint64(starts[i + 1])):
                usage[atom, np.uint32(atoms[b])] += value * values[b]
    return usage, sums


@kernel
def _weighted_sums(starts: Array, atoms: Array, values: Array, X: Array, n_atoms: int) -> Array:
    """CᵀX."""
    sums = np.zeros((n_atoms, X.shape[1]), np.float32)
    for i in range(len(X)):
        for a in range(starts[i], starts[i + 1]):
            atom, value = np.uint32(atoms[a]), values[a]
            for f in range(X.shape[1]):
                sums[atom, f] += value * X[i, f]
    return sums


@kernel
def _descend(atoms: Array, usage: Array, targets: Array, bounded: bool) -> None:
    atom = aligned_vectors(1, atoms.shape[1])[0]
    others, weights = np.empty(len(atoms), np.uint32), np.empty(len(atoms), np.float32)
    for j in range(len(atoms)):
        if usage[j, j] < 1e-12:
            continue
        count = 0
        for other in range(len(atoms)):
            others[count], weights[count] = other, usage[j, other]
            count += (usage[j, other] != 0) & (other != j)
        for f in range(targets.shape[1]):
            atom[f] = targets[j, f]
        subtract_rows(atom, atoms, others[:count], weights)
        length = 0.0
        for f in range(len(atom)):
            length += atom[f] ** 2
        divisor = max(usage[j, j], np.sqrt(length)) if bounded else usage[j, j]
        for f in range(len(atom)):
            atoms[j, f] = atom[f] / divisor
