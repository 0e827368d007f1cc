"""A background thread that repeats one job whenever it is asked to."""

import threading
from collections.abc import Callable

_START_DELAY_SECONDS = 0.02
"""The pause before each run of the job. It was set by judgement.

It lets the thread that woke the worker send its reply, before the job competes with it for
Python's global interpreter lock.
"""


class Worker:
    """A thread that runs `job` whenever it is woken, and also every `period` seconds if given.

    Several wakes that come before a run starts are all served by that one run.

    Attributes
    ----------
    failure : Exception or None
        What the last run raised, or None if it succeeded.
    """

    def __init__(self, job: Callable[[], None], period: float | None = None) -> None:
        self._job = job
        self._period = period
        self.failure: Exception | None = None
        self._condition = threading.Condition()
        self._n_wakes = 0
        self._n_wakes_served = 0
        self._is_stopped = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        """Whether some wake has not been served by a finished run yet."""
        return self._n_wakes_served < self._n_wakes

    def wake(self) -> None:
        """Ask for a run of the job, and return at once."""
        with self._condition:
            self._n_wakes += 1
            self._condition.notify_all()

    def wait(self, seconds: float | None) -> None:
        """Wait until a run that began after the last `wake` has ended, or the worker is stopped.

        Give up after `seconds`, unless that is None.
        """
        with self._condition:
            n_wakes = self._n_wakes
            self._condition.wait_for(
                lambda: self._n_wakes_served >= n_wakes or self._is_stopped, seconds
            )

    def run_and_wait(self) -> None:
        self.wake()
        self.wait(None)

    def stop(self, waits: bool) -> None:
        """Start no further run. With `waits`, return only when any current run has ended."""
        with self._condition:
            self._is_stopped = True
            self._condition.notify_all()
        if waits:
            self._thread.join()

    def _run(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self.is_busy or self._is_stopped, self._period)
                self._condition.wait_for(lambda: self._is_stopped, _START_DELAY_SECONDS)
                if self._is_stopped:
                    return
                n_wakes = self._n_wakes
            try:
                self._job()
                self.failure = None
            except Exception as error:
                self.failure = error
            with self._condition:
                self._n_wakes_served = n_wakes
                self._condition.notify_all()
