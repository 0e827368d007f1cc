"""A table that is being labelled by hand, and the columns in which that work is tracked."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.partly_labelled import PartlyLabelled
from lsgc_cli.datasets.table import Table
from lsgc_cli.datasets.writers import write_table
from lsgc_cli.encoding.cells import as_text
from lsgc_cli.errors import InputError

NEXT = "label_next"
SKIPPED = "label_skipped"


class Worksheet:
    """All arrays cover the table's own rows, and then any that there are to learn from.

    Attributes
    ----------
    own_rows : mask
    skipped : mask
        The rows without a label that are marked in `label_skipped`, or that were numbered in
        `label_next` and left blank while others were answered.
    """

    def __init__(self, rows: PartlyLabelled) -> None:
        self.rows, self.table = rows, rows.table
        if self.table.label in (NEXT, SKIPPED):
            raise InputError(f"{self.table.label} is lsgc's own column; name another with --label")
        self.own_rows = np.arange(len(rows.labels)) < len(self.table.cells)
        given, numbered = rows.labels != "", self._filled(NEXT)
        if (numbered & given).any():
            self.skipped = (self._filled(SKIPPED) | numbered) & ~given
        else:
            self.skipped = self._filled(SKIPPED) & ~given
        self._refuse_labels_among_numbers()

    def _text(self, name: str) -> pd.Series:
        return as_text(self.table.cells.get(name, pd.Series("", self.table.cells.index)))

    def _filled(self, name: str) -> Array:
        filled = np.zeros(len(self.own_rows), bool)
        filled[self.own_rows] = self._text(name) != ""
        return filled

    def _refuse_labels_among_numbers(self) -> None:
        """The column is about to be written afresh, which would lose what was typed there."""
        text = self._text(NEXT)
        for row, cell in text[~text.str.fullmatch(r"(\d+([.,]0*)?)?")].items():
            raise InputError(
                f"{self.table.path}: row {row} has {cell!r} in {NEXT}, which only numbers the "
                f"rows; labels go in the column {self.table.label!r}"
            )

    def refuse_losing_labels(self, output: Path) -> None:
        """Refuse to replace an earlier output in which labels have been given since."""
        if not output.is_file():
            return
        try:
            earlier = Table(output, self.table.layout, like=self.table)
        except InputError:
            return  # It is not a copy of this table.
        gained = np.sum(earlier.labels != "") - np.sum(self.table.labels != "")
        if gained > 0:
            raise InputError(
                f"{output} has {gained} label(s) more than {self.table.path}, which would be lost. "
                "To go on from there, give it as DATA and name a new output."
            )

    def write(
        self,
        path: Path,
        *,
        numbered: Array | None = None,
        answers: Sequence[tuple[int, str | None]] = (),
    ) -> None:
        """Write the table with rows numbered to be labelled, or with answers. None is a skip."""
        table, skipped = self.table, self.skipped[self.own_rows]
        labels, confidence, numbers = np.full((3, len(table.cells)), None)
        numbers[self._filled(NEXT)[self.own_rows]] = ""
        for number, row in enumerate([] if numbered is None else numbered, 1):
            numbers[row] = number
            if table.guessed[row]:
                # Otherwise, what is typed here would still pass for a guess.
                labels[row] = confidence[row] = ""
        for row, answer in answers:
            if answer is None:
                skipped[row] = True
            else:
                labels[row], confidence[row] = answer, 1.0
        columns: dict[str, Any] = {table.label: labels}
        columns |= dict.fromkeys(table.confidence_columns, confidence)
        # Under --no-header, a column of ours is what shows that the output has a header.
        if numbered is not None or NEXT in table.cells or not table.layout.header:
            columns[NEXT] = numbers
        if skipped.any():
            unmarked = skipped & ~self._filled(SKIPPED)[self.own_rows]
            columns[SKIPPED] = np.where(unmarked, "yes", np.array(None))
        write_table(table, path, columns)
