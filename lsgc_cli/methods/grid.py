"""A method's parameters, as a config writes them and as the points of a grid."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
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
    """A config key's type, default, and the estimator's argument that it sets, if any.

    With a default of ``...``, the key is absent unless the config gives it.
    """

    kind: Any
    default: Any = ...
    argument: str | None = None


Parameters = Mapping[str, Parameter]
ATOMS = {"atoms": Parameter(Size)}
STEPS = {"steps": Parameter(Steps)}


def resolve(parameters: Parameters, given: dict[str, Any]) -> dict[str, list[Any]]:
    """Validate a method's keys, and return a sorted list for each, defaults included."""
    for key in given.keys() - parameters.keys():
        if not parameters or key in ATOMS | STEPS:
            raise InputError(f"this method takes no {key!r}")
        raise unknown("key", key, parameters)
    grid: dict[str, Any] = {}
    for key, (kind, default, _) in parameters.items():
        if key in given or default is not ...:
            grid[key] = validate(Grid[kind], given.get(key, default), key)  # type: ignore[valid-type]
    check_point_count(grid)
    return grid


def check_point_count(grid: dict[str, list[Any]]) -> None:
    if math.prod(map(len, grid.values())) > MAX_POINTS:
        raise InputError(f"the grid is over the limit of {MAX_POINTS:,} points")


def arguments(parameters: Parameters, point: Point) -> dict[str, Any]:
    """A grid point, under the names that its estimator uses."""
    return {p.argument: point[key] for key, p in parameters.items() if p.argument}


@dataclass(frozen=True)
class Spec:
    """What a config says of one column, with the config's own defaults filled in."""

    grid: dict[str, list[Any]]
    preprocess: list[Any]
    sizes: list[int | float]
    """The dictionary sizes, for a method that has a dictionary."""
    sweep: str | None = None
    """The key for each of whose values a result is kept."""

    def points(self) -> list[Point]:
        """Every point of the grid. The last key varies fastest."""
        return [dict(zip(self.grid, row, strict=True)) for row in product(*self.grid.values())]
