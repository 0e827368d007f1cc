"""Walks on few, evenly spread atoms, whose codes change smoothly along a surface.

The classifier's many atoms follow the borders of clusters, but are too rough to carry a number.
"""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.representation.graph import AtomGraph
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.rows import dense, unit_rows
from lsgc_cli.numerics.sampling import sample_rows

_LENGTHS = (4, 8, 32, 64, 128, 256, 512, 1024)
_MOST_ATOMS, _ROWS_PER_ATOM = 768, 12
_DETAIL = 0.1
_MOST_ROWS = 20_000
_FEW_COLUMNS = 10
"""So few columns may be coordinates in one unit, however their ranges differ."""


class SmoothWalk:
    """One graph, on the space's features or on the columns as they are."""

    def __init__(self, space: Space, as_given: bool) -> None:
        rng, self._unit = np.random.default_rng(0), 0.0
        if as_given:
            self._centre = dense(space.sample.raw).mean(axis=0, dtype=float)
            self._unit = float(abs(dense(space.sample.raw) - self._centre).max()) or 1.0
        Z = self._place(space.rows[sample_rows(np.flatnonzero(~space.outlying), _MOST_ROWS, rng)])
        n_atoms = int(np.clip(len(Z) // _ROWS_PER_ATOM, min(2, len(Z)), _MOST_ATOMS))
        atoms = kmeans(Z, n_atoms, rng, iterations=10)[0].astype(np.float32)
        self._graph = AtomGraph(Z, atoms, rng)
        walked = [self._graph.sketch(steps) for steps in _LENGTHS]
        self.sketches = list(zip(walked[2:], walked, strict=False))

    def codes(self, rows: PlacedRows, sketches: tuple[Array, Array]) -> Array:
        """After a pair of the `sketches`: a long walk for the shape, and a short one for detail."""
        first_step = self._graph.enter(self._place(rows))
        long, short = (unit_rows(first_step @ sketch) for sketch in sketches)
        return np.hstack([long, _DETAIL * short], dtype=np.float64)

    def _place(self, rows: PlacedRows) -> Array:
        if not self._unit:
            return rows.distance_features
        return ((dense(rows.raw) - self._centre) / self._unit).clip(-10, 10).astype(np.float32)


def smooth_walks(space: Space) -> list[SmoothWalk]:
    as_given = space.features.standardized and space.rows.raw.shape[1] <= _FEW_COLUMNS
    return [SmoothWalk(space, False), *([SmoothWalk(space, True)] if as_given else [])]
