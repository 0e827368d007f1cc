"""The two-layer graph convolutional network of Kipf and Welling (ICLR 2017), as an estimator.

It needs `pip install torch`. Because `fit` has an argument `links`, lsgc gives it every node, with
-1 for those without a label, and the links as a symmetric SciPy matrix.
"""

import warnings
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import normalize


class GCN(ClassifierMixin, BaseEstimator):
    """Computes softmax(S relu(S X W₀) W₁), where S = D^-½ (A + I) D^-½.

    The defaults are the authors' for citation graphs. As in their code, each row of X is scaled to
    sum to 1 and is kept sparse, the layers have no bias, and only W₀ decays. They also stop early
    if the validation loss rises; here, a config can give `epochs` a grid instead.
    """

    def __init__(
        self,
        hidden: int = 16,
        dropout: float = 0.5,
        learning_rate: float = 0.01,
        weight_decay: float = 5e-4,
        epochs: int = 200,
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: NDArray, y: NDArray, links: sparse.spmatrix) -> Self:
        looped = links + sparse.identity(len(y))
        scale = sparse.diags(np.ravel(looped.sum(axis=1)) ** -0.5)
        self._step = as_tensor(scale @ looped @ scale)
        self._generator = torch.Generator().manual_seed(self.random_state)
        self.classes_, labels = np.unique(y[y >= 0], return_inverse=True)
        self._first = self._glorot(X.shape[1], self.hidden)
        self._second = self._glorot(self.hidden, len(self.classes_))
        optimizer = torch.optim.Adam(
            [{"params": self._first, "weight_decay": self.weight_decay}, {"params": self._second}],
            lr=self.learning_rate,
        )
        features = scaled_features(X)
        labelled, labels = torch.tensor(np.flatnonzero(y >= 0)), torch.tensor(labels)
        for _ in range(self.epochs):
            optimizer.zero_grad()
            logits = self._logits(features, self.dropout)
            torch.nn.functional.cross_entropy(logits[labelled], labels).backward()
            optimizer.step()
        return self

    def predict_proba(self, X: NDArray) -> NDArray:
        """X must hold all nodes, in the order of the links."""
        with torch.no_grad():
            return self._logits(scaled_features(X), dropout=0).softmax(dim=1).numpy()

    def predict(self, X: NDArray) -> NDArray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _glorot(self, n_inputs: int, n_outputs: int) -> torch.Tensor:
        weights = torch.empty(n_inputs, n_outputs, requires_grad=True)
        return torch.nn.init.xavier_uniform_(weights, generator=self._generator)

    def _logits(self, features: torch.Tensor, dropout: float) -> torch.Tensor:
        def dropped(values: torch.Tensor) -> torch.Tensor:
            kept = torch.rand(values.shape, generator=self._generator) >= dropout
            return values * kept / (1 - dropout)

        inputs = torch.sparse_csr_tensor(
            features.crow_indices(),
            features.col_indices(),
            dropped(features.values()),
            features.shape,
            check_invariants=False,
        )
        hidden = torch.relu(self._step @ (inputs @ self._first))
        return self._step @ (dropped(hidden) @ self._second)


def scaled_features(X: NDArray) -> torch.Tensor:
    return as_tensor(normalize(sparse.csr_matrix(X), "l1"))


def as_tensor(matrix: sparse.spmatrix) -> torch.Tensor:
    matrix = sparse.csr_matrix(matrix, dtype=np.float32).sorted_indices()
    parts = (torch.from_numpy(part) for part in (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings(action="ignore"):  # Torch calls this layout a beta.
        return torch.sparse_csr_tensor(*parts, matrix.shape, check_invariants=True)
