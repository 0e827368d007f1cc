"""Loopy belief propagation over given links, which also estimates their homophily.

The model is a Potts model. A link of strength s between rows of the classes c and d has the
potential 1 + βs (δ_cd / π_c − 1), where π holds the classes' shares among the ends of links. The
*homophily* β is therefore the share of the links that join two rows because they are of one class.
The other links join rows at random.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import softmax

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.representation.network import Network
from lsgc_cli.numerics.rows import product

_ROUNDS = 8
"""How many times all messages are updated."""
_DAMPING = 0.3
"""The share of a log message that is kept from the round before, to prevent oscillation."""
_MAX_HOMOPHILY = 0.8
"""The limit on β. Real graphs have short loops, in which stronger messages reinforce themselves."""


def propagate_beliefs(network: Network, logits: Array) -> tuple[Array, float]:
    """Combine each row's own evidence with that of the rows that it is linked to.

    Returns the class probabilities, of shape (rows, classes) like `logits`, and the homophily β.
    Where linked rows agree no more than by chance, β is 0 and the probabilities are unchanged.
    """
    logits = logits.astype(np.float32)
    n_rows, n_classes = logits.shape
    # Messages have shape (classes, 2, links). Along the middle axis, the first message goes from a
    # link's first row to its second, and the other goes back.
    senders = network.ends
    sum_by_receiver = _summing_matrix(network.ends[::-1].ravel(), n_rows)
    log_messages = np.zeros((n_classes, *senders.shape), np.float32)
    beliefs = softmax(logits, axis=1)
    homophily = 0.0
    for round_number in range(_ROUNDS):
        # The cavity distribution is what a row believes, apart from what the receiver told it.
        cavities = np.take(beliefs.T.copy(), senders, axis=1) / np.exp(log_messages[:, ::-1])
        cavities /= cavities.sum(axis=0)
        class_shares = cavities.mean(axis=(1, 2), keepdims=True) + np.float32(1e-6)
        lifts = cavities / class_shares
        # A link's agreement is 1 on average if it joins two rows at random.
        agreement = np.einsum("cl,cl->l", cavities[:, 0], lifts[:, 1])
        homophily = _likeliest_homophily(network.strengths * (agreement - 1))
        new_log_messages = np.log1p(homophily * network.strengths * (lifts - 1))
        if round_number == 0:
            log_messages = new_log_messages
        else:
            log_messages = _DAMPING * log_messages + (1 - _DAMPING) * new_log_messages
        received = product(sum_by_receiver, log_messages.reshape(n_classes, -1).T)
        beliefs = softmax(logits + received, axis=1)
    return beliefs, homophily


def _summing_matrix(receivers: Array, n_rows: int) -> Matrix:
    """Return the matrix of shape (rows, messages) that sums the messages to each row."""
    n_messages = len(receivers)
    ones = np.ones(n_messages, np.float32)
    return sparse.csr_matrix((ones, (receivers, np.arange(n_messages))), (n_rows, n_messages))


def _likeliest_homophily(surplus: Array) -> float:
    """Return the β that maximises Σ log(1 + β · surplus), the log-likelihood of the links.

    `surplus` says for each link how much more its two rows agree than two random rows would. The
    likelihood is concave in β, so its maximum is at a bound or where its derivative is zero.
    """

    def derivative(homophily: float) -> float:
        return float(np.mean(surplus / (1 + homophily * surplus)))

    if derivative(0) <= 0:
        return 0.0
    if derivative(_MAX_HOMOPHILY) >= 0:
        return _MAX_HOMOPHILY
    return float(brentq(derivative, 0, _MAX_HOMOPHILY, xtol=1e-3))
