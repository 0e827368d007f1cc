"""A worker's first act. This module imports nothing slow, so that it takes effect at once."""

import os
import signal
import sys
import threading
import time

from lsgc_cli.startup import preload

_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _LIBRARIES} | {"VECLIB_MAXIMUM_THREADS": "1"}


def follow(parent: int) -> None:
    """Leave signals for the whole process group to the parent, and exit when it is gone."""
    for name in ("SIGINT", "SIGTERM", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)

    os.dup2(2, 1)  # What a method prints stays out of the table.
    os.environ.update(ONE_THREAD)  # A forked worker has its parent's environment.
    from joblib.externals.loky import process_executor

    # A larger batch needs more memory. loky would take that for a leak, and restart the worker
    # with a warning.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    preload("lsgc_cli.experiment.batch")
