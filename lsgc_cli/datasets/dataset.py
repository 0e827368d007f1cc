"""Rows with their labels, and the config section that says where they come from."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from lsgc_cli.arrays import Array
from lsgc_cli.datasets import catalogue, readers
from lsgc_cli.datasets.delimited import TableFormat
from lsgc_cli.errors import InputError
from lsgc_cli.schema import Positive


@dataclass(frozen=True)
class Dataset:
    """Rows X and targets y.

    With `classes`, y indexes them and is -1 where a row has no label. Without, y is real, and
    NaN where it is missing.
    """

    X: Array
    y: Array
    classes: list[str] | None
    n_test: int = 0
    """How many rows at the end are a test set, which nothing may be fitted to."""
    groups: Array | None = None
    """Each row's group, as an index from 0. No split may divide a group."""

    @classmethod
    def from_labels(cls, X: Array, labels: Array) -> Self:
        """`labels` are numbers or text; NaN or empty text marks a row without one."""
        known = labels != "" if labels.dtype.kind in "UO" else ~np.isnan(labels)
        names, codes = np.unique(labels[known], return_inverse=True)
        classes = [f"{name:.15g}" if isinstance(name, float) else str(name) for name in names]
        y = np.full(len(X), -1)
        y[known] = codes
        return cls(X, y, classes)

    def holding_out(self, held: Array) -> Self:
        """The data with the rows of this mask moved to the end, as its test set."""
        order = np.argsort(held, kind="stable")
        groups = None if self.groups is None else self.groups[order]
        return replace(
            self, X=self.X[order], y=self.y[order], n_test=int(held.sum()), groups=groups
        )

    @property
    def labelled(self) -> Array:
        return ~np.isnan(self.y) if self.classes is None else self.y >= 0

    @cached_property
    def checksum(self) -> str:
        digest = hashlib.sha256(f"{self.X.shape} {self.X.dtype.name}".encode())
        digest.update(np.ascontiguousarray(self.X).data)
        digest.update(self.y.astype(np.float64).data)
        return digest.hexdigest()


class DatasetSpec(TableFormat):
    """A name from the catalogue, or the path of a user's file."""

    name: str | None = None
    path: Path | None = None
    turns: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.name is None) == (self.path is None):
            raise InputError("give a dataset's name, or {path: FILE, label: COLUMN}")
        if self.name is not None:
            if Path(self.name).suffix:
                raise InputError(f"write a file as {{path: {self.name}, label: COLUMN}}")
            catalogue.source(self.name)
            if stray := self.model_fields_set - {"name", "turns"}:
                raise InputError(f"{min(stray)} applies only to a dataset with a path")
        if self.turns is not None and self.name != "spiral":
            raise InputError("turns applies only to the spiral")
        return self

    def load(self, data_dir: Path, real_target: bool = False) -> Dataset:
        if self.path is not None:
            X, y = readers.read(self.path, self, real_target)
        else:
            name, options = str(self.name), {} if self.turns is None else {"turns": self.turns}
            X, y = catalogue.source(name).read(*catalogue.fetch(name, data_dir), **options)
        X = np.ascontiguousarray(X)
        if not real_target:
            return Dataset.from_labels(X, y)
        if y.dtype.kind not in "biuf":
            raise InputError(f"{self.path or self.name}: regression needs a numeric target")
        return Dataset(X, y.astype(np.float64), None)
