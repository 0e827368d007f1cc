"""Walks on a few evenly spread atoms, whose codes change smoothly along a surface.

The space's own graph has many atoms. They follow the borders of clusters well, but their codes are
too rough for predicting a number.
"""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.representation.graph import AtomGraph
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.rows import dense, unit_rows
from lsgc_cli.numerics.sampling import sample_rows

_WALK_LENGTHS = (4, 8, 32, 64, 128, 256, 512, 1024)
"""The numbers of steps that are tried. Each is paired with the one two places before it."""
_SHORT_WALK_WEIGHT = 0.1
"""The norm of the short walk's half of a code, where that of the long walk's half is 1."""
_ROWS_PER_ATOM = 12
"""A graph has one atom for this many rows."""
_MAX_ATOMS = 768
"""The greatest number of atoms in a graph."""
_MAX_ROWS = 20_000
"""A graph is learnt from at most this many rows, which bounds the time."""
_MAX_RAW_COLUMNS = 10
"""Up to this many columns may be coordinates in one unit, however much their ranges differ."""
_MAX_RAW_COORDINATE = 10
"""A raw coordinate is clipped to this multiple of the largest one in the space's sample."""


class SmoothWalk:
    """A graph of few atoms, on the space's distance features or else on its raw columns.

    Raw columns are centred and all divided by one number, which preserves their geometry.

    Attributes
    ----------
    sketch_pairs : list of pairs of arrays
        For each length that is tried, the atoms' sketched codes after a long walk and after a
        shorter one. See `AtomGraph.sketch`.
    """

    def __init__(self, space: Space, on_raw_columns: bool) -> None:
        self._on_raw_columns = on_raw_columns
        if on_raw_columns:
            raw = dense(space.sample.raw)
            self._centre = raw.mean(axis=0, dtype=float)
            largest = float(abs(raw - self._centre).max())
            self._scale = largest if largest > 0 else 1.0
        rng = np.random.default_rng(0)
        positions = sample_rows(np.flatnonzero(~space.set_aside), _MAX_ROWS, rng)
        Z = self._coordinates(space.rows[positions])
        n_atoms = int(np.clip(len(Z) // _ROWS_PER_ATOM, min(2, len(Z)), _MAX_ATOMS))
        atoms = kmeans(Z, n_atoms, rng, iterations=10)[0].astype(np.float32)
        self._graph = AtomGraph(Z, atoms, rng)
        sketches = [self._graph.sketch(steps) for steps in _WALK_LENGTHS]
        self.sketch_pairs = list(zip(sketches[2:], sketches[:-2], strict=True))

    def codes(self, rows: PlacedRows, sketch_pair: tuple[Array, Array]) -> Array:
        """Return the rows' walked codes for one of the `sketch_pairs`, side by side.

        The long walk gives the overall shape of the surface, and the short one adds detail.
        """
        first_step = self._graph.enter(self._coordinates(rows))
        long, short = (unit_rows(first_step @ sketch) for sketch in sketch_pair)
        return np.hstack([long, _SHORT_WALK_WEIGHT * short], dtype=np.float64)

    def _coordinates(self, rows: PlacedRows) -> Array:
        """Return the rows in the coordinates that the atoms have."""
        if not self._on_raw_columns:
            return rows.distance_features
        scaled = (dense(rows.raw) - self._centre) / self._scale
        return scaled.clip(-_MAX_RAW_COORDINATE, _MAX_RAW_COORDINATE).astype(np.float32)


def smooth_walks(space: Space) -> list[SmoothWalk]:
    """Return the graphs among which the regressor chooses.

    Standardising distorts columns that are coordinates in one unit. So if the space standardised
    a few columns, a second graph is made on the raw ones.
    """
    walks = [SmoothWalk(space, on_raw_columns=False)]
    if space.features.standardized and space.rows.raw.shape[1] <= _MAX_RAW_COLUMNS:
        walks.append(SmoothWalk(space, on_raw_columns=True))
    return walks
