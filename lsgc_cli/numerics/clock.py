"""A clock of processor time that stands still while kernels are compiled or loaded."""

import time

from numba.core import event


class _Compiling(event.Listener):
    """numba holds one re-entrant lock for as long as it compiles, or reads its cache."""

    def __init__(self) -> None:
        self.seconds, self._depth, self._start = 0.0, 0, 0.0

    def on_start(self, _: event.Event) -> None:
        if not self._depth:
            self._start = time.process_time()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self.seconds += time.process_time() - self._start


_compiling = _Compiling()
event.register("numba:compiler_lock", _compiling)


def working_seconds() -> float:
    return time.process_time() - _compiling.seconds
