import numpy as np
from scipy import sparse

from lsgc_cli.labelling.representation.graph import _EDGES_PER_ATOM, _edge_weights


def test_two_atoms_are_linked_if_either_is_among_the_others_strongest():
    local = sparse.random(300, 80, 0.04, "csr", random_state=0)
    shared = (local.T @ local).toarray()
    np.fill_diagonal(shared, 0)
    kept = shared >= np.sort(shared)[:, [-_EDGES_PER_ATOM]]
    np.testing.assert_allclose(_edge_weights(local).toarray(), shared**2 * (kept | kept.T))
