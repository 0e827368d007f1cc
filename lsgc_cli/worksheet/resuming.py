"""Going on with an existing output, and bringing in what its input has gained or lost since."""

import glob
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.tables import writers
from lsgc_cli.tables.draft import RowChanges
from lsgc_cli.tables.journal import Journal
from lsgc_cli.tables.keys import numbered
from lsgc_cli.tables.matching import (
    are_same_work,
    comparable_cells,
    match_rows,
    rows_to_add,
    shared_columns,
)
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.input_labels import take_labels
from lsgc_cli.worksheet.keeper import Answer
from lsgc_cli.worksheet.replacing import back_up, source_digest
from lsgc_cli.worksheet.settings import FILE_KEYS, Saved
from lsgc_cli.worksheet.sheet import Worksheet


@dataclass
class Opened:
    """The worksheet for a page, and what its session starts with."""

    sheet: Worksheet
    resumes: bool
    data_event: dict[str, Any] | None = None
    """The input's rows, for the journal, unless it has them already."""
    from_data: list[Answer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def open_work(data: Path, output: Path, flags: dict[str, Any], use_saved: bool) -> Opened:
    """The output's own worksheet if it is a round of the input, and otherwise the input's."""
    sheet, why_afresh = None, ""
    if output.is_file() and data.exists() and not output.samefile(data):
        digest = source_digest(data)
        try:
            sheet = read_output(output, flags, use_saved)
        except InputError as error:
            why_afresh = str(error)
            if digest in (
                Saved.beside(output).history.source,
                _recorded(Journal.read(output).data),
            ):
                raise
    if sheet and _has_followed(sheet.table, digest):
        return Opened(sheet, True, notes=[f"going on with {output}"])
    if sheet:
        keys = flags | {"label": sheet.table.label}
        if tags := sheet.target.tags:
            keys |= {"take_as": "tags", "tag_separator": tags.separator}
        source = Worksheet(data, keys, use_saved=use_saved, label_optional=True, learns=False).table
        update = _Update(sheet.table, source, is_unchanged=digest == sheet.history.source)
        if update.is_of_same_work:
            notes = [f"going on with {output}", *update.write()]
            sheet = read_output(output, flags, use_saved) if update.changes_cells else sheet
            sheet.remember(source=digest)
            answers, more = take_labels(sheet, source, update.keys, update.earlier_labels())
            event = _event(source, digest, update.keys) | {"gained": update.gained()}
            return Opened(sheet, True, event, answers, notes + more)
        if n_labels := sheet.keeper.n_labels:
            why_afresh = f"{output} has {n_labels} label(s), but not the rows of {data}"
    opened = start_work(data, flags, use_saved)
    opened.notes += [f"warning: the work starts afresh, since {why_afresh}"] if why_afresh else []
    return opened


def read_output(output: Path, flags: dict[str, Any], use_saved: bool) -> Worksheet:
    """The flags are the input's, and the output has its own encoding, header and sheet."""
    own_flags = {k: v for k, v in flags.items() if k == "decimal" or k not in FILE_KEYS}
    return Worksheet(output, own_flags, use_saved=use_saved, label_optional=True)


def start_work(data: Path, flags: dict[str, Any], use_saved: bool) -> Opened:
    """The input's own worksheet, whatever the output holds."""
    sheet = Worksheet(data, flags, use_saved=use_saved, label_optional=True)
    return Opened(sheet, False, _event(sheet.table, source_digest(data), sheet.table.keys))


def stranded_answers(output: Path) -> Iterator[str]:
    """A warning of the files in which an earlier release put answers when the output was edited."""
    pattern = f"{glob.escape(output.stem)}.answers-[0-9]*{glob.escape(output.suffix)}"
    if found := sorted(output.parent.glob(pattern)):
        merged = output.with_name(f"{output.stem}-merged{output.suffix}")
        command = shlex.join(["lsgc", "merge", *map(str, [output, *found]), "-o", str(merged)])
        yield (
            f"warning: {', '.join(map(str, found))} may hold answers that {output} lacks; to join "
            f"them, stop and run `{command}`"
        )


def _recorded(event: dict[str, Any] | None) -> str | None:
    return event.get("digest") if event else None


def _has_followed(output: Table, digest: str) -> bool:
    """Whether the output has the rows of the input as it is now, and its labels in this column."""
    journal = output.journalled.journal
    recorded = _recorded(journal.data), _recorded(journal.data_for(output.label))
    return recorded == (digest, digest) and not _lost_again(output)


def _lost_again(output: Table) -> set[str]:
    """The keys of rows that the input gained together, where the output now lacks them all.

    Nobody is likely to have deleted just those. An older copy was saved over the output.
    """
    batches = map(str.split, (output.journalled.journal.data or {}).get("gained", []))
    return {
        key for batch in batches if not pd.Index(output.keys).isin(batch).any() for key in batch
    }


def _event(source: Table, digest: str, output_keys: Array) -> dict[str, Any]:
    """The input's keys, those that differ in the output, and its labels by the output's keys."""
    keys, is_labelled, is_renamed = source.keys, source.labels != "", source.keys != output_keys
    return {
        "column": source.label,
        "digest": digest,
        "columns": source.content_columns,
        "rows": " ".join(keys),
        "renamed": dict(zip(keys[is_renamed], output_keys[is_renamed], strict=True)),
        "labels": dict(zip(output_keys[is_labelled], source.labels[is_labelled], strict=True)),
    }


class _Update:
    """What the input has gained or lost since the page last started on this output.

    Where the journal has no record of that, rows that only the input has count as gained, unless
    the output was made from it as it is now. Only a folder's missing files then count as lost.
    """

    def __init__(self, output: Table, source: Table, is_unchanged: bool) -> None:
        self._output, self._source, self._is_unchanged = output, source, is_unchanged
        self._event = event = output.journalled.journal.data or {}
        renamed, earlier = event.get("renamed", {}), event.get("rows", "").split()
        # Only keys that are made from the same columns as then show which rows have changed.
        columns = event.get("columns", source.content_columns)
        self._has_its_columns = source.is_folder or {*columns} <= {*source.cells}
        needs_other_keys = self._has_its_columns and columns != source.content_columns
        keys = source.keys_from(columns) if needs_other_keys else source.keys
        expected = np.array([renamed.get(key, key) for key in keys], object)
        self._rows = rows = match_rows(output, source, expected)
        self.is_of_same_work = is_unchanged or are_same_work(output, rows)
        self._is_new = ~pd.Index(keys).isin(earlier) & (bool(event) or not is_unchanged)
        self._is_lost = pd.Index(expected).isin(_lost_again(output)) & (rows < 0)
        self._is_new |= self._is_lost
        self._added = np.flatnonzero(self._is_new & (rows < 0))
        was_in_source = pd.Index(output.keys).isin([renamed.get(key, key) for key in earlier])
        was_in_source |= source.is_folder and not event
        self._removed = np.setdiff1d(np.flatnonzero(was_in_source), rows)
        self.keys = np.where(rows >= 0, output.keys[rows], expected)
        """The key that each of the input's rows has in the output."""
        self.keys[self._added] = numbered(expected[self._added], taken=output.keys)
        self.changes_cells = False

    def write(self) -> Iterator[str]:
        """Rewrite the output, if anything has changed, and say what."""
        output, source, path = self._output, self._source, self._output.path
        written = writers.cells_for(source, path)
        cells = written.rename(columns=shared_columns(output, source))
        new_columns, corrected = self._new_columns(cells), self._corrected_cells(cells)
        n_corrected = sum(np.sum(pd.notna(column)) for column in corrected.values())
        counts = {
            "row(s) were added": len(self._added) - self._is_lost.sum(),
            "row(s) that an older copy lacked were put back": self._is_lost.sum(),
            "row(s) were removed": len(self._removed),
            "cell(s) were changed": n_corrected,
            "column(s) were added": len(new_columns),
        }
        if not any(counts.values()):
            return
        if len(self._removed) or n_corrected:
            yield self._back_up(corrected.values())
        added = rows_to_add(output, source, written, self._added)
        added[output.key_column] = self.keys[self._added]
        columns = {output.label: [None] * len(output.cells)} | corrected | new_columns
        columns[output.key_column] = output.keys
        rows = RowChanges(output.cells.index[self._removed].tolist(), added)
        loss = writers.write_table(output, path, columns, rows=rows, tags=output.tags)
        self.changes_cells = True
        changes = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        yield f"warning: {path} follows what has changed in {source.path}: {changes}"
        yield from [f"warning: {path}: {loss}"] if loss else []

    def gained(self) -> list[str]:
        """For each time that the input gained rows, the keys of those that it still has."""
        present, new = set(self.keys), self._added[~self._is_lost[self._added]]
        batches = [*map(str.split, self._event.get("gained", [])), self.keys[new]]
        kept = ([key for key in batch if key in present] for batch in batches)
        return [" ".join(batch) for batch in kept if batch]

    def earlier_labels(self) -> Array:
        """For each of the input's rows, its label when this column was last worked on.

        That is empty text if it had none, and None if it is not known.
        """
        event = self._output.journalled.journal.data_for(self._output.label)
        if not event:
            is_as_copied = self._is_unchanged and not self._event
            return self._source.labels if is_as_copied else np.full(len(self.keys), None)
        labels = np.array([event["labels"].get(key, "") for key in self.keys], object)
        if tags := self._source.tags:  # They may date from before tags were chosen on the page.
            labels = tags.standardised(labels)
        labels[self._is_lost | (self._is_new & (labels == ""))] = None
        return labels

    def _back_up(self, corrected: Iterable[Array]) -> str:
        """A row may hold anything that a person typed into the output, and not only labels."""
        output = self._output
        is_touched = np.isin(np.arange(len(output.cells)), self._removed)
        for column in corrected:
            is_touched |= pd.notna(column)
        kept = f"are kept as they were in {back_up(output.path)}"
        given = [output.labels, *map(output.given_in, output.label_columns)]
        labelled = np.flatnonzero(is_touched & (np.array(given) != "").any(axis=0))
        if not len(labelled):
            return f"the rows that were removed or changed {kept}"
        row = output.cells.iloc[labelled[0]]
        first = row["path"] if self._source.is_folder and "path" in row else f"row {row.name}"
        return (
            f"warning: {len(labelled)} labelled row(s), such as {first}, were removed or changed, "
            f"and {kept}"
        )

    def _new_columns(self, cells: pd.DataFrame) -> dict[str, Array]:
        earlier = self._event.get("columns", self._source.content_columns)
        names = set(self._source.content_columns) - {*earlier, *self._output.cells}
        return {name: self._placed(cells[name], self._rows >= 0) for name in cells if name in names}

    def _corrected_cells(self, cells: pd.DataFrame) -> dict[str, Array]:
        """The cells of rows that the input still has, but in which it has changed one."""
        is_corrected = self._is_new & (self._rows >= 0)
        if not (self._event and self._has_its_columns and is_corrected.any()):
            return {}
        ours, theirs = comparable_cells(self._output, self._source)
        differing = {name: is_corrected & (ours[name][self._rows] != theirs[name]) for name in ours}
        return {
            name: self._placed(cells[name], rows)
            for name, rows in differing.items()
            if rows.any() and name in cells
        }

    def _placed(self, column: pd.Series, chosen: Array) -> Array:
        """Some of the input's cells at their rows of the output, for `write_table`."""
        placed = np.full(len(self._output.cells), None, object)
        placed[self._rows[chosen]] = column[chosen].astype(object).where(pd.notna, "").tolist()
        return placed
