"""A thread that keeps one thing up to date."""

import threading
from collections.abc import Callable

_GRACE_SECONDS = 0.02
"""Lets whoever woke the thread send a reply, before the job competes for Python's lock."""


class Worker:
    """Does one job in a thread whenever it is woken, and perhaps also every so many seconds.

    `failure` is what the last run raised, if anything.
    """

    def __init__(self, job: Callable[[], None], every: float | None = None) -> None:
        self._job, self._every = job, every
        self.failure: Exception | None = None
        self._changed = threading.Condition()
        self._n_wakes = self._n_served = 0
        self._is_stopped = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        return self._n_served < self._n_wakes

    def wake(self) -> None:
        with self._changed:
            self._n_wakes += 1
            self._changed.notify_all()

    def wait(self, seconds: float | None) -> None:
        """Until a run that began after the last `wake` has ended."""
        with self._changed:
            wanted = self._n_wakes
            self._changed.wait_for(lambda: self._n_served >= wanted or self._is_stopped, seconds)

    def run_and_wait(self) -> None:
        self.wake()
        self.wait(None)

    def stop(self, waits: bool) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
        if waits:
            self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.is_busy or self._is_stopped, self._every)
                self._changed.wait_for(lambda: self._is_stopped, _GRACE_SECONDS)
                if self._is_stopped:
                    return
                serving = self._n_wakes
            try:
                self._job()
                self.failure = None
            except Exception as error:
                self.failure = error
            with self._changed:
                self._n_served = serving
                self._changed.notify_all()
