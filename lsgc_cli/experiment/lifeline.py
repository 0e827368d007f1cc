"""Setting up a new worker process, and tying its life to its parent's.

This module imports nothing slow, so that the set-up takes effect as soon as the worker starts.
"""

import os
import signal
import sys
import threading
import time

from lsgc_cli.startup import preload

_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _LIBRARIES} | {"VECLIB_MAXIMUM_THREADS": "1"}
"""The environment variables that limit each numerical library to one thread."""
_POLL_SECONDS = 0.2
"""How often a worker checks that its parent is alive."""


def initialise_worker(parent_pid: int) -> None:
    """Prepare this process to be a worker, which exits as soon as its parent is gone."""
    # These signals reach the whole process group. The parent alone decides what they mean.
    for name in ("SIGINT", "SIGTERM", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)

    os.dup2(2, 1)  # Send standard output to standard error, so that prints stay out of the table.
    os.environ.update(ONE_THREAD)  # A forked worker has its parent's environment.
    from joblib.externals.loky import process_executor

    # A larger batch needs more memory. loky would take that for a leak, and restart the worker
    # with a warning.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    preload("lsgc_cli.experiment.batch")
