"""SDCR-DAGE: a double-adjacency graph embedding, regularised by sparse dictionary coding.

The formulas follow the SDCR-DAGE paper, in which X holds a centred sample in each *column*. D is
the dictionary, A holds the codes, and L_SD is a matrix made from the two neighbour graphs. The
objective f is minimised through its upper bound l (Theorem 1):

    f = ‖X − DA‖² + α tr(DA L_SD (DA)ᵀ) + β‖A‖₂,₁ + γ‖D‖²
    l = t‖Y − DA‖² + β‖A‖₂,₁ + γ‖D‖² + tr(XᵀX(I − M⁻¹))  ≥  f

Here M = I + α L_SD, Y = XM⁻¹ and t = tr M, and ‖A‖₂,₁ is the sum of the lengths of A's rows. The
paper's abstract and proofs fix these formulas. The matrix L_SD, the starting point and the rule for
new rows are reconstructed. In the code, X and Y are transposed, with a sample in each row.
"""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.embedding.base import LinearEmbedding
from lsgc_cli.embedding.graphs import class_laplacians
from lsgc_cli.numerics.checks import check_real

# These constants were set by judgement.
_GRAPH_RIDGE = 0.001
"""This is added to the diagonal of L_SD, whose mean is 1, to make the matrix positive definite."""
_MAX_ITERATIONS = 200
"""The most alternating updates of the codes and the dictionary."""
_TOLERANCE = 1e-8
"""The updates stop when one lowers the bound l by less than this share of its value."""
_MIN_CODE_SHARE = 1e-6
"""A row of A has vanished if its length is under this share of the first row's."""


def graph_matrix(within: Array, between: Array, mu: float) -> Array:
    """Return L_SD, which is the Laplacian L_S (`within`) whitened by L_D (`between`).

    That is Q L_S Q for Q = (L_D + mu·mean(diag L_D)·I)^-½, scaled to a mean diagonal of 1, plus a
    small ridge. The more obvious L_S − L_D is indefinite, and would break Theorem 1.
    """
    values, vectors = np.linalg.eigh(between)
    whitener = vectors / np.sqrt(values + mu * between.diagonal().mean()) @ vectors.T
    matrix = whitener @ within @ whitener
    mean_diagonal = matrix.diagonal().mean()
    if mean_diagonal != 0:  # It is zero if no class has two rows.
        matrix = matrix / mean_diagonal
    return matrix + _GRAPH_RIDGE * np.eye(len(matrix))


def _penalty_for_threshold(threshold: float) -> float:
    """Return β / t = γ / t, such that l's minimum drops singular values of Y under `threshold`."""
    return (threshold**2 / 2) ** (2 / 3)


def _minimise_bound(
    singular: Array, penalty: float, constant: float
) -> tuple[Array, Array, list[float]]:
    """Minimise l / t by the paper's alternating updates of A and D, for β = γ = penalty·t.

    Let Y = P diag(s) Vᵀ, with the singular values s. From a start of the form D = P diag(d) and
    A = diag(a) Vᵀ, both updates keep that form. So only the vectors d and a are iterated, and

        l / t = Σᵢ ((sᵢ − dᵢaᵢ)² + penalty·(aᵢ + dᵢ²)) + constant.

    Returns d, a, and the values of l / t at the start and after each iteration.
    """

    def bound(d: Array, a: Array) -> float:
        return float(np.sum((singular - d * a) ** 2 + penalty * (a + d**2))) + constant

    # Start from the exact factorisation d·a = s that has the least penalty.
    a = np.cbrt(2 * singular**2)
    d = np.cbrt(singular / 2)
    history = [bound(d, a)]
    for _ in range(_MAX_ITERATIONS):
        a = 2 * a * d * singular / (2 * a * d**2 + penalty)  # Reweighted least squares for ‖A‖₂,₁.
        d = singular * a / (a**2 + penalty)  # Ridge regression.
        history.append(bound(d, a))
        if history[-2] - history[-1] < _TOLERANCE * history[-1]:
            break
    return d, a, history


def _ridge_regression(X: Array, targets: Array, rho: float) -> Array:
    """Return the W that minimises ‖targets − XW‖² + rho·mean(diag XᵀX)·‖W‖².

    The columns of X must be orthogonal. XᵀX is then diagonal, so no system has to be solved.
    """
    column_squares = np.square(X).sum(axis=0)
    return X.T @ targets / (column_squares + rho * column_squares.mean())[:, None]


class SDCRDAGE(LinearEmbedding):
    """SDCR-DAGE, a supervised linear projection that finds its own number of dimensions.

    It approximates the training rows by codes on a few atoms. One penalty keeps the approximations
    of same-class neighbours together, and another switches whole atoms off. Each atom that is left
    gives one dimension. A ridge regression from rows to their codes is the projection. The module
    `lsgc_cli.embedding.sdcr` states the objective, and docs/sdcr.md says which parts of the method
    had to be reconstructed.

    Parameters
    ----------
    n_components : int or None, default=None
        The most dimensions to keep. None keeps all that the method finds.
    n_neighbors : int, default=5
        Each row is joined to this many nearest rows of its own class, and as many of other classes.
    alpha : float, default=100.0
        The weight α of the graph term. It may be zero.
    mu : float, default=10.0
        The regularisation μ of the different-class graph. With more, that graph counts less.
    cut : float, default=0.05
        This sets the penalties β and γ. A dimension is dropped if its singular value in the
        smoothed rows Y is under about this share of the largest. It is above 0 and at most 1.
    rho : float, default=0.5
        The ridge of the regression from rows to codes, as a share of the centred rows' mean
        squared singular value.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, features)
        The directions of the projection, most useful first.
    mean_ : ndarray of shape (features,)
        The mean of the training rows, which is subtracted before projecting.
    n_components_ : int
        The number of dimensions that are kept.
    n_features_in_ : int
        The number of features seen in `fit`.
    dictionary_ : ndarray of shape (dimensions found, features)
        The atoms, Dᵀ. `n_components` does not limit their number.
    codes_ : ndarray of shape (rows, dimensions found)
        The training rows' codes, Aᵀ.
    objective_ : list of float
        The upper bound l on the objective, at the start and after each iteration.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from lsgc_cli import SDCRDAGE
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = SDCRDAGE(cut=0.2).fit(X[::2], y[::2])
    >>> model.transform(X[1::2]).shape
    (89, 2)
    >>> model.n_components_  # Found by the method itself, from 13 features.
    2
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 5,
        alpha: float = 100.0,
        mu: float = 10.0,
        cut: float = 0.05,
        rho: float = 0.5,
    ) -> None:
        super().__init__(n_components, n_neighbors=n_neighbors)
        self.alpha = alpha
        self.mu = mu
        self.cut = cut
        self.rho = rho

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_real(self.alpha, "alpha", allow_zero=True)
        check_real(self.mu, "mu")
        check_real(self.cut, "cut", most=1)
        check_real(self.rho, "rho")

    def _find_directions(self, X: Array, y: Array, basis: Array) -> Array:
        within, between = class_laplacians(X, y, self.n_neighbors)
        M = np.eye(len(X)) + self.alpha * graph_matrix(within, between, self.mu)
        Y = np.linalg.solve(M, X)
        t = np.trace(M)

        V, singular, Pt = np.linalg.svd(Y, full_matrices=False)
        penalty = _penalty_for_threshold(self.cut * singular[0])
        constant = float(np.sum(X * (X - Y))) / t
        d, a, history = _minimise_bound(singular, penalty, constant)

        n_found = np.count_nonzero(a >= _MIN_CODE_SHARE * a[0])
        self.dictionary_ = (d[:n_found, None] * Pt[:n_found]) @ basis
        self.codes_ = V[:, :n_found] * a[:n_found]
        self.objective_ = [float(t * value) for value in history]
        return _ridge_regression(X, self.codes_, self.rho)
