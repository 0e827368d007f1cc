"""The walked codes of labelled rows, which one round of labelling hands on to the next."""

from typing import Any

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.representation.space import Space, hash_rows

_MOST_BYTES = 2**26
"""Beyond this, what is kept is forgotten. So many labels take short walks, which cost little."""


class WalkedRows:
    """A row's walk does not depend on the rows beside it, so a kept one is exactly a fresh one."""

    def __init__(self, space: Space) -> None:
        self._graph = space.graph
        self._kept: dict[tuple[tuple[int, ...], int], Array] = {}

    def of(self, first_step: Matrix, lengths: tuple[int, ...]) -> Array:
        """Of shape (lengths, atoms, rows)."""
        keys = [(lengths, pattern) for pattern in hash_rows(first_step).tolist()]
        kept = self._kept
        new = [at for at, key in enumerate(keys) if key not in kept]
        fresh = self._graph.advance_each(first_step[new].T.toarray(), lengths)
        kept = kept | {keys[at]: fresh[:, :, column] for column, at in enumerate(new)}
        self._kept = kept if sum(each.nbytes for each in kept.values()) <= _MOST_BYTES else {}
        return fresh if len(new) == len(keys) else np.stack([kept[key] for key in keys], axis=2)

    def __getstate__(self) -> dict[str, Any]:
        """A pickled model need not carry them."""
        return vars(self) | {"_kept": {}}
