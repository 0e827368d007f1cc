"""Bringing into an output the rows, cells and columns that its input has gained or lost.

When the page starts, it records its input in the journal as a `data` event. At the next start,
comparing the input with that event shows what has changed in the input. Only those changes are
applied, so whatever a person has done to the output meanwhile stays.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.tables import writers
from lsgc_cli.tables.draft import RowChanges
from lsgc_cli.tables.keys import made_unique
from lsgc_cli.tables.matching import (
    are_same_work,
    comparable_cells,
    match_rows,
    rows_to_add,
    shared_columns,
)
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.locks_and_backups import back_up


def data_event(source: Table, digest: str, output_keys: Array) -> dict[str, Any]:
    """Return the fields of the journal's `data` event for the input `source`.

    `output_keys` has the key that each of the input's rows has in the output. In the event, `rows`
    lists the input's own keys, `renamed` maps them to the output's where those differ, and `labels`
    has the input's labels by the output's keys.
    """
    keys = source.keys
    is_labelled = source.labels != ""
    is_renamed = keys != output_keys
    return {
        "column": source.label,
        "digest": digest,
        "columns": source.content_columns,
        "rows": " ".join(keys),
        "renamed": dict(zip(keys[is_renamed], output_keys[is_renamed], strict=True)),
        "labels": dict(zip(output_keys[is_labelled], source.labels[is_labelled], strict=True)),
    }


def keys_lost_to_older_copy(output: Table) -> set[str]:
    """Return the keys of rows that the input gained at one time, if the output now lacks them all.

    Nobody is likely to have deleted just those rows. Rather, an older copy was saved over the
    output.
    """
    event = output.journalled.journal.data or {}
    lost: set[str] = set()
    for batch in event.get("gained", []):
        keys = batch.split()
        if not pd.Index(output.keys).isin(keys).any():
            lost.update(keys)
    return lost


class InputChanges:
    """What the input has gained or lost since the page last started on this output.

    The journal may have no record of that start. Rows that only the input has then count as gained,
    unless the input `is_unchanged` since the output was made from it. And only a folder's missing
    files then count as lost.

    Attributes
    ----------
    is_of_same_work : bool
        Whether the output is a round of this input at all.
    keys : array of shape (rows of the input,)
        The key that each of the input's rows has in the output, or will have once it is added.
    """

    def __init__(self, output: Table, source: Table, is_unchanged: bool) -> None:
        self._output = output
        self._source = source
        self._is_unchanged = is_unchanged
        self._event = output.journalled.journal.data or {}
        self._earlier_columns = self._event.get("columns", source.content_columns)
        self._has_earlier_columns = source.is_folder or {*self._earlier_columns} <= {*source.cells}
        earlier_keys = self._event.get("rows", "").split()
        current_keys = self._comparable_keys()
        expected_keys = np.array(self._to_output_keys(current_keys), object)

        self._rows = match_rows(output, source, expected_keys)
        """For each of the input's rows, its position in the output, or -1."""
        self.is_of_same_work = is_unchanged or are_same_work(output, self._rows)
        is_absent = self._rows < 0
        self._is_lost = pd.Index(expected_keys).isin(keys_lost_to_older_copy(output)) & is_absent
        """A mask of the input's rows that were added once, and that an older copy has dropped."""
        self._is_new = self._is_lost.copy()
        """A mask of those rows, and of the input's rows that are new or have a changed cell."""
        if self._event or not is_unchanged:
            self._is_new |= ~pd.Index(current_keys).isin(earlier_keys)
        self._added = np.flatnonzero(self._is_new & is_absent)
        """The positions in the input of the rows to add."""

        if source.is_folder and not self._event:
            was_in_source = np.ones(len(output.keys), bool)
        else:
            was_in_source = pd.Index(output.keys).isin(self._to_output_keys(earlier_keys))
        self._removed = np.setdiff1d(np.flatnonzero(was_in_source), self._rows)
        """The positions in the output of the rows to remove."""

        self.keys = np.where(is_absent, expected_keys, output.keys[self._rows])
        self.keys[self._added] = made_unique(expected_keys[self._added], taken=output.keys)

    def apply(self) -> list[str]:
        """Rewrite the output's file with the changes, and return messages that say what they were.

        If nothing has changed, the file is left alone and there are no messages.
        """
        output = self._output
        source = self._source
        written = writers.cells_for(source, output.path)
        cells = written.rename(columns=shared_columns(output, source))
        new_columns = self._new_columns(cells)
        corrected = self._corrected_cells(cells)
        n_corrected = sum(np.sum(pd.notna(column)) for column in corrected.values())
        counts = {
            "row(s) were added": len(self._added) - self._is_lost.sum(),
            "row(s) that an older copy lacked were put back": self._is_lost.sum(),
            "row(s) were removed": len(self._removed),
            "cell(s) were changed": n_corrected,
            "column(s) were added": len(new_columns),
        }
        if not any(counts.values()):
            return []
        messages = []
        if len(self._removed) or n_corrected:
            messages.append(self._back_up(corrected.values()))
        added = rows_to_add(output, source, written, self._added)
        added[output.key_column] = self.keys[self._added]
        columns = {output.label: [None] * len(output.cells)} | corrected | new_columns
        columns[output.key_column] = output.keys
        rows = RowChanges(output.cells.index[self._removed].tolist(), added)
        loss = writers.write_table(output, output.path, columns, rows=rows, tags=output.tags)
        summary = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        messages.append(
            f"warning: {output.path} follows what has changed in {source.path}: {summary}"
        )
        if loss:
            messages.append(f"warning: {output.path}: {loss}")
        return messages

    def gained_batches(self) -> list[str]:
        """Return the field `gained` of the next `data` event.

        For each time that the input gained rows, it has the keys of those that the input still
        has, joined by spaces.
        """
        present = set(self.keys)
        gained_now = self._added[~self._is_lost[self._added]]
        batches = [batch.split() for batch in self._event.get("gained", [])]
        batches.append(self.keys[gained_now])
        remaining = []
        for batch in batches:
            keys = [key for key in batch if key in present]
            if keys:
                remaining.append(" ".join(keys))
        return remaining

    def earlier_labels(self) -> Array:
        """Return the label that each of the input's rows had when this column was last worked on.

        That is an empty string if the row had none, and None if it is not known.
        """
        event = self._output.journalled.journal.data_for(self._output.label)
        if not event:
            if self._is_unchanged and not self._event:
                return self._source.labels
            return np.full(len(self.keys), None)
        labels = np.array([event["labels"].get(key, "") for key in self.keys], object)
        if self._source.tags:
            # The labels may have been recorded before tags were chosen on the page.
            labels = self._source.tags.standardised(labels)
        labels[self._is_lost | (self._is_new & (labels == ""))] = None
        return labels

    def _comparable_keys(self) -> Array:
        """Return the input's keys, made from the same columns as at the last start if it has them.

        Keys are made from content, so a new column would otherwise make every row look changed.
        """
        if self._has_earlier_columns and self._earlier_columns != self._source.content_columns:
            return self._source.keys_from(self._earlier_columns)
        return self._source.keys

    def _to_output_keys(self, input_keys: Iterable[str]) -> list[str]:
        renamed = self._event.get("renamed", {})
        return [renamed.get(key, key) for key in input_keys]

    def _back_up(self, corrected: Iterable[Array]) -> str:
        """Copy the output to a backup, and return a message on the rows that are about to change.

        Even unlabelled rows are worth a backup, since a person may have typed anything into them.
        """
        output = self._output
        is_affected = np.isin(np.arange(len(output.cells)), self._removed)
        for column in corrected:
            is_affected |= pd.notna(column)
        kept = f"are kept as they were in {back_up(output.path)}"
        labels_by_column = [output.labels, *map(output.given_in, output.label_columns)]
        has_label = (np.array(labels_by_column) != "").any(axis=0)
        labelled = np.flatnonzero(is_affected & has_label)
        if not len(labelled):
            return f"the rows that were removed or changed {kept}"
        row = output.cells.iloc[labelled[0]]
        example = row["path"] if self._source.is_folder and "path" in row else f"row {row.name}"
        return (
            f"warning: {len(labelled)} labelled row(s), such as {example}, were removed or "
            f"changed, and {kept}"
        )

    def _new_columns(self, cells: pd.DataFrame) -> dict[str, Array]:
        """Return the columns that the input has gained. `cells` holds all of the input's."""
        names = set(self._source.content_columns) - {*self._earlier_columns, *self._output.cells}
        is_matched = self._rows >= 0
        return {name: self._align(cells[name], is_matched) for name in cells if name in names}

    def _corrected_cells(self, cells: pd.DataFrame) -> dict[str, Array]:
        """Return the cells that have changed in the input, in rows that the output still has."""
        is_corrected = self._is_new & (self._rows >= 0)
        if not (self._event and self._has_earlier_columns and is_corrected.any()):
            return {}
        output_hashes, input_hashes = comparable_cells(self._output, self._source)
        columns = {}
        for name, hashes in output_hashes.items():
            differs = is_corrected & (hashes[self._rows] != input_hashes[name])
            if differs.any() and name in cells:
                columns[name] = self._align(cells[name], differs)
        return columns

    def _align(self, column: pd.Series, is_wanted: Array) -> Array:
        """Return the wanted cells of an input's column, placed at their rows of the output.

        The other entries are None, which tells `write_table` to leave those cells alone.
        """
        aligned = np.full(len(self._output.cells), None, object)
        cells = column[is_wanted].astype(object).where(pd.notna, "")
        aligned[self._rows[is_wanted]] = cells.tolist()
        return aligned
