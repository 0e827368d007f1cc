"""The speed of the coders, of their dictionaries and of the walk.

The column `gap` is our objective divided by the peer's, less 1. A negative gap favours lsgc.
"""

import sys
from itertools import product

import mlpack
import numpy as np
import spams
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import sparse_encode
from sklearn.metrics import pairwise_distances_argmin_min
from threadpoolctl import threadpool_info

from benchmarks.common import Measurements, load, race, timed
from lsgc_cli import LCC, LLC, SoftAssignment, SparseCoding, VectorQuantizer
from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.base import MAX_SAMPLES
from lsgc_cli.coding.walk import Walk, spread
from lsgc_cli.numerics.rows import dense, stack_dense, unit_rows

ATOMS = 1024
"""The size of the dictionaries, which is the largest in the paper."""
_SCIKIT_ROWS = 300
"""scikit-learn's lasso is so slow that it is timed on only this many rows."""
_MAX_GAP = 1e-5
"""The gap up to which our objective counts as equal to the peer's."""
_MAX_KMEANS_GAP = 0.01
"""The same for k-means, whose result depends on its random start."""
_MAX_PASSES = 40
"""The most passes of refinement in which we try to reach the peer's objective."""
_SPAMS_BATCH = 512
"""The number of rows in each of SPAMS's updates of the dictionary."""
_CHECKED_ROWS = 500
"""The number of rows whose nearest atoms are checked against a plain sort."""


def _objective(X: Array, codes: Matrix, atoms: Array, penalties: Array | float) -> float:
    """Return ½‖X − CB‖² + Σ penalties·|C|, for the codes C and the atoms B."""
    codes = dense(codes).astype(np.float64)
    return float(0.5 * np.sum((X - codes @ atoms) ** 2) + np.sum(penalties * abs(codes)))


def _initial_atoms(X: Array, n_atoms: int = ATOMS) -> Array:
    """Return the k-means atoms of unit length from which both sides start."""
    return SparseCoding(n_atoms, random_state=0).initial_atoms(X)


def _require_equal_blas() -> None:
    """Exit unless all loaded BLAS libraries use the same instructions, as a fair race needs.

    SPAMS and mlpack bundle an old OpenBLAS, which falls back to slow code on a newer processor.
    """
    kernels = {info["architecture"] for info in threadpool_info() if "architecture" in info}
    if len(kernels) > 1:
        sys.exit(f"The BLAS kernels differ, {kernels}; set OPENBLAS_CORETYPE to the fastest.")


def lasso(threads: int) -> Measurements:
    """Time sparse coding on fixed atoms, beside SPAMS and scikit-learn."""
    _require_equal_blas()
    for name, alpha in product(("usps", "digit"), (0.3, 0.05)):
        X = unit_rows(load(name).X)
        work = f"{name}, lambda {alpha}"
        atoms = _initial_atoms(X)
        seconds, codes = timed(SparseCoding(alpha=alpha, dictionary=atoms).fit(X).transform, X)
        columns = np.asfortranarray(atoms.T, np.float32)
        theirs, peer_codes = timed(spams.lasso, X.T, D=columns, lambda1=alpha, numThreads=threads)
        gap = _objective(X, codes, atoms, alpha) / _objective(X, peer_codes.T, atoms, alpha) - 1
        yield race(work, seconds, "SPAMS", theirs) | {"gap": gap, "agree": gap < _MAX_GAP}

        # scikit-learn's default solver runs on a few rows. Its time is scaled up to all rows, and
        # divided by the number of threads as if it used them perfectly.
        few = X[:_SCIKIT_ROWS].astype(np.float64)
        theirs, peer_codes = timed(sparse_encode, few, atoms, alpha=alpha)
        our_objective = _objective(few, codes[: len(few)], atoms, alpha)
        gap = our_objective / _objective(few, peer_codes, atoms, alpha) - 1
        row = race(work, seconds, "scikit-learn", theirs * len(X) / len(few) / threads)
        yield row | {"gap": gap, "agree": gap < _MAX_GAP}


def _passes_to_match(
    coder: type, X: Array, start: Array, alpha: float, peer: Array
) -> tuple[int, float]:
    """Return the fewest passes that reach the objective of the peer's atoms, and the gap then."""

    def objective(atoms: Array) -> float:
        weights = cdist(X, atoms, "sqeuclidean") if coder is LCC else 1.0
        codes = coder(alpha=alpha, dictionary=atoms).fit_transform(X)
        return _objective(X, codes, atoms, alpha * weights)

    target = objective(peer)
    atoms = start
    passes = 0
    gap = np.inf
    while gap > _MAX_GAP and passes < _MAX_PASSES:
        atoms = coder(alpha=alpha, passes=1, dictionary=atoms).fit(X).components_
        passes += 1
        gap = objective(atoms) / target - 1
    return passes, gap


def refinement(threads: int) -> Measurements:
    """Time dictionary learning beside SPAMS.

    Both start from the same atoms. SPAMS makes three passes over the rows, and we make as many as
    it takes to reach its objective.
    """
    _require_equal_blas()
    for name, alpha in product(("usps", "digit"), (0.3, 0.05)):
        X = unit_rows(load(name).X)
        start = _initial_atoms(X)
        options = {"iter": 3 * len(X) // _SPAMS_BATCH, "batchsize": _SPAMS_BATCH, "verbose": False}
        columns = np.asfortranarray(start.T, np.float32)
        theirs, peer = timed(
            spams.trainDL, X.T, D=columns, lambda1=alpha, numThreads=threads, **options
        )
        passes, gap = _passes_to_match(SparseCoding, X, start, alpha, peer.T)
        seconds, _ = timed(SparseCoding(alpha=alpha, passes=passes, dictionary=start).fit, X)
        row = race(f"{name}, lambda {alpha}", seconds, "SPAMS", theirs)
        yield row | {"passes": passes, "gap": gap, "agree": gap <= _MAX_GAP}


def lcc(threads: int) -> Measurements:
    """Time LCC's dictionary learning and coding beside mlpack, under the rules of `refinement`."""
    _require_equal_blas()
    X = unit_rows(load("digit").X).astype(np.float64)
    alpha = 0.1
    start = _initial_atoms(X, 256)
    theirs, peer = timed(
        mlpack.local_coordinate_coding,
        training=X,
        atoms=len(start),
        initial_dictionary=start,
        lambda_=2 * alpha,  # mlpack does not halve the squared error.
        max_iterations=4,  # It counts from 1, so this is three passes.
        tolerance=1e-9,
        copy_all_inputs=True,
    )
    passes, gap = _passes_to_match(LCC, X, start, alpha, peer["dictionary"])
    seconds, _ = timed(LCC(alpha=alpha, passes=passes, dictionary=start).fit_transform, X)
    row = race("digit, 256 atoms, lambda 0.1", seconds, "mlpack", theirs)
    yield row | {"passes": passes, "gap": gap, "agree": gap <= _MAX_GAP}


def local(threads: int) -> Measurements:
    """Time LLC and SAC on 5 neighbours, beside one plain product of all rows with the atoms."""
    X = load("mnist").X
    atoms = LLC(ATOMS, random_state=0).initial_atoms(X)
    out = np.empty((len(X), ATOMS), np.float32)
    nearest = np.sort(np.argsort(cdist(X[:_CHECKED_ROWS], atoms))[:, :5])
    for coder in (LLC, SoftAssignment):
        product_seconds, _ = timed(np.matmul, X, atoms.astype(np.float32).T, out=out)
        seconds, codes = timed(coder(n_neighbors=5, dictionary=atoms).fit(X).transform, X)
        row = race(f"mnist, {coder.__name__}", seconds, "one product", product_seconds)
        yield row | {"agree": np.array_equal(codes[:_CHECKED_ROWS].indices, nearest.ravel())}


def dictionary(threads: int) -> Measurements:
    """Time k-means beside scikit-learn's, on as many rows as a dictionary is learnt from."""
    for name in ("usps", "mnist"):
        X = load(name).X[:MAX_SAMPLES]
        seconds, atoms = timed(VectorQuantizer(ATOMS, random_state=0).initial_atoms, X)
        theirs, peer = timed(KMeans(ATOMS, max_iter=30, random_state=0).fit, X)
        gap = np.sum(pairwise_distances_argmin_min(X, atoms)[1] ** 2) / peer.inertia_ - 1
        yield race(name, seconds, "scikit-learn", theirs) | {
            "gap": gap,
            "agree": gap < _MAX_KMEANS_GAP,
        }


def walk(threads: int) -> Measurements:
    """Time all that a walk of 15 steps adds to sparse coding: R, P¹⁴, and spreading each code."""
    X = load("mnist").X
    for alpha in (0.1, 0.3):
        fitting, coder = timed(SparseCoding(ATOMS, alpha=alpha, passes=3, random_state=0).fit, X)
        coding, codes = timed(coder.transform, X)
        walking, _ = timed(_walk_all, coder, codes)
        yield {
            "work": f"mnist, lambda {alpha}, 15 steps",
            "dictionary_seconds": fitting,
            "coding_seconds": coding,
            "walk_seconds": walking,
            "share_of_coding": walking / coding,
            "share_of_both": walking / (fitting + coding),
        }


def _walk_all(coder: SparseCoding, codes: Matrix) -> Array:
    """Walk codes that are already known for 15 steps."""
    walk = Walk(coder.relation())
    power = walk.power(15)
    rows = np.arange(codes.shape[0])
    return stack_dense(lambda part: spread(walk.enter(codes[part]), power), rows, ATOMS)
