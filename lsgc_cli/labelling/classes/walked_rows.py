"""A cache of the labelled rows' walked codes, so that `relabel` walks only the new labels."""

from typing import Any

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.representation.hashing import hash_rows
from lsgc_cli.labelling.representation.space import Space

_MAX_CACHE_BYTES = 2**26
"""The cache is emptied when it grows beyond this size, 64 MiB. Labels that are many enough to fill
it take only short walks, which are cheap to repeat."""


class WalkedRows:
    """Walks rows over a space's graph, and remembers their codes.

    A row's walk does not depend on the rows that are walked with it, so a cached code is exactly
    equal to a fresh one.
    """

    def __init__(self, space: Space) -> None:
        self._graph = space.graph
        self._cache: dict[tuple[tuple[int, ...], int], Array] = {}

    def codes(self, first_step: Matrix, lengths: tuple[int, ...]) -> Array:
        """Return the rows' codes after each length of walk, with shape (lengths, atoms, rows)."""
        keys = [(lengths, row_hash) for row_hash in hash_rows(first_step).tolist()]
        known = dict(self._cache)
        new_rows = [row for row, key in enumerate(keys) if key not in known]
        new_codes = self._graph.advance_each(first_step[new_rows].T.toarray(), lengths)
        for column, row in enumerate(new_rows):
            known[keys[row]] = new_codes[:, :, column]
        n_bytes = sum(code.nbytes for code in known.values())
        self._cache = known if n_bytes <= _MAX_CACHE_BYTES else {}
        if len(new_rows) == len(keys):
            return new_codes
        return np.stack([known[key] for key in keys], axis=2)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the cache out of a pickle."""
        return vars(self) | {"_cache": {}}
