"""A table whose blank labels are to be filled, with any other that there is to learn from."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.datasets import sanity_checks
from lsgc_cli.datasets.dataset import Dataset, warn
from lsgc_cli.datasets.layout import TableFormat
from lsgc_cli.datasets.table import Table, naming


@dataclass(frozen=True)
class PartlyLabelled:
    """The rows of `table` come first in all arrays, and those to learn from follow."""

    table: Table
    labels: Array
    """The given labels as text, and empty for a blank or a guess."""
    features: pd.DataFrame
    """The columns to encode. The index names each row: "12", "12 of old.csv" or "cats/a.png"."""
    counters: list[str]
    """The columns that were left out because they only number the rows."""
    _teacher: Table

    @classmethod
    def read(
        cls,
        path: Path,
        layout: TableFormat,
        *,
        learn_from: Path | None = None,
        label_optional: bool = False,
    ) -> Self:
        """Read the tables, and log a warning of whatever is doubtful in them."""
        teacher = Table(learn_from or path, layout, label_optional=label_optional)
        counters = teacher.drop_counters()
        table, tables, frames = teacher, [teacher], []
        if learn_from:
            table = Table(path, layout, label_optional=True, like=teacher)
            tables.insert(0, table)
        for each in tables:
            names = pd.Index(each.cells["path"]) if each.path.is_dir() else each.cells.index
            names = names if each is table else names.astype(str) + f" of {each.path.name}"
            frames.append(each.features.set_axis(names))
            warn(each.path, each.doubts())
        labels = np.concatenate([each.labels for each in tables])
        warn(path, sanity_checks.doubtful_labels(labels))
        return cls(table, labels, pd.concat(frames), counters, teacher)

    def encode(self) -> Dataset:
        """Features for all rows. This is the slow part, with pictures or a pretrained model."""
        encoder = self._teacher.encoder()
        with naming(self.table.path):
            X = encoder.fit_transform(self.features)
        return replace(Dataset.from_labels(X, self.labels), encoder=encoder)

    def summary(self, data: Dataset) -> str:
        """How each column was taken by `encode`, and what was left out."""
        return column_summary(data, self.counters)


def column_summary(data: Dataset, counters: list[str]) -> str:
    lines = [data.encoder.summary()] if data.encoder else []
    for name in counters:
        lines.append(f"left out: {name}, which counts the rows; --number keeps it")
    return "\n".join(lines)
