"""Work that several methods need, such as dictionaries.

It is done once, and timed apart from the methods, so that a method's own time does not depend on
whether it happened to come first.
"""

import json
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from lsgc_cli.numerics.clock import working_seconds

T = TypeVar("T")
Timed = tuple[Any, float]
"""A value, and the seconds that it took to compute."""
Storage = Callable[[str, Callable[[], Timed]], Timed]
"""`storage(name, compute)` returns a stored array with its seconds, computing it if absent."""


class Times(NamedTuple):
    """The processor time of a method's work, in seconds."""

    own: float
    """The time outside shared work."""
    shared: dict[str, float]
    """The time of each shared piece that was used, by name, whichever method first computed it."""


class SharedWork:
    """A cache of the values that methods share, which records the time that each took."""

    def __init__(self, storage: Storage = lambda name, compute: compute()) -> None:
        self._storage = storage
        self._cache: dict[str, Timed] = {}
        # Since `timing` began: the pieces that were used, and the time that was spent in `get`.
        self._seconds_by_piece: dict[str, float] = {}
        self._seconds_in_get = 0.0

    def get(
        self, scope: Any, description: Any, compute: Callable[[], T], persist: bool = False
    ) -> T:
        """Return a shared value, and call `compute` only if the value is not yet known.

        `scope` says which rows the value belongs to, and `description` says what it is. Both must
        be plain JSON values. With `persist`, the value is an array that also goes to storage.
        """
        name = json.dumps([scope, description], sort_keys=True)
        start = working_seconds()

        def compute_timed() -> Timed:
            return compute(), working_seconds() - start

        if name not in self._cache:
            self._cache[name] = self._storage(name, compute_timed) if persist else compute_timed()
        value, seconds = self._cache[name]
        self._seconds_by_piece[name] = seconds
        self._seconds_in_get += working_seconds() - start
        return value

    def timing(self, work: Callable[[], T]) -> tuple[T, Times]:
        """Call `work`, and return its result with its own time and that of its shared pieces."""
        self._seconds_by_piece = {}
        self._seconds_in_get = 0.0
        start = working_seconds()
        result = work()
        own = working_seconds() - start - self._seconds_in_get
        return result, Times(own, self._seconds_by_piece)
