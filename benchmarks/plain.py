"""The classification protocol, written plainly with scikit-learn."""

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


def _local(rows: Array, atoms: Array, grid: Grid, value: float, variance: float) -> Array:
    if grid["coder"] == "sc":
        return sparse_encode(rows, atoms, alpha=value)
    squares, codes = cdist(rows, atoms, "sqeuclidean"), np.zeros((len(rows), len(atoms)))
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
    variance = X.var(axis=0).sum()
    for value in grid[{"sac": "sigma", "llc": "neighbors", "sc": "lambda"}[grid["coder"]]]:
        local, R = _local(X, atoms, grid, value, variance), np.zeros((len(atoms), len(atoms)))
        for i, others in enumerate(~np.eye(len(atoms), dtype=bool)):
            R[i, others] = _local(atoms[[i]], atoms[others], grid, value, variance)[0]
        degrees = (abs(R) + abs(R).T).sum(axis=1) / 2
        roots = np.sqrt(degrees) + 1e-300
        P = (R + R.T) / 2 / roots / roots[:, None]
        codes = local / (np.sqrt(abs(local).sum(1, keepdims=True)) + 1e-300)
        codes /= np.sqrt(degrees + abs(local)) + 1e-300
        for steps in range(1, max(grid["steps"]) + 1):
            if steps in grid["steps"]:
                yield normalize(codes / (abs(codes).max(axis=1, keepdims=True) + 1e-300))
            codes = codes @ P


def _validate(codes: Array, y: Array, folds: Array) -> tuple[float, float]:
    signs = np.where(y[:, None] == np.unique(y), 1, -1)
    scores = np.empty(signs.shape)
    for held in (folds == fold for fold in np.unique(folds)):
        svm = LinearSVC(fit_intercept=False, random_state=0).fit(codes[~held], y[~held])
        scores[held] = svm.decision_function(codes[held])
    return np.mean(scores.argmax(axis=1) != y), np.mean(np.maximum(0, 1 - signs * scores) ** 2)


def errors(
    X: Array, y: Array, name: str, grid: Grid, trials: list[Trial], atoms: Array
) -> list[tuple[str, int, int, int, float]]:
    """A method's test error in each trial, on lsgc's atoms.

    `KMeans` is run for its time alone, and SAC shares LLC's run. Its other atoms would move the
    errors by more than any difference in the protocol.
    """
    rows = normalize(X.astype(np.float64)) if grid["coder"] == "sc" else X.astype(np.float64)
    if grid["coder"] != "sac":
        KMeans(len(atoms), max_iter=30, random_state=0).fit(rows)
    matrices, results = list(_walked_codes(rows, atoms, grid)), []
    for seed, setting, train, _, folds, *_ in trials:
        codes = min(matrices, key=lambda codes: _validate(codes[train], y[train], folds))
        svm = LinearSVC(fit_intercept=False, random_state=0).fit(codes[train], y[train])
        error = 100 * np.delete(svm.predict(codes) != y, train).mean()
        results.append((name, setting, seed, len(atoms), error))
    return results
