"""A method's hyperparameters, as a config writes them and as the points of a grid."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PlainValidator

from lsgc_cli.coding.base import MAX_ATOMS
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.validation import Grid, validate

MAX_POINTS = 10_000
"""The limit on the grid points of one method. It is a round number that stops a runaway config."""

Point = dict[str, Any]
"""A grid point: one value for each of a method's hyperparameters, by config key."""


def _check_dictionary_size(size: Any) -> int | float:
    is_count = type(size) is int and 2 <= size <= MAX_ATOMS
    is_share = type(size) is float and 0 < size < 1
    if is_count or is_share:
        return size
    raise InputError(f"give from 2 to {MAX_ATOMS} atoms, or a share of the rows below 1")


DictionarySize = Annotated[Any, PlainValidator(_check_dictionary_size)]
"""A number of atoms or, below 1, a share of the rows."""
WalkSteps = Annotated[int, Field(strict=True, ge=1, le=1000)]
"""The length of a walk."""


class Parameter(NamedTuple):
    """The declaration of one config key of a method."""

    kind: Any
    """The type of one value."""
    default: Any = ...
    """The default value. With ``...``, the key is absent unless the config gives it."""
    argument: str | None = None
    """The estimator's argument that the key sets, if there is one."""


Parameters = Mapping[str, Parameter]
"""The config keys that a method takes, by name."""
ATOMS = {"atoms": Parameter(DictionarySize)}
"""The optional key that gives a method dictionary sizes of its own."""
STEPS = {"steps": Parameter(WalkSteps)}
"""The optional key that turns the walk on."""


def resolve(parameters: Parameters, given: dict[str, Any]) -> dict[str, list[Any]]:
    """Validate the keys that a config gives a method, and return its grid.

    The grid has a sorted list of values for each key that is given or has a default.
    """
    for key in given:
        if key not in parameters:
            if not parameters or key in ATOMS | STEPS:
                raise InputError(f"this method takes no {key!r}")
            raise unknown_name_error("key", key, parameters)
    grid: dict[str, Any] = {}
    for key, (kind, default, _) in parameters.items():
        if key in given or default is not ...:
            grid[key] = validate(Grid[kind], given.get(key, default), key)  # type: ignore[valid-type]
    check_point_count(grid)
    return grid


def check_point_count(grid: dict[str, list[Any]]) -> None:
    """Raise an InputError if the grid has more than `MAX_POINTS` points."""
    if math.prod(map(len, grid.values())) > MAX_POINTS:
        raise InputError(f"the grid is over the limit of {MAX_POINTS:,} points")


def estimator_arguments(parameters: Parameters, point: Point) -> dict[str, Any]:
    """Translate a grid point from config keys to the names of the estimator's arguments."""
    return {
        parameter.argument: point[key]
        for key, parameter in parameters.items()
        if parameter.argument
    }


@dataclass(frozen=True)
class Spec:
    """What a config says of one method, with the config's own defaults filled in."""

    grid: dict[str, list[Any]]
    """The values to try for each hyperparameter."""
    preprocess: list[Any]
    sizes: list[int | float]
    """The dictionary sizes, for a method that has a dictionary."""
    sweep: str | None = None
    """A key of the grid. The search keeps a result for each of its values, not just the best."""

    def points(self) -> list[Point]:
        """Return every point of the grid. The last key varies fastest."""
        combinations = product(*self.grid.values())
        return [dict(zip(self.grid, values, strict=True)) for values in combinations]
