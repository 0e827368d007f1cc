"""A pivot table of several experiments, with any key down the side and one or two across.

A *key* here is anything that tells cells apart: "metric", "dataset", a varied key, a condition such
as "noise", "method", "setting" or "experiment".
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.errors import InputError
from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report import grid_ends, joint_notes, paper
from lsgc_cli.report.cells import Cell, ResultTable, capitalised, counted, listed
from lsgc_cli.report.key_names import require_key, short_names
from lsgc_cli.report.results import Results
from lsgc_cli.report.table import Detail, Summary, cell_of, notes_of

_ABSENT = "-"
"""The value of a key that an experiment lacks."""
_NEVER_AVERAGED = ("method", "metric")
"""The keys over which a mean would make no sense."""


class _Mean:
    """Stands for the mean over a key's values. It is no string, so no user's name can equal it."""

    def __str__(self) -> str:
        return "mean"


_MEAN = _Mean()
_Position = tuple[Any, ...]
"""The values of some keys, which locate a row, a column or a cell."""


@dataclass(frozen=True)
class Crossing:
    """The cells of several experiments, and the keys by which they are laid out.

    Each cell is one of the experiments' own. Only `table` adds means of cells, if it is asked to.

    Attributes
    ----------
    experiments : list of Results
    cells : DataFrame
        The lines of the experiments' summaries, with a column for every key and three more.
        `source` is the index of the cell's experiment. `is_published` marks others' figures.
        `of_seeds` is the number of seeds that an unfinished cell should have, and otherwise 0.
    keys : list of str
        Every key that could tell cells apart.
    down : list of str
        The keys down the side. The last is the one that was asked for, and any others are needed
        to give each cell a place of its own.
    across : list of str
        The key along the top, or two keys of which the first groups the second.
    """

    experiments: list[Results]
    cells: pd.DataFrame
    keys: list[str]
    down: list[str]
    across: list[str]

    @classmethod
    def of(
        cls, experiments: list[Results], rows: str | None, across: Sequence[str], with_paper: bool
    ) -> "Crossing":
        """Lay out the cells by the keys that the user named for `--rows` and `--across`."""
        varied = [key for results in experiments for key in results.varied]
        conditions = [key for results in experiments for key in results.layout.conditions]
        keys = ["metric", "dataset", *varied, *conditions, "method", "setting", "experiment"]
        keys = list(dict.fromkeys(keys))
        rows, across = _resolve_axes(rows, across, keys)

        parts = [_cells_of(results, n, with_paper) for n, results in enumerate(experiments)]
        cells = pd.concat(parts, ignore_index=True)
        if cells.empty:
            raise InputError("no row has that metric and setting")
        # In a column of objects, 0 beside 0.2 stays as it was written, and does not become 0.0.
        for key in set(varied) - {"dataset", *conditions}:
            values = [experiments[n].varied.get(key, _ABSENT) for n in cells["source"]]
            cells[key] = pd.Series(values, dtype=object)
        cells[keys] = cells.reindex(columns=keys).astype(object).fillna(_ABSENT)

        # Add each key that still tells cells apart, so that nothing has to be averaged.
        further: list[str] = []
        for key in keys:
            if cells.groupby([rows, *across, *further], sort=False)[key].nunique().max() > 1:
                further.append(key)
        if cells.duplicated([rows, *across, *further]).any():
            raise InputError("two experiments have one name; name fewer folders")
        return cls(experiments, cells, keys, [*further, rows], across)

    def values(self, key: str) -> list[Any]:
        """Return a key's values in the configs' order, but published methods last.

        Settings that are all whole numbers are sorted by size.
        """
        ours_first = self.cells.sort_values("is_published", kind="stable")
        values = list(dict.fromkeys(ours_first[key]))
        are_counts = key == "setting" and all(value.isdecimal() for value in values)
        return sorted(values, key=int) if are_counts else values

    def means(self) -> pd.DataFrame:
        """Return the table as plain numbers. An unfinished or absent cell is NaN."""
        finished_means = self.cells["mean"].mask(self.cells["of_seeds"] > 0)
        cells = self.cells.assign(mean=finished_means).to_dict("records")
        means = {position: cell["mean"] for position, cell in self._by_position(cells).items()}
        rows = self._positions(self.down, cells)
        columns = self._positions(self.across, cells)
        data = [[means.get(row + column) for column in columns] for row in rows]
        return pd.DataFrame(data, _index(rows, self.down), _index(columns, self.across), float)

    def table(self, detail: Detail, with_mean: bool = False) -> ResultTable:
        """Return the table for printing. `with_mean` adds a column or a row of means."""
        cells = self.cells.to_dict("records")
        if with_mean:
            cells = [*cells, *self._mean_cells(cells)]
        columns = self._positions(self.across, cells)
        header, groups = self._header(columns)
        title = self._title()
        table = ResultTable(title, header, n_labels=len(self.down), caption=title, groups=groups)

        by_position = self._by_position(cells)
        rivals = self._rivals(cells)
        for row in self._positions(self.down, cells):
            line = [Cell(self._text(key, value)) for key, value in zip(self.down, row, strict=True)]
            for column in columns:
                cell = by_position.get(row + column)
                line.append(self._format_cell(cell, rivals, detail) if cell else Cell())
            section = table.footer if _MEAN in row else table.rows
            section.append(line)

        has_marks = any(cell.is_marked for line in table.rows for cell in line)
        table.marked = "the best method" if has_marks else ""
        table.notes = self._note_on_hidden_setting()
        if with_mean:
            table.notes.append(self._note_on_mean())
        table.notes += joint_notes.merge(self.experiments, lambda r: notes_of(r, detail))
        table.advice = [
            f"{r.title}: {text}" for r in self.experiments for text in grid_ends.advice(r)
        ]
        return table

    # Where the cells go.

    @property
    def _axes(self) -> list[str]:
        """The keys down the side and along the top, which together locate a cell."""
        return [*self.down, *self.across]

    def _positions(self, keys: list[str], cells: list[Summary]) -> list[_Position]:
        """Return the combinations of these keys' values that some cell has, in order."""
        orders = [[*self.values(key), _MEAN] for key in keys]

        def ranks(position: _Position) -> list[int]:
            return [order.index(value) for order, value in zip(orders, position, strict=True)]

        return sorted(dict.fromkeys(_position(cell, keys) for cell in cells), key=ranks)

    def _by_position(self, cells: list[Summary]) -> dict[_Position, Summary]:
        return {_position(cell, self._axes): cell for cell in cells}

    # The means of cells.

    def _averaged_keys(self) -> list[str]:
        """Return the keys along the top or, if those are methods and metrics, that of the rows."""
        for keys in (self.across, self.down[-1:]):
            if averaged := [key for key in keys if key not in _NEVER_AVERAGED]:
                return averaged
        raise InputError("--mean needs a key other than method and metric in --rows or --across")

    def _mean_cells(self, cells: list[Summary]) -> Iterator[Summary]:
        """Yield a cell for each mean over the averaged keys.

        If one of its cells is absent or unfinished, a mean would not be comparable, and is None.
        """
        averaged = self._averaged_keys()
        others = [key for key in self._axes if key not in averaged]
        if "setting" in averaged:
            cells = [cell for cell in cells if cell["setting"] != AVERAGE]
        groups: dict[_Position, list[Summary]] = {}
        for cell in cells:
            groups.setdefault(_position(cell, others), []).append(cell)
        n_expected = len({_position(cell, averaged) for cell in cells})
        for group in groups.values():
            means = [cell["mean"] for cell in group if not cell["of_seeds"]]
            mean = sum(means) / n_expected if len(means) == n_expected else None
            figures = {"mean": mean, "std": None, "steps": None, "of_seeds": 0}
            yield group[0] | dict.fromkeys(averaged, _MEAN) | figures

    # Marking the best method.

    def _position_but_method(self, cell: Summary) -> _Position:
        """Return the position that a cell shares with those of the methods it competes with."""
        return _position(cell, [key for key in self._axes if key != "method"])

    def _rivals(self, cells: list[Summary]) -> dict[_Position, list[float]]:
        """Return the means that compete to be best, by `_position_but_method`."""
        rivals: dict[_Position, list[float]] = {}
        for cell in filter(_can_be_best, cells):
            rivals.setdefault(self._position_but_method(cell), []).append(cell["mean"])
        return rivals

    def _format_cell(
        self, cell: Summary, rivals: dict[_Position, list[float]], detail: Detail
    ) -> Cell:
        if pd.isna(cell["mean"]):
            return Cell("missing")
        measure = self.experiments[cell["source"]].layout.metrics[cell["metric"]]
        means = rivals.get(self._position_but_method(cell), [])
        competes = len(means) > 1 and _can_be_best(cell)
        return cell_of(cell, measure, detail, means if competes else (), cell["of_seeds"])

    # The wording.

    def _key_names(self) -> dict[str, str]:
        """Return what the table calls each key. "setting" becomes, say, "labels per class"."""
        settings = dict.fromkeys(results.layout.setting for results in self.experiments)
        return short_names(self.keys) | {"setting": " or ".join(settings)}

    def _text(self, key: str, value: Any) -> str:
        """Return a key's value as the table prints it: a metric by its label."""
        if key != "metric":
            return str(value)
        return next(r.measures[value].label for r in self.experiments if value in r.measures)

    def _header(self, columns: list[_Position]) -> tuple[list[str], list[str]]:
        """Return the header, and the groups above it if two keys are across."""
        header = [self._key_names()[key] for key in self.down]
        if len(self.across) == 1:
            return header + [self._heading(self.across[0], value) for (value,) in columns], []
        groups = [""] * len(self.down)
        for upper, lower in columns:
            is_overall_mean = upper is _MEAN and lower is _MEAN
            groups.append("" if is_overall_mean else self._heading(self.across[0], upper))
            # The title names the lower key, whose name would not fit above every column.
            header.append(self._text(self.across[1], lower))
        return header, groups

    def _heading(self, key: str, value: Any) -> str:
        """Return a column's heading. A number or a setting gets its key's name, as in "steps 3"."""
        has_numbers = key == "setting" or not all(isinstance(v, str) for v in self.values(key))
        if value is not _MEAN and has_numbers and key != "dataset":
            return f"{self._key_names()[key]} {value}"
        return self._text(key, value)

    def _title(self) -> str:
        """Return a title that names the metrics, and each key that has one value in all cells."""
        names = self._key_names()
        constant = {}
        for key in self.keys:
            if key not in (*self._axes, "metric", "experiment") and len(self.values(key)) == 1:
                constant[key] = self.values(key)[0]
        subject = capitalised(" and ".join(self._text("metric", m) for m in self.values("metric")))
        if "method" in constant:
            subject += f" of {constant.pop('method')}"
        if "dataset" in constant:
            subject += f" on {constant.pop('dataset')}"
        parts = [subject, *(f"{names[key]} {value}" for key, value in constant.items())]
        if len(self.across) > 1:
            parts.append(f"by {' and '.join(names[key] for key in self.across)}")
        seeds = {counted(r.layout.seeds, r.layout.seed_noun) for r in self.experiments}
        state = "INCOMPLETE " if any(results.unfinished for results in self.experiments) else ""
        return f"{state}{', '.join(parts)}, mean of {' or '.join(sorted(seeds))}"

    def _note_on_mean(self) -> str:
        over = " and ".join(self._key_names()[key] for key in self._averaged_keys())
        return f"The mean is across {over}. Each cell counts alike, and none may be missing."

    def _note_on_hidden_setting(self) -> list[str]:
        """Return a note with each dataset's setting, if the settings differ but have no column.

        That happens where the setting follows from the other keys.
        """
        if "setting" in self._axes or len(self.values("setting")) == 1:
            return []
        datasets = self.cells.groupby("setting", sort=False)["dataset"].unique()
        where = "; ".join(
            f"{setting} for {listed(list(names), most=20)}" for setting, names in datasets.items()
        )
        return [f"The {self._key_names()['setting']}: {where}."]


def with_experiment_columns(frame: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Return a frame of one experiment, after columns for its name, varied keys and dataset."""
    keys = {"experiment": results.name, **results.varied, "dataset": results.dataset_name}
    # A varied key that is also a column, such as `noise`, has its values there already. The
    # exception is `seeds`: a summary's column of that name counts the runs, and is replaced.
    keys = {key: value for key, value in keys.items() if key not in frame or key == "seeds"}
    return pd.DataFrame(keys, frame.index).join(frame.drop(columns=keys, errors="ignore"))


def _resolve_axes(
    rows: str | None, across: Sequence[str], keys: list[str]
) -> tuple[str, list[str]]:
    """Return the keys down the side and along the top, from the user's names or by default."""
    across = [require_key(name.strip(), keys) for text in across for name in text.split(",")]
    rows = require_key(rows, keys) if rows else None
    if not across:
        across = ["setting" if rows == "method" else "method"]
    if not rows:
        rows = next(key for key in ("method", "setting", "dataset") if key not in across)
    if rows in across:
        raise InputError(f"the rows and the columns are both {rows}; name two keys")
    if len(across) > 2 or len(set(across)) < len(across):
        raise InputError("the columns take one key, or two different ones")
    return rows, across


def _cells_of(results: Results, source: int, with_paper: bool) -> pd.DataFrame:
    """Return one experiment's part of `Crossing.cells`, in the order of its own table."""
    keys = [*results.row_keys, "method"]
    every_cell = pd.DataFrame(
        [(*row, name) for row in results.rows for name in results.columns], columns=keys
    )
    ours = every_cell.merge(results.summary.astype(dict.fromkeys(keys, str)), how="left", on=keys)
    # A cell without a mean is kept only if it is still to come.
    ours = ours[ours["mean"].notna() | ours["method"].isin(results.unfinished)]
    of_seeds = np.where(ours["method"].isin(results.unfinished), results.layout.seeds, 0)
    parts = [ours.assign(is_published=False, of_seeds=of_seeds)]
    if with_paper:
        compared = paper.comparison(results)
        from_paper = compared[["setting", "metric"]].assign(
            method=[f"{name} {paper.MARK}" for name in compared["method"]], mean=compared["paper"]
        )
        for published in (from_paper, paper.cited(results)):
            if len(published):
                parts.append(published.assign(is_published=True, of_seeds=0))
    cells = pd.concat(parts, ignore_index=True)
    return with_experiment_columns(cells, results).assign(source=source)


def _can_be_best(cell: Summary) -> bool:
    """Return whether a cell is our own and finished."""
    return not (cell["is_published"] or cell["of_seeds"] or pd.isna(cell["mean"]))


def _position(cell: Summary, keys: Iterable[str]) -> _Position:
    return tuple(cell[key] for key in keys)


def _index(positions: list[_Position], keys: list[str]) -> pd.Index:
    """Return a pandas index with a level for each key."""
    index = pd.MultiIndex.from_tuples(positions, names=keys)
    return index if len(keys) > 1 else index.get_level_values(0)
