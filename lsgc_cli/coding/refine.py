"""The dictionary step of dictionary learning, which finds better atoms for fixed codes."""

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import kernel
from lsgc_cli.numerics.panels import aligned_vectors, padded, subtract_rows

_N_ROUNDS = 3
"""How many times each atom is updated in one dictionary step. It was set by judgement."""
_MIN_USAGE = 1e-12
"""An atom whose diagonal entry of H is below this counts as unused, and is not divided by it."""


def update_atoms(atoms: Array, X: Array, codes: Matrix, locality: float = 0.0) -> Array:
    """Return atoms B that lower ½‖X − CB‖² + locality·Σᵢⱼ |cᵢⱼ| ‖xᵢ − bⱼ‖², for the CSR codes C.

    The unconstrained minimum solves HB = T, where

        H = CᵀC + 2·locality·diag(column sums of |C|)    and    T = (C + 2·locality·|C|)ᵀX.

    A few rounds of block coordinate descent approach it from `atoms`, one atom at a time. The
    locality term holds atoms near the data. Without that term, each atom is held to ‖b‖ ≤ 1
    instead. An atom that no row uses stays where it is.
    """
    if not codes.has_sorted_indices:
        codes = codes.sorted_indices()
    hessian, absolute_sums = _code_products(codes.indptr, codes.indices, codes.data, len(atoms))
    hessian += np.triu(hessian, 1).T
    hessian[np.diag_indices_from(hessian)] += 2 * locality * absolute_sums
    weights = codes.data + np.float32(2 * locality) * abs(codes.data)
    targets = _weighted_sums(codes.indptr, codes.indices, weights, X, len(atoms))
    padded_atoms = padded(atoms)
    for _ in range(_N_ROUNDS):
        _update_each_atom(padded_atoms, hessian, targets, locality == 0)
    return padded_atoms[:, : X.shape[1]].astype(np.float64)


@kernel
def _code_products(starts: Array, atoms: Array, values: Array, n_atoms: int) -> tuple[Array, Array]:
    """Return the upper triangle of CᵀC, and the column sums of |C|.

    C is given as the three arrays of a CSR matrix with sorted indices.
    """
    products, sums = np.zeros((n_atoms, n_atoms), np.float32), np.zeros(n_atoms, np.float32)
    for i in range(len(starts) - 1):
        for a in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            atom, value = np.uint32(atoms[a]), values[a]
            sums[atom] += abs(value)
            for b in range(a, np.uint64(starts[i + 1])):
                products[atom, np.uint32(atoms[b])] += value * values[b]
    return products, sums


@kernel
def _weighted_sums(starts: Array, atoms: Array, values: Array, X: Array, n_atoms: int) -> Array:
    """Return WᵀX, where the weights W are given as the three arrays of a CSR matrix."""
    sums = np.zeros((n_atoms, X.shape[1]), np.float32)
    for i in range(len(X)):
        for a in range(starts[i], starts[i + 1]):
            atom, value = np.uint32(atoms[a]), values[a]
            for f in range(X.shape[1]):
                sums[atom, f] += value * X[i, f]
    return sums


@kernel
def _update_each_atom(atoms: Array, hessian: Array, targets: Array, is_bounded: bool) -> None:
    """Set each of the `padded` atoms in turn to bⱼ = (tⱼ − Σₖ Hⱼₖ bₖ) / Hⱼⱼ, summing over k ≠ j.

    If `is_bounded`, an atom that would be longer than 1 is scaled to length 1.
    """
    numerator = aligned_vectors(1, atoms.shape[1])[0]
    others, weights = np.empty(len(atoms), np.uint32), np.empty(len(atoms), np.float32)
    for j in range(len(atoms)):
        if hessian[j, j] < _MIN_USAGE:
            continue
        # List the other atoms that share a row with this one. Every atom is written, and only a
        # wanted one advances the count, which avoids a branch that cannot be predicted.
        n_others = 0
        for other in range(len(atoms)):
            others[n_others], weights[n_others] = other, hessian[j, other]
            n_others += (hessian[j, other] != 0) & (other != j)
        for f in range(targets.shape[1]):
            numerator[f] = targets[j, f]
        subtract_rows(numerator, atoms, others[:n_others], weights)
        squared_length = 0.0
        for f in range(len(numerator)):
            squared_length += numerator[f] ** 2
        divisor = max(hessian[j, j], np.sqrt(squared_length)) if is_bounded else hessian[j, j]
        for f in range(len(numerator)):
            atoms[j, f] = numerator[f] / divisor
