"""The codes that one fitted coder gives the rows, with or without the walk."""

from collections.abc import Iterator
from typing import Any

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.walk import Walk, condense, spread
from lsgc_cli.methods.grid import Point
from lsgc_cli.numerics.compute import row_slices
from lsgc_cli.numerics.rows import stack_rows, unit_rows

_POWER_BYTES = 2**29
"""The memory, in bytes, for powers of the walk's matrix: 512 MiB, or one power at 8192 atoms.

A grid with more values of `steps` than fit is walked in several passes.
"""
_CONDENSING_COST = 0.2
"""The rough time to condense a power, as a share of one step over a relation with no zeros."""


class Codes:
    """The codes of the rows X under a fitted coder, computed on demand and of unit length."""

    def __init__(self, X: Array, coder: Any) -> None:
        self.X = X
        self.coder = coder

    def compute(
        self, row_sets: list[Any], points: list[Point]
    ) -> Iterator[tuple[int, Point, Matrix]]:
        """Yield (index into `row_sets`, point, codes) for each set of rows and each grid point.

        A set of rows is a slice or an array of positions in X. `points` are the grid points that
        share this coder's fit. Without a walk there is exactly one.
        """
        (point,) = points
        for number, rows in enumerate(row_sets):
            yield number, point, self._code(rows)

    def precompute(self, points: list[Point]) -> list[tuple["KnownCodes", list[Point]]]:
        """Code all rows now, and return a pair (codes, [point]) for each grid point."""
        chunks: dict[str, list[Matrix]] = {repr(point): [] for point in points}
        for _, point, features in self.compute(row_slices(len(self.X)), points):
            chunks[repr(point)].append(features)
        return [(KnownCodes(stack_rows(chunks[repr(point)])), [point]) for point in points]

    def _code(self, rows: Any) -> Matrix:
        return unit_rows(self.coder.transform(self.X[rows]))


class KnownCodes(Codes):
    """Codes that are already computed for every row. X holds them, and they are not rescaled."""

    def __init__(self, codes: Matrix) -> None:
        super().__init__(codes, None)

    def precompute(self, points: list[Point]) -> list[tuple["KnownCodes", list[Point]]]:
        return [(self, points)]

    def _code(self, rows: Any) -> Matrix:
        return self.X[rows]


class WalkedCodes(Codes):
    """Codes that the walk has spread, for grid points that differ only in their `steps`.

    The codes may be condensed to fewer columns with the same inner products, so a column need not
    stand for an atom. See `condense`.
    """

    def compute(
        self, row_sets: list[Any], points: list[Point]
    ) -> Iterator[tuple[int, Point, Matrix]]:
        walk = Walk(self.coder.relation())
        # The walk computes each power from the one before, so the steps must rise.
        points = sorted(points, key=lambda point: point["steps"])
        bytes_per_power = 8 * len(walk.degrees) ** 2
        per_pass = max(1, _POWER_BYTES // bytes_per_power)
        for start in range(0, len(points), per_pass):
            in_pass = points[start : start + per_pass]
            powers = [(point, _power(walk, point["steps"])) for point in in_pass]
            for number, rows in enumerate(row_sets):
                first_step = walk.enter(self.coder.local(self.X[rows]))
                for point, power in powers:
                    yield number, point, spread(first_step, power)


def _power(walk: Walk, steps: int) -> Array:
    """Return the walk's matrix for this many steps, condensed if that is likely to pay.

    It is condensed if that takes no longer than the walk did. A short walk leaves little to gain.
    """
    power = walk.power(steps)
    walking_cost = (steps - 1) * walk.density
    return condense(power) if walking_cost >= _CONDENSING_COST else power
