"""Loopy belief propagation over given links, with their homophily estimated along the way.

The model is a Potts model. A link of strength s between rows of the classes c and d has the
potential 1 + βs (δ_cd / π_c − 1), where π holds the classes' shares among the ends of links. So the
homophily β is the share of the links that join rows because they are of one class; the others join
rows at random.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import softmax

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.representation.network import Network
from lsgc_cli.numerics.rows import product

_ROUNDS = 8
_DAMPING = 0.3
"""The share of a log message that is kept from the round before, against oscillation."""
_MOST_HOMOPHILY = 0.8
"""The limit on β. Real graphs have short loops, in which stronger messages reinforce themselves."""


def propagate_beliefs(network: Network, logits: Array) -> tuple[Array, float]:
    """Combine each row's own evidence with that of the rows it is linked to.

    Returns the class probabilities, of shape (rows, classes) like `logits`, and the homophily β.
    Where linked rows agree no more than by chance, β is 0 and the probabilities are unchanged.
    """
    logits = logits.astype(np.float32)
    # Axis 1 of the messages is the direction: from a link's first row to its second, and back.
    senders, receivers = network.ends, network.ends[::-1].ravel()
    inbox = sparse.csr_matrix(
        (np.ones(len(receivers), np.float32), (receivers, np.arange(len(receivers)))),
        shape=(len(logits), len(receivers)),
    )
    log_messages = np.zeros((logits.shape[1], *senders.shape), np.float32)
    beliefs, homophily = softmax(logits, axis=1), 0.0
    for number in range(_ROUNDS):
        # A row tells a neighbour all that it believes, except what that neighbour told it.
        cavities = np.take(beliefs.T.copy(), senders, axis=1) / np.exp(log_messages[:, ::-1])
        cavities /= cavities.sum(axis=0)
        ratios = cavities / (cavities.mean(axis=(1, 2), keepdims=True) + np.float32(1e-6))
        agreement = np.einsum("cl,cl->l", cavities[:, 0], ratios[:, 1])
        homophily = _likeliest_homophily(network.strengths * (agreement - 1))
        fresh = np.log1p(homophily * network.strengths * (ratios - 1))
        log_messages = _DAMPING * log_messages + (1 - _DAMPING) * fresh if number else fresh
        received = product(inbox, log_messages.reshape(len(log_messages), -1).T)
        beliefs = softmax(logits + received, axis=1)
    return beliefs, homophily


def _likeliest_homophily(excess: Array) -> float:
    """The β that maximises Σ log(1 + β·excess), the log-likelihood of the links.

    `excess` says for each link how much more its two rows agree than two random rows would.
    """

    def slope(homophily: float) -> float:
        return float(np.mean(excess / (1 + homophily * excess)))

    if slope(0) <= 0:
        return 0.0
    if slope(_MOST_HOMOPHILY) >= 0:
        return _MOST_HOMOPHILY
    return float(brentq(slope, 0, _MOST_HOMOPHILY, xtol=1e-3))
