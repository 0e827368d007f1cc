"""One table of several experiments, with any key down the side and one or two across."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lsgc_cli.errors import InputError
from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report import grid_ends, joint_notes, paper
from lsgc_cli.report.cells import Cell, ResultTable, counted, listed
from lsgc_cli.report.results import Results, key_among, short_names
from lsgc_cli.report.table import Detail, cell_of, notes_of

_ABSENT = "-"
"""The value of a key that an experiment lacks."""
_NEVER_AVERAGED = ("method", "metric")


class _Mean:
    """In place of a key's value: the mean over its values. No name of a user's equals it."""

    def __str__(self) -> str:
        return "mean"


_MEAN = _Mean()
_Place = tuple[Any, ...]


def named(frame: pd.DataFrame, results: Results) -> pd.DataFrame:
    """One experiment's rows, after columns that say which experiment that is."""
    keys = {"experiment": results.name, **results.varied, "dataset": results.dataset_name}
    # A varied key that is also a column, such as `noise`, has its values there already.
    keys = {key: value for key, value in keys.items() if key not in frame or key == "seeds"}
    return pd.DataFrame(keys, frame.index).join(frame.drop(columns=keys, errors="ignore"))


@dataclass(frozen=True)
class Crossing:
    """Each cell is one of the experiments' own. Only `table` adds means, if it is asked to.

    Attributes
    ----------
    cells : DataFrame
        The summaries' rows.
    down : list of str
        The keys down the side: the one asked for, after any that tell its rows apart.
    across : list of str
        One key, or two of which the first groups the second.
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
        varied = [key for results in experiments for key in results.varied]
        conditions = [key for results in experiments for key in results.layout.conditions]
        keys = ["metric", "dataset", *varied, *conditions, "method", "setting", "experiment"]
        keys = list(dict.fromkeys(keys))
        across = [key_among(name.strip(), keys) for text in across for name in text.split(",")]
        rows = key_among(rows, keys) if rows else None
        across = across or ["setting" if rows == "method" else "method"]
        rows = rows or next(key for key in ("method", "setting", "dataset") if key not in across)
        if rows in across:
            raise InputError(f"the rows and the columns are both {rows}; name two keys")
        if len(across) > 2 or len(set(across)) < len(across):
            raise InputError("the columns take one key, or two different ones")
        parts = [_cells(each, number, with_paper) for number, each in enumerate(experiments)]
        cells = pd.concat(parts, ignore_index=True)
        if cells.empty:
            raise InputError("no row has that metric and setting")
        # Columns of objects keep 0 beside 0.2 as it was written.
        for key in set(varied) - {"dataset", *conditions}:
            values = [experiments[n].varied.get(key, _ABSENT) for n in cells["source"]]
            cells[key] = pd.Series(values, dtype=object)
        cells[keys] = cells.reindex(columns=keys).astype(object).fillna(_ABSENT)
        used = [rows, *across]
        for key in keys:
            if cells.groupby(used, sort=False)[key].nunique().max() > 1:
                used.append(key)
        if cells.duplicated(used).any():
            raise InputError("two experiments have one name; name fewer folders")
        return cls(experiments, cells, keys, [*used[1 + len(across) :], rows], across)

    def values(self, key: str) -> list[Any]:
        """In the configs' order, with published methods last, and counts by size."""
        ours_first = self.cells.sort_values("is_published", kind="stable")
        values = list(dict.fromkeys(ours_first[key]))
        are_counts = key == "setting" and all(value.isdecimal() for value in values)
        return sorted(values, key=int) if are_counts else values

    def means(self) -> pd.DataFrame:
        """An unfinished cell is NaN."""
        means = self.cells.assign(mean=self.cells["mean"].mask(self.cells["of_seeds"] > 0))
        cells = means.to_dict("records")
        found = {place: cell["mean"] for place, cell in self._by_place(cells).items()}
        rows, columns = self._places(self.down, cells), self._places(self.across, cells)
        data = [[found.get(row + column) for column in columns] for row in rows]
        return pd.DataFrame(data, _index(rows, self.down), _index(columns, self.across), float)

    def table(self, detail: Detail, with_mean: bool = False) -> ResultTable:
        own = self.cells.to_dict("records")
        cells = [*own, *(self._mean_cells(own) if with_mean else ())]
        names, columns = self._names(), self._places(self.across, cells)
        table = ResultTable("", [names[key] for key in self.down], len(self.down))
        table.groups = [""] * len(self.down) if len(self.across) > 1 else []
        for column in columns:
            heading = self._heading(self.across[0], column[0])
            if len(column) == 2:  # The title names the lower key, which would not fit each time.
                table.groups.append("" if column == (_MEAN, _MEAN) else heading)
                heading = str(self._shown(self.across[1], column[1]))
            table.header.append(heading)
        placed, rivals = self._by_place(cells), self._rivals(cells)
        for row in self._places(self.down, cells):
            line = [Cell(str(self._shown(*pair))) for pair in zip(self.down, row, strict=True)]
            for cell in (placed.get(row + column) for column in columns):
                line.append(self._cell(cell, rivals, detail) if cell else Cell())
            (table.footer if _MEAN in row else table.rows).append(line)
        table.marked = "the best method" if any(c.is_marked for r in table.rows for c in r) else ""
        table.title = table.caption = self._title()
        table.notes = self._differences() + (self._mean_note() if with_mean else [])
        table.notes += joint_notes.joined(self.experiments, lambda r: notes_of(r, detail))
        table.advice = [
            f"{r.title}: {text}" for r in self.experiments for text in grid_ends.note(r)
        ]
        return table

    def _heading(self, key: str, value: Any) -> str:
        """A number, or a setting, says little without the name of its key."""
        has_numbers = key == "setting" or not all(isinstance(v, str) for v in self.values(key))
        if value is not _MEAN and has_numbers and key != "dataset":
            return f"{self._names()[key]} {value}"
        return str(self._shown(key, value))

    def _averaged(self) -> list[str]:
        """The keys along the top or, if those are only methods and metrics, that of the rows."""
        for keys in (self.across, self.down[-1:]):
            if averaged := [key for key in keys if key not in _NEVER_AVERAGED]:
                return averaged
        raise InputError("--mean needs a key other than method and metric in --rows or --across")

    def _mean_cells(self, cells: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """A mean that lacks a cell, or has an unfinished one, would not be comparable."""
        averaged = self._averaged()
        others = [key for key in (*self.down, *self.across) if key not in averaged]
        if "setting" in averaged:
            cells = [cell for cell in cells if cell["setting"] != AVERAGE]
        groups: dict[_Place, list[dict[str, Any]]] = {}
        for cell in cells:
            groups.setdefault(_values(cell, others), []).append(cell)
        n_places = len({_values(cell, averaged) for cell in cells})
        for group in groups.values():
            means = [cell["mean"] for cell in group if not cell["of_seeds"]]
            mean = sum(means) / n_places if len(means) == n_places else None
            figures = {"mean": mean, "std": None, "steps": None, "of_seeds": 0}
            yield group[0] | dict.fromkeys(averaged, _MEAN) | figures

    def _mean_note(self) -> list[str]:
        over = " and ".join(self._names()[key] for key in self._averaged())
        return [f"The mean is across {over}. Each cell counts alike, and none may be missing."]

    def _places(self, keys: list[str], cells: list[dict[str, Any]]) -> list[_Place]:
        """The combinations of these keys' values that some cell has, in order."""
        orders = [[*self.values(key), _MEAN] for key in keys]
        places = dict.fromkeys(_values(cell, keys) for cell in cells)
        return sorted(places, key=lambda place: list(map(list.index, orders, place)))

    def _by_place(self, cells: list[dict[str, Any]]) -> dict[_Place, dict[str, Any]]:
        return {_values(cell, [*self.down, *self.across]): cell for cell in cells}

    def _contest(self, cell: dict[str, Any]) -> _Place:
        return _values(cell, [key for key in (*self.down, *self.across) if key != "method"])

    def _rivals(self, cells: list[dict[str, Any]]) -> dict[_Place, list[float]]:
        """The means of the finished methods that stand under the same other keys."""
        rivals: dict[_Place, list[float]] = {}
        for cell in cells:
            if not (cell["is_published"] or cell["of_seeds"] or pd.isna(cell["mean"])):
                rivals.setdefault(self._contest(cell), []).append(cell["mean"])
        return rivals

    def _cell(self, cell: dict[str, Any], rivals: dict[Any, list[float]], detail: Detail) -> Cell:
        if pd.isna(cell["mean"]):
            return Cell("missing")
        measure = self.experiments[cell["source"]].layout.metrics[cell["metric"]]
        others = rivals.get(self._contest(cell), [])
        competes = len(others) > 1 and not (cell["is_published"] or cell["of_seeds"])
        return cell_of(cell, measure, detail, others if competes else (), cell["of_seeds"])

    def _names(self) -> dict[str, str]:
        settings = dict.fromkeys(results.layout.setting for results in self.experiments)
        return short_names(self.keys) | {"setting": " or ".join(settings)}

    def _shown(self, key: str, value: Any) -> Any:
        if key != "metric":
            return value
        return next(r.measures[value].label for r in self.experiments if value in r.measures)

    def _title(self) -> str:
        """What the figures are, and the keys that have one value in all of them."""
        what = " and ".join(self._shown("metric", metric) for metric in self.values("metric"))
        names, used = self._names(), {*self.down, *self.across, "metric", "experiment"}
        fixed = {k: v[0] for k in self.keys if k not in used and len(v := self.values(k)) == 1}
        parts = [f"{what[0].upper()}{what[1:]}"]
        parts[0] += f" of {fixed.pop('method')}" if "method" in fixed else ""
        parts[0] += f" on {fixed.pop('dataset')}" if "dataset" in fixed else ""
        parts += [f"{names[key]} {value}" for key, value in fixed.items()]
        parts += (
            [f"by {' and '.join(names[key] for key in self.across)}"] if self.across[1:] else []
        )
        seeds = {counted(r.layout.seeds, r.layout.seed_noun) for r in self.experiments}
        state = "INCOMPLETE " * any(results.unfinished for results in self.experiments)
        return f"{state}{', '.join(parts)}, mean of {' or '.join(sorted(seeds))}"

    def _differences(self) -> list[str]:
        """A setting that follows from the other keys, and so has no column."""
        if "setting" in (*self.down, *self.across) or len(self.values("setting")) == 1:
            return []
        parts = self.cells.groupby("setting", sort=False)["dataset"].unique()
        where = "; ".join(
            f"{value} for {listed(list(names), 20)}" for value, names in parts.items()
        )
        return [f"The {self._names()['setting']}: {where}."]


def _values(cell: dict[str, Any], keys: Iterable[str]) -> _Place:
    return tuple(cell[key] for key in keys)


def _index(places: list[_Place], keys: list[str]) -> pd.Index:
    index = pd.MultiIndex.from_tuples(places, names=keys)
    return index if len(keys) > 1 else index.get_level_values(0)


def _cells(results: Results, number: int, with_paper: bool) -> pd.DataFrame:
    """In the order of the experiment's own table."""
    keys = [*results.row_keys, "method"]
    every = pd.DataFrame(
        [(*row, name) for row in results.rows for name in results.columns], columns=keys
    )
    ours = every.merge(results.summary.astype(dict.fromkeys(keys, str)), "left", keys)
    ours = ours[ours["mean"].notna() | ours["method"].isin(results.unfinished)]
    of_seeds = ours["method"].isin(results.unfinished) * results.layout.seeds
    parts = [ours.assign(is_published=False, of_seeds=of_seeds)]
    if with_paper:
        own = paper.comparison(results)
        own = own[["setting", "metric"]].assign(
            method=[f"{name} {paper.MARK}" for name in own["method"]], mean=own["paper"]
        )
        theirs = [part for part in (own, paper.cited(results)) if len(part)]
        parts += [part.assign(is_published=True, of_seeds=0) for part in theirs]
    return named(pd.concat(parts, ignore_index=True), results).assign(source=number)
