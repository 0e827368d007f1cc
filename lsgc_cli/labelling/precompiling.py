"""Compiles the models' numba kernels on a second core, while a command loads its libraries.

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

_STDOUT_AND_STDERR = (1, 2)


def start() -> None:
    """Fork a child process that compiles the kernels, on Linux with two or more cores.

    Call this before the process has computed anything, while it is still safe to fork. The machine
    code comes back through the kernels' cache on disk. The child is ended when this process exits.
    If this process is killed instead, the child ends by itself within seconds.
    """
    if sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1:
        child = multiprocessing.get_context("fork").Process(target=_compile_silently, daemon=True)
        # If a limit on processes forbids the fork, the command compiles the kernels itself.
        with suppress(OSError):
            child.start()


def compile_kernels() -> None:
    """Compile the kernels by calling each on tiny arrays of the types that a table's fit uses.

    The calls are in the reverse of a fit's order. The parent process therefore starts at one end
    of the list and this one at the other, and they share the work.
    """
    X = np.eye(2)
    transition = sparse.csr_matrix(np.eye(2, dtype=np.float32))
    Forest(X, np.arange(2), n_classes=2, n_trees=1).vote(X)
    Powers(transition).apply(X, 2)
    product(transition, unit_rows(X.astype(np.float32)))
    Index(X).nearest(X, 1)


def _compile_silently() -> None:
    """Run `compile_kernels` in the child, without output.

    Errors are ignored, because the command meets the same ones and reports them.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # While the child holds the command's output open, the reader of a pipe has to wait for it.
    for descriptor in _STDOUT_AND_STDERR:
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    with suppress(Exception):
        compile_kernels()
