"""The paper's classification protocol in plain numpy and scikit-learn, as the peer in `sweeps`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import sparse_encode
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from lsgc_cli.arrays import Array
from lsgc_cli.methods.search import Trial

Grid = dict[str, Any]
"""A method's entry in a config: its `coder`, and the list of values for each parameter."""

_MAIN_PARAMETER = {"sac": "sigma", "llc": "neighbors", "sc": "lambda"}
"""The parameter of each coder that is searched, besides the number of steps."""
_TINY = 1e-300
"""This is added to divisors, so that a zero code or an atom of degree zero gives zeros."""


def _local_codes(rows: Array, atoms: Array, grid: Grid, value: float, variance: float) -> Array:
    """Return the local codes l(x), with the coder's main parameter set to `value`.

    `variance` is the data's total variance, whose root is the unit of SAC's sigma.
    """
    if grid["coder"] == "sc":
        return sparse_encode(rows, atoms, alpha=value)
    squares = cdist(rows, atoms, "sqeuclidean")
    codes = np.zeros((len(rows), len(atoms)))
    for x, square, code in zip(rows, squares, codes, strict=True):
        if grid["coder"] == "sac":
            near = np.argsort(square)[: grid["neighbors"][0]]
            code[near] = np.exp(-square[near] / (2 * value**2 * variance))
        else:
            near = np.argsort(square)[: int(value)]
            C = (atoms[near] - x) @ (atoms[near] - x).T
            C += grid["ridge"][0] * np.trace(C) * np.eye(len(C))
            weights = np.linalg.solve(C, np.ones(len(C)))
            code[near] = abs(weights / weights.sum())
    return codes


def _walked_codes(X: Array, atoms: Array, grid: Grid) -> Iterator[Array]:
    """Yield the walked codes of all rows, at unit length, for each point of the grid."""
    variance = X.var(axis=0).sum()
    for value in grid[_MAIN_PARAMETER[grid["coder"]]]:
        local = _local_codes(X, atoms, grid, value, variance)
        R = np.zeros((len(atoms), len(atoms)))
        for i, others in enumerate(~np.eye(len(atoms), dtype=bool)):
            R[i, others] = _local_codes(atoms[[i]], atoms[others], grid, value, variance)[0]
        # Equation 5.
        degrees = (abs(R) + abs(R).T).sum(axis=1) / 2
        roots = np.sqrt(degrees) + _TINY
        P = (R + R.T) / 2 / roots / roots[:, None]
        # Equation 10.
        codes = local / (np.sqrt(abs(local).sum(1, keepdims=True)) + _TINY)
        codes /= np.sqrt(degrees + abs(local)) + _TINY
        # Equation 9. Dividing by the largest entry keeps a tiny code's length from underflowing.
        for steps in range(1, max(grid["steps"]) + 1):
            if steps in grid["steps"]:
                yield normalize(codes / (abs(codes).max(axis=1, keepdims=True) + _TINY))
            codes = codes @ P


def _validate(codes: Array, y: Array, folds: Array) -> tuple[float, float]:
    """Return a linear SVM's cross-validated error, and its squared hinge loss to break ties."""
    signs = np.where(y[:, None] == np.unique(y), 1, -1)
    scores = np.empty(signs.shape)
    for fold in np.unique(folds):
        held_out = folds == fold
        svm = LinearSVC(fit_intercept=False, random_state=0).fit(codes[~held_out], y[~held_out])
        scores[held_out] = svm.decision_function(codes[held_out])
    error = np.mean(scores.argmax(axis=1) != y)
    loss = np.mean(np.maximum(0, 1 - signs * scores) ** 2)
    return error, loss


def errors(
    X: Array, y: Array, name: str, grid: Grid, trials: list[Trial], atoms: Array
) -> list[tuple[str, int, int, int, float]]:
    """Return the method's name, setting, seed, number of atoms and test error for each trial.

    The rows are coded on lsgc's `atoms`, because other atoms would change the errors by more than
    any difference in the protocol. `KMeans` runs only so that its time is counted. It does not run
    for SAC, which would share LLC's dictionary.
    """
    rows = X.astype(np.float64)
    if grid["coder"] == "sc":
        rows = normalize(rows)
    if grid["coder"] != "sac":
        KMeans(len(atoms), max_iter=30, random_state=0).fit(rows)
    candidates = list(_walked_codes(rows, atoms, grid))
    results = []
    for seed, setting, train, _, folds, *_ in trials:
        codes = min(candidates, key=lambda codes: _validate(codes[train], y[train], folds))
        svm = LinearSVC(fit_intercept=False, random_state=0).fit(codes[train], y[train])
        error = 100 * np.delete(svm.predict(codes) != y, train).mean()
        results.append((name, setting, seed, len(atoms), error))
    return results
