"""The codes that one fitted coder gives the rows, with or without the walk."""

from collections.abc import Iterator
from typing import Any

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.walk import Walk, condense, spread
from lsgc_cli.methods.grid import Point
from lsgc_cli.numerics.compute import blocks
from lsgc_cli.numerics.rows import stack_rows, unit_rows

_POWER_BYTES = 2**29
"""The memory for powers of the walk's matrix. More steps than fit are walked in several passes."""
_CONDENSING_COST = 0.2
"""The time to condense a power, in steps over a relation with no zeros."""


class Codes:
    """Codes that are computed on demand, and scaled to unit length."""

    def __init__(self, X: Array, coder: Any) -> None:
        self.X, self.coder = X, coder

    def of(self, row_sets: list[Any], points: list[Point]) -> Iterator[tuple[int, Point, Matrix]]:
        """For each set of rows, by its number, and each grid point: the codes of those rows."""
        (point,) = points
        for number, rows in enumerate(row_sets):
            yield number, point, self._code(rows)

    def of_every_row(self, points: list[Point]) -> list[tuple["KnownCodes", list[Point]]]:
        """For each grid point alone, its codes of all rows, computed now."""
        parts: dict[str, list[Matrix]] = {repr(point): [] for point in points}
        for _, point, features in self.of(blocks(len(self.X)), points):
            parts[repr(point)].append(features)
        return [(KnownCodes(stack_rows(parts[repr(point)])), [point]) for point in points]

    def _code(self, rows: Any) -> Matrix:
        return unit_rows(self.coder.transform(self.X[rows]))


class KnownCodes(Codes):
    """X holds the codes of every row already."""

    def __init__(self, codes: Matrix) -> None:
        super().__init__(codes, None)

    def of_every_row(self, points: list[Point]) -> list[tuple["KnownCodes", list[Point]]]:
        return [(self, points)]

    def _code(self, rows: Any) -> Matrix:
        return self.X[rows]


class WalkedCodes(Codes):
    """Its grid points differ in their steps. Columns need not stand for atoms; see `condense`."""

    def of(self, row_sets: list[Any], points: list[Point]) -> Iterator[tuple[int, Point, Matrix]]:
        walk = Walk(self.coder.relation())
        points = sorted(points, key=lambda point: point["steps"])
        per_pass = max(1, _POWER_BYTES // (8 * len(walk.degrees) ** 2))
        for start in range(0, len(points), per_pass):
            powers = [(p, _power(walk, p["steps"])) for p in points[start : start + per_pass]]
            for number, rows in enumerate(row_sets):
                first = walk.enter(self.coder.local(self.X[rows]))
                for point, power in powers:
                    yield number, point, spread(first, power)


def _power(walk: Walk, steps: int) -> Array:
    """Condensed, if that takes no longer than the walk did: a short one leaves little to gain."""
    power = walk.power(steps)
    return condense(power) if (steps - 1) * walk.density >= _CONDENSING_COST else power
