"""What the plan, the runner and the tables need from a task."""

import json
import zlib
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from lsgc_cli.arrays import Array
from lsgc_cli.coding.base import MAX_ATOMS, SAMPLE
from lsgc_cli.coding.rsc import MAX_ENTRIES
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.numerics.units import mixed_units
from lsgc_cli.schema import Count, Grid, OneOrMore, Section
from lsgc_cli.tasks.coders import Cache
from lsgc_cli.tasks.methods import Family, Method, Point, Size
from lsgc_cli.tasks.preprocess import Step

Select = Literal["cv", "test"]
Folds = Annotated[int, Field(strict=True, ge=2, le=100)]
Row = dict[str, Any]
"""A row of runs.csv, less the columns that its unit supplies."""
Solver = Callable[[Method, list[int]], list[list[Row]]]
"""Runs one method on one dictionary, and returns the rows of each seed."""


class Slot(NamedTuple):
    """A dictionary size of a method, with the grid points that can exist there."""

    atoms: int | float | None
    points: list[Point]


def random_for(purpose: str, *numbers: int) -> np.random.Generator:
    """The generator for one random choice, so that no choice disturbs another."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), *numbers])


def seed_for(purpose: str, *numbers: int) -> int:
    return int(random_for(purpose, *numbers).integers(2**31 - 1))


def row(
    setting: int | str, metric: str, value: float, point: Point, cv: tuple[float, ...] = ()
) -> Row:
    rest = {key: item for key, item in point.items() if key != "steps" and item is not None}
    numbers = zip(("value", "cv_score", "cv_loss"), (value, *cv), strict=False)
    return {
        "setting": str(setting),
        "metric": metric,
        **{name: float(f"{number:.8g}") for name, number in numbers},
        "steps": point.get("steps"),
        "params": json.dumps(rest, sort_keys=True),
    }


class Task(Section):
    """A protocol. Its fields are the config's keys; its class variables describe its table."""

    FAMILIES: ClassVar[Mapping[str, Family]]
    SETTING: ClassVar[str]
    """What a table's rows count."""
    REAL_TARGET: ClassVar[bool] = False
    CONDITIONS: ClassVar[tuple[str, ...]] = ()
    """Columns beside `setting` that tell a table's rows apart."""

    preprocess: OneOrMore[Step] = Field(default_factory=lambda: ["range"], max_length=20)
    seeds: Count = 20
    methods: dict[str, Any] = Field(min_length=1, max_length=500)

    @field_validator("methods")
    @classmethod
    def _resolve_methods(cls, methods: dict[str, Any]) -> dict[str, Any]:
        resolved = {}
        for name, given in methods.items():
            try:
                if not name.strip() or not name.isprintable() or len(name) > 100:
                    raise InputError("a name needs from 1 to 100 printable characters")
                if not isinstance(given, dict) or not isinstance(given.get("coder"), str):
                    raise InputError(
                        f"write {{coder: NAME}}, with one of {', '.join(cls.FAMILIES)}"
                    )
                coder = given["coder"]
                if coder not in cls.FAMILIES:
                    raise unknown("coder", coder, cls.FAMILIES)
                rest = {key: value for key, value in given.items() if key != "coder"}
                resolved[name] = {"coder": coder, **cls.FAMILIES[coder].resolve(rest)}
            except InputError as error:
                raise InputError(f"{name!r}: {error}") from None
        return resolved

    def method(self, name: str) -> Method:
        grid = dict(self.methods[name])
        coder = grid.pop("coder")
        return Method(coder, self.FAMILIES[coder], grid)

    def check(self, data: Dataset) -> None:
        """Refuse data that cannot serve this protocol."""
        raise NotImplementedError

    def advice(self, data: Dataset) -> list[str]:
        """What to tell the user once, before the work."""
        if "standardize" in self.preprocess or not mixed_units(data.X):
            return []
        return ["the columns' ranges differ widely; if their units do, use preprocess: standardize"]

    def slots(self, method: Method, data: Dataset) -> list[Slot]:
        """A slot for each dictionary size; it has no points if the size cannot exist."""
        return [Slot(None, method.points())]

    def draw(self, method: Method, seed: int) -> int | None:
        """The dictionary that a seed uses. Units of one draw and size run together."""
        return seed

    def protocol(self, method: Method) -> dict[str, Any]:
        """The settings that decide a unit's numbers, beside its points, seed, draw and size."""
        return self.model_dump(exclude={"seeds", "methods", "dictionary"})

    def cost(self, method: Method, slot: Slot, data: Dataset) -> float:
        """A unit's rough running time, in seconds."""
        raise NotImplementedError

    def solver(self, data: Dataset, draw: int | None, atoms: Any, cache: Cache) -> Solver:
        """Prepare what the units of one draw and size share."""
        raise NotImplementedError

    def choose(self, runs: pd.DataFrame, select: Select | None = None) -> pd.DataFrame:
        """The runs that make up the table: one for each cell and seed."""
        raise NotImplementedError

    def table_rows(self) -> list[tuple[str, ...]]:
        """Each row's conditions, setting and metric, in order."""
        raise NotImplementedError

    def notes(self, select: Select | None = None) -> list[str]:
        """What a reader must know about how the table's figures were chosen."""
        raise NotImplementedError


class DictionarySizes(Section):
    sizes: Grid[Size] = Field(default_factory=lambda: [128, 256, 512, 1024])
    sample: Count = SAMPLE


class CodingTask(Task):
    """A task whose methods code rows on dictionaries."""

    dictionary: DictionarySizes = Field(default_factory=DictionarySizes)

    def row_counts(self, data: Dataset) -> tuple[int, int]:
        """The fewest and the most rows that a dictionary is fitted to."""
        raise NotImplementedError

    def count_atoms(self, size: float, n_rows: int) -> int:
        return int(size) if size >= 1 else max(2, round(size * min(n_rows, self.dictionary.sample)))

    def slots(self, method: Method, data: Dataset) -> list[Slot]:
        if not method.family.has_dictionary:
            return super().slots(method, data)
        fewest, most = self.row_counts(data)
        slots = []
        for size in method.grid.get("atoms", self.dictionary.sizes):
            atoms, largest = self.count_atoms(size, fewest), self.count_atoms(size, most)
            if largest > MAX_ATOMS:
                raise InputError(f"a share of {size} is over the limit of {MAX_ATOMS} atoms")
            if method.coder == "rsc" and largest * most > MAX_ENTRIES:
                raise InputError(f"RSC is limited to {MAX_ENTRIES:,} rows × atoms")
            exists = atoms <= min(fewest, self.dictionary.sample)
            slots.append(Slot(size, method.points(atoms) if exists else []))
        return slots

    def protocol(self, method: Method) -> dict[str, Any]:
        sample = {"sample": self.dictionary.sample} if method.family.has_dictionary else {}
        return super().protocol(method) | sample


def class_counts(data: Dataset) -> dict[str, int]:
    """The number of labelled rows of each class, of which there must be two or more."""
    classes = data.classes or []
    if len(classes) < 2:
        raise InputError(f"the data has {len(classes)} labelled classes; it needs two or more")
    counts = np.bincount(data.y[data.labelled], minlength=len(classes))
    return dict(zip(classes, counts.tolist(), strict=True))


def require_rows(counts: dict[str, int], needed: int, key: str, tested_apart: bool = False) -> None:
    """Refuse to draw more rows than a class has, or so many that none is left to test."""
    name = min(counts, key=counts.__getitem__)
    if counts[name] < needed:
        has = f"{counts[name]} outside the holdout" if tested_apart else counts[name]
        raise InputError(f"{key}: asks for {needed} rows, but class {name!r} has {has}")
    if max(counts.values()) == needed and not tested_apart:
        raise InputError(f"{key}: {needed} rows of each class leave none to test")


def draw_per_class(y: Array, per_class: int, seed: int) -> Array:
    """Rows that take each class in turn, so that every prefix is a smaller balanced draw."""
    order = random_for("labels", seed).permutation(len(y))
    members = [order[y[order] == label][:per_class] for label in range(y.max() + 1)]
    return np.column_stack(members).ravel()
