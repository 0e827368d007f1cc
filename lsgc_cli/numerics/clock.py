"""A clock of processor time that stands still while kernels are compiled or loaded."""

import time

from numba.core import event


class _CompilationTimer(event.Listener):
    """Adds up the processor seconds for which numba holds its compiler lock.

    numba holds that lock while it compiles or reads its cache. The lock is re-entrant, so only
    the outermost acquisition is timed.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0
        self._started_at = 0.0

    def on_start(self, _: event.Event) -> None:
        if self._depth == 0:
            self._started_at = time.process_time()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.process_time() - self._started_at


_compilation_timer = _CompilationTimer()
event.register("numba:compiler_lock", _compilation_timer)


def working_seconds() -> float:
    """Return this process's processor time in seconds, less that spent on compiling kernels."""
    return time.process_time() - _compilation_timer.seconds
