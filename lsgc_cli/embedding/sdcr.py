"""SDCR-DAGE: a double-adjacency graph embedding, regularised by sparse dictionary coding.

The formulas follow the paper, where X holds a centred sample in each *column*:

    f = ‖X − DA‖² + α tr(DA L_SD (DA)ᵀ) + β‖A‖₂,₁ + γ‖D‖²
    l = t‖Y − DA‖² + β‖A‖₂,₁ + γ‖D‖² + tr(XᵀX(I − M⁻¹))  ≥  f

with M = I + α L_SD, Y = XM⁻¹ and t = tr M. The paper's abstract and proofs fix these. The matrix
L_SD, the start, and the rule for new rows are reconstructed.
"""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.embedding.base import LinearEmbedding
from lsgc_cli.embedding.graphs import class_laplacians
from lsgc_cli.numerics.checks import check_real


def graph_matrix(within: Array, between: Array, mu: float) -> Array:
    """L_SD: L_S, whitened by L_D. The difference L_S − L_D is indefinite, and breaks Theorem 1."""
    values, vectors = np.linalg.eigh(between)
    whitener = vectors / np.sqrt(values + mu * between.diagonal().mean()) @ vectors.T
    matrix = whitener @ within @ whitener
    return matrix / (matrix.diagonal().mean() or 1.0) + 0.001 * np.eye(len(matrix))


def shrink(singular: Array, weight: float, constant: float) -> tuple[Array, Array, list[float]]:
    """Minimise l / t by the paper's alternating updates, for β = γ = weight·t.

    From the start D = P diag(d), A = diag(a) Vᵀ, where Y = P diag(singular) Vᵀ, both updates keep
    that form. So only d and a are iterated. Returns them, and l / t at each iteration.
    """
    a = np.cbrt(2 * singular**2)
    d = np.cbrt(singular / 2)
    history: list[float] = []
    while True:
        history.append(float(np.sum((singular - d * a) ** 2 + weight * (a + d**2))) + constant)
        if len(history) > 200 or (history[1:] and history[-2] - history[-1] < 1e-8 * history[-1]):
            return d, a, history
        a = 2 * a * d * singular / (2 * a * d**2 + weight)
        d = singular * a / (a**2 + weight)


class SDCRDAGE(LinearEmbedding):
    """A supervised embedding that finds its own number of dimensions.

    Parameters
    ----------
    alpha : float
        The weight of the graph term.
    mu : float
        Regularises the other-class graph; the larger, the less that graph counts.
    cut : float
        Sets β and γ so that singular values of Y under this share of the largest are dropped.
    rho : float
        The ridge of the regression that maps a row to its code.

    The other parameters are those of `LinearEmbedding`.

    Attributes
    ----------
    dictionary_ : array of shape (dimensions found, features)
        The atoms, Dᵀ.
    codes_ : array of shape (rows, dimensions found)
        The training rows' codes, Aᵀ.
    objective_ : list of float
        l at the start and after each iteration.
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
        check_real(self.alpha, "alpha", zero=True)
        check_real(self.mu, "mu")
        check_real(self.cut, "cut", most=1)
        check_real(self.rho, "rho")

    def _directions(self, X: Array, y: Array, basis: Array) -> Array:
        graph = graph_matrix(*class_laplacians(X, y, self.n_neighbors), self.mu)
        M = np.eye(len(X)) + self.alpha * graph
        smoothed, t = np.linalg.solve(M, X), np.trace(M)
        V, singular, Pt = np.linalg.svd(smoothed, full_matrices=False)
        weight = ((self.cut * singular[0]) ** 2 / 2) ** (2 / 3)
        d, a, history = shrink(singular, weight, float(np.sum(X * (X - smoothed))) / t)
        found = np.count_nonzero(a >= 1e-6 * a[0])
        self.dictionary_ = (d[:found, None] * Pt[:found]) @ basis
        self.codes_ = V[:, :found] * a[:found]
        self.objective_ = [float(t * value) for value in history]
        # The columns of X are orthogonal, so the ridge regression of the codes on X is diagonal.
        energy = np.square(X).sum(axis=0)
        return X.T @ self.codes_ / (energy + self.rho * energy.mean())[:, None]
