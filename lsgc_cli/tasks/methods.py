"""A table's column: a coder, and a grid of its parameters."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PlainValidator

from lsgc_cli.coding.base import MAX_ATOMS
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.schema import Grid, validate

MAX_POINTS = 10_000

Point = dict[str, Any]
"""One value for each of a method's parameters, by config key."""


def _check_size(size: Any) -> int | float:
    if (type(size) is int and 2 <= size <= MAX_ATOMS) or (type(size) is float and 0 < size < 1):
        return size
    raise InputError(f"give from 2 to {MAX_ATOMS} atoms, or a share of the rows below 1")


Size = Annotated[Any, PlainValidator(_check_size)]
Steps = Annotated[int, Field(strict=True, ge=1, le=1000)]


class Parameter(NamedTuple):
    """A config key's type, default, and the estimator's argument that it sets, if any."""

    kind: Any
    default: Any
    argument: str | None = None


@dataclass(frozen=True)
class Family:
    """What a config's `coder` names."""

    estimator: Callable[..., Any] | None = None
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    has_dictionary: bool = False
    walks: bool = False
    version: int = 1
    """Raise this whenever a change to the code changes the numbers of this coder alone."""
    cost: Callable[[Point], float] = lambda point: 1.0
    """The rough time to fit and code one row at a grid point, beside the simplest coder's."""

    def build(self, point: Point, **fixed: Any) -> Any:
        assert self.estimator is not None
        arguments = {p.argument: point[key] for key, p in self.parameters.items() if p.argument}
        return self.estimator(**arguments, **fixed)

    def resolve(self, given: dict[str, Any]) -> dict[str, list[Any]]:
        """Validate a method's keys, and return a sorted list for each, defaults included."""
        optional = {"steps": Steps} if self.walks else {}
        if self.has_dictionary:
            optional["atoms"] = Size
        kinds = {key: p.kind for key, p in self.parameters.items()} | optional
        kinds = {key: Grid[kind] for key, kind in kinds.items()}  # type: ignore[valid-type]
        for key in given.keys() - kinds.keys():
            if not kinds or key in ("steps", "atoms"):
                raise InputError(f"this coder takes no {key!r}")
            raise unknown("key", key, kinds)
        values = {key: p.default for key, p in self.parameters.items()} | given
        grid: dict[str, Any] = {
            key: validate(kinds[key], values[key], key) for key in kinds if key in values
        }
        if math.prod(map(len, grid.values())) > MAX_POINTS:
            raise InputError(f"the grid is over the limit of {MAX_POINTS:,} points")
        return grid


@dataclass(frozen=True)
class Method:
    coder: str
    family: Family
    grid: dict[str, list[Any]]

    def points(self, atoms: int | None = None) -> list[Point]:
        """The grid's points that can exist among this many atoms. Steps vary fastest."""
        grid = {key: values for key, values in self.grid.items() if key != "atoms"}
        points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        if atoms is None or "neighbors" not in grid:
            return points
        # In a walk, each atom is coded by the others.
        room = atoms - ("steps" in grid)
        return [point for point in points if (point["neighbors"] or 0) <= room]


def middle(points: list[Point]) -> Point:
    """The point used when nothing can be validated: each parameter's middle value."""
    point = {}
    for key in points[0]:
        values = list(dict.fromkeys(other[key] for other in points))
        point[key] = values[len(values) // 2]
    return point


def by_base(points: list[Point]) -> list[tuple[Point, list[Point]]]:
    """Group the points that differ only in their steps, and so share a fitted coder."""
    groups: dict[tuple[tuple[str, Any], ...], list[Point]] = {}
    for point in points:
        base = tuple(item for item in point.items() if item[0] != "steps")
        groups.setdefault(base, []).append(point)
    return [(dict(base), members) for base, members in groups.items()]
