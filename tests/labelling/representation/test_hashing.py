import numpy as np
from scipy import sparse

from lsgc_cli.labelling.representation.hashing import hash_rows


def test_rows_share_a_hash_only_if_equal_whatever_their_form(rng):
    X = rng.integers(-1, 2, (500, 5))
    hashes = hash_rows(X)
    np.testing.assert_array_equal(hashes[:, None] == hashes, (X[:, None] == X).all(axis=2))
    for form in (sparse.csr_matrix(X), np.asfortranarray(X, np.float32), np.where(X, X, -0.0)):
        np.testing.assert_array_equal(hash_rows(form), hashes)
