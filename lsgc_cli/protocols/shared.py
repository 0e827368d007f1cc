"""Work that several methods need, such as dictionaries: done once, and timed apart from theirs."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from lsgc_cli.numerics.clock import working_seconds

T = TypeVar("T")
Timed = tuple[Any, float]
"""A value, and the seconds that it took to compute."""
Keeper = Callable[[str, Callable[[], Timed]], Timed]
"""Returns the array of this name from lasting storage, and computes it only if it is absent."""


class Times(NamedTuple):
    own: float
    shared: dict[str, float]
    """The seconds of each shared piece that was used, by name, whoever first computed it."""


class SharedWork:
    def __init__(self, keeper: Keeper = lambda name, compute: compute()) -> None:
        self._keeper = keeper
        self._known: dict[str, Timed] = {}
        self._used: dict[str, float] = {}
        self._spent = 0.0

    def get(self, scope: Any, description: Any, compute: Callable[[], T], keep: bool = False) -> T:
        """What `description` names, among the rows that `scope` names."""
        name, start = json.dumps([scope, description], sort_keys=True), working_seconds()

        def timed() -> Timed:
            return compute(), working_seconds() - start

        if name not in self._known:
            self._known[name] = self._keeper(name, timed) if keep else timed()
        value, self._used[name] = self._known[name]
        self._spent += working_seconds() - start
        return value

    def timing(self, work: Callable[[], T]) -> tuple[T, Times]:
        self._used, self._spent, start = {}, 0.0, working_seconds()
        result = work()
        return result, Times(working_seconds() - start - self._spent, self._used)
