"""The dictionary step of refinement: better atoms for fixed codes."""

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import kernel

_ROUNDS = 3


def update_atoms(atoms: Array, X: Array, codes: Matrix, locality: float = 0.0) -> Array:
    """Lower ½‖X − CB‖² + locality·Σᵢⱼ |cᵢⱼ| ‖xᵢ − bⱼ‖² over B, one atom at a time.

    Without the locality term, which holds atoms near the data, each is held to ‖b‖ ≤ 1.
    An atom that no row uses stays where it is.
    """
    pulls = 2 * locality * abs(codes)
    usage = _usage(codes.indptr, codes.indices, codes.data, len(atoms))
    usage[np.diag_indices_from(usage)] += np.asarray(pulls.sum(axis=0)).ravel()
    targets = np.ascontiguousarray((codes + pulls).T @ X)
    atoms = atoms.astype(np.float32)
    for _ in range(_ROUNDS):
        _descend(atoms, usage, targets, locality == 0)
    return atoms.astype(np.float64)


@kernel
def _usage(starts: Array, atoms: Array, values: Array, n_atoms: int) -> Array:
    """CᵀC."""
    usage = np.zeros((n_atoms, n_atoms), np.float32)
    for i in range(len(starts) - 1):
        used, weights = atoms[starts[i] : starts[i + 1]], values[starts[i] : starts[i + 1]]
        for a in range(len(used)):
            row = usage[used[a]]
            for b in range(len(used)):
                row[np.uint32(used[b])] += weights[a] * weights[b]
    return usage


@kernel
def _descend(atoms: Array, usage: Array, targets: Array, bounded: bool) -> None:
    for j in range(len(atoms)):
        if usage[j, j] < 1e-12:
            continue
        atom = targets[j].copy()
        for other in range(len(atoms)):
            weight = usage[j, other]
            if weight != 0 and other != j:
                for f in range(len(atom)):
                    atom[f] -= weight * atoms[other, f]
        length = 0.0
        for f in range(len(atom)):
            length += atom[f] ** 2
        divisor = max(usage[j, j], np.sqrt(length)) if bounded else usage[j, j]
        for f in range(len(atom)):
            atoms[j, f] = atom[f] / divisor
