"""Compiling the models' kernels on a second core, while a command loads its libraries.

This module imports neither pandas nor scikit-learn, so that it can start before they load.
"""

import multiprocessing
import os
import signal
import sys
from contextlib import suppress

import numpy as np
from scipy import sparse

from lsgc_cli.labelling.classes.forest import Forest
from lsgc_cli.labelling.representation.powers import Powers
from lsgc_cli.numerics.neighbors import Index
from lsgc_cli.numerics.rows import product, unit_rows


def start() -> None:
    """Rehearse in a copy of this process, which must have computed nothing yet.

    The machine code comes back through the kernels' cache. The copy is ended at exit or, if this
    process is killed, ends by itself within seconds.
    """
    if sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1:
        with suppress(OSError):  # Past a limit on processes, the command compiles alone.
            multiprocessing.get_context("fork").Process(target=_quietly, daemon=True).start()


def rehearse() -> None:
    """Call kernels with the types of a table's fit, in reverse order, to meet it halfway."""
    X, graph = np.eye(2), sparse.csr_matrix(np.eye(2, dtype=np.float32))
    Forest(X, np.arange(2), 2, 1).vote(X)
    Powers(graph).apply(X, 2)
    product(graph, unit_rows(X.astype(np.float32)))
    Index(X).nearest(X, 1)


def _quietly() -> None:
    """Whatever goes wrong here, the command meets too, and reports."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for output in (1, 2):  # Or a pipe's reader could be left waiting for it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    with suppress(Exception):
        rehearse()
