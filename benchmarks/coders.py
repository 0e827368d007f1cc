"""The coders and their dictionaries. A gap is our objective over the peer's, less 1."""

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
from lsgc_cli.coding.walk import Walk, spread
from lsgc_cli.numerics.rows import dense, stack_dense, unit_rows

ATOMS = 1024
_SCIKIT_ROWS = 300


def _objective(X: Array, codes: Matrix, atoms: Array, penalties: Array | float) -> float:
    codes = dense(codes).astype(np.float64)
    return float(0.5 * np.sum((X - codes @ atoms) ** 2) + np.sum(penalties * abs(codes)))


def _start(X: Array, n_atoms: int = ATOMS) -> Array:
    return SparseCoding(n_atoms, random_state=0).initial_atoms(X)


def _require_equal_kernels() -> None:
    """SPAMS and mlpack bundle an old OpenBLAS, which runs slow kernels on a newer processor."""
    kernels = {info["architecture"] for info in threadpool_info() if "architecture" in info}
    if len(kernels) > 1:
        sys.exit(f"The BLAS kernels differ, {kernels}; set OPENBLAS_CORETYPE to the fastest.")


def lasso(threads: int) -> Measurements:
    _require_equal_kernels()
    for name, alpha in product(("usps", "digit"), (0.3, 0.05)):
        X, work = unit_rows(load(name).X), f"{name}, lambda {alpha}"
        atoms = _start(X)
        seconds, codes = timed(SparseCoding(alpha=alpha, dictionary=atoms).fit(X).transform, X)
        columns = np.asfortranarray(atoms.T, np.float32)
        theirs, other = timed(spams.lasso, X.T, D=columns, lambda1=alpha, numThreads=threads)
        gap = _objective(X, codes, atoms, alpha) / _objective(X, other.T, atoms, alpha) - 1
        yield race(work, seconds, "SPAMS", theirs) | {"gap": gap, "agree": gap < 1e-5}
        # Its default solver, on a few rows. The time is scaled up, and shared evenly by threads.
        few = X[:_SCIKIT_ROWS].astype(np.float64)
        theirs, other = timed(sparse_encode, few, atoms, alpha=alpha)
        gap = _objective(few, codes[: len(few)], atoms, alpha) / _objective(
            few, other, atoms, alpha
        )
        row = race(work, seconds, "scikit-learn", theirs * len(X) / len(few) / threads)
        yield row | {"gap": gap - 1, "agree": gap - 1 < 1e-5}


def _catch_up(kind: type, X: Array, start: Array, alpha: float, peer: Array) -> tuple[int, float]:
    """The fewest passes that reach the objective of the peer's atoms, and the gap then."""

    def objective(atoms: Array) -> float:
        weights = cdist(X, atoms, "sqeuclidean") if kind is LCC else 1.0
        codes = kind(alpha=alpha, dictionary=atoms).fit_transform(X)
        return _objective(X, codes, atoms, alpha * weights)

    atoms, target, passes, gap = start, objective(peer), 0, 1.0
    while gap > 1e-5 and passes < 40:
        atoms = kind(alpha=alpha, passes=1, dictionary=atoms).fit(X).components_
        passes, gap = passes + 1, objective(atoms) / target - 1
    return passes, gap


def refinement(threads: int) -> Measurements:
    """From the same atoms, SPAMS makes three passes over the rows; we make enough to match it."""
    _require_equal_kernels()
    for name, alpha in product(("usps", "digit"), (0.3, 0.05)):
        X = unit_rows(load(name).X)
        start, options = _start(X), {"iter": 3 * len(X) // 512, "batchsize": 512, "verbose": False}
        columns = np.asfortranarray(start.T, np.float32)
        theirs, peer = timed(
            spams.trainDL, X.T, D=columns, lambda1=alpha, numThreads=threads, **options
        )
        passes, gap = _catch_up(SparseCoding, X, start, alpha, peer.T)
        seconds, _ = timed(SparseCoding(alpha=alpha, passes=passes, dictionary=start).fit, X)
        row = race(f"{name}, lambda {alpha}", seconds, "SPAMS", theirs)
        yield row | {"passes": passes, "gap": gap, "agree": gap <= 1e-5}


def lcc(threads: int) -> Measurements:
    """As `refinement`, with the codes. mlpack does not halve the squared error."""
    _require_equal_kernels()
    X, alpha = unit_rows(load("digit").X).astype(np.float64), 0.1
    start = _start(X, 256)
    theirs, peer = timed(
        mlpack.local_coordinate_coding,
        training=X,
        atoms=len(start),
        initial_dictionary=start,
        lambda_=2 * alpha,
        max_iterations=4,  # It counts from 1, so this is three passes.
        tolerance=1e-9,
        copy_all_inputs=True,
    )
    passes, gap = _catch_up(LCC, X, start, alpha, peer["dictionary"])
    seconds, _ = timed(LCC(alpha=alpha, passes=passes, dictionary=start).fit_transform, X)
    row = race("digit, 256 atoms, lambda 0.1", seconds, "mlpack", theirs)
    yield row | {"passes": passes, "gap": gap, "agree": gap <= 1e-5}


def local(threads: int) -> Measurements:
    X = load("mnist").X
    atoms = LLC(ATOMS, random_state=0).initial_atoms(X)
    out = np.empty((len(X), ATOMS), np.float32)
    nearest = np.sort(np.argsort(cdist(X[:500], atoms))[:, :5])
    for kind in (LLC, SoftAssignment):
        floor, _ = timed(np.matmul, X, atoms.astype(np.float32).T, out=out)
        seconds, codes = timed(kind(n_neighbors=5, dictionary=atoms).fit(X).transform, X)
        row = race(f"mnist, {kind.__name__}", seconds, "one product", floor)
        yield row | {"agree": np.array_equal(codes[:500].indices, nearest.ravel())}


def dictionary(threads: int) -> Measurements:
    """On the 20,000 rows, at most, that a dictionary is learnt from."""
    for name in ("usps", "mnist"):
        X = load(name).X[:20_000]
        seconds, atoms = timed(VectorQuantizer(ATOMS, random_state=0).initial_atoms, X)
        theirs, peer = timed(KMeans(ATOMS, max_iter=30, random_state=0).fit, X)
        gap = np.sum(pairwise_distances_argmin_min(X, atoms)[1] ** 2) / peer.inertia_ - 1
        yield race(name, seconds, "scikit-learn", theirs) | {"gap": gap, "agree": gap < 0.01}


def walk(threads: int) -> Measurements:
    """All that LSGC adds to sparse coding: R, P¹⁴, and the walk of every row."""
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
    walk = Walk(coder.relation())
    power, rows = walk.power(15), np.arange(codes.shape[0])
    return stack_dense(lambda part: spread(walk.enter(codes[part]), power), rows, ATOMS)
