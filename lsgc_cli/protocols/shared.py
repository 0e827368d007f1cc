"""Work that several methods need, such as preprocessing and dictionaries, done once."""

import json
from collections.abc import Callable
from typing import Any

from lsgc_cli.arrays import Array

Keeper = Callable[[str, Callable[[], Array]], Array]
"""Returns the array of this name from lasting storage, and computes it only if it is absent."""


class SharedWork:
    def __init__(self, keeper: Keeper = lambda name, compute: compute()) -> None:
        self._keeper = keeper
        self._known: dict[str, Array] = {}

    def get(
        self, scope: Any, description: Any, compute: Callable[[], Array], keep: bool = False
    ) -> Array:
        """The array that `description` names among the rows that `scope` names."""
        name = json.dumps([scope, description], sort_keys=True)
        if name not in self._known:
            self._known[name] = self._keeper(name, compute) if keep else compute()
        return self._known[name]
