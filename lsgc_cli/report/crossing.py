"""One table of several experiments, with any key down the side and any other across."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lsgc_cli.errors import InputError, unknown
from lsgc_cli.report import grid_ends, paper
from lsgc_cli.report.cells import Cell, Table, counted, listed
from lsgc_cli.report.results import Results, key_called, short_names
from lsgc_cli.report.table import Detail, cell_of, notes_of

_ABSENT = "-"
"""The value of a key that an experiment lacks."""


def named(frame: pd.DataFrame, results: Results) -> pd.DataFrame:
    """One experiment's rows, after columns that say which experiment that is."""
    keys = {"experiment": results.name, **results.varied, "dataset": results.dataset_name}
    # A varied key that is also a column, such as `noise`, has its values there already.
    keys = {key: value for key, value in keys.items() if key not in frame or key == "seeds"}
    return pd.DataFrame(keys, frame.index).join(frame.drop(columns=keys, errors="ignore"))


@dataclass(frozen=True)
class Crossing:
    """Each cell is one of the experiments' own: nothing is averaged.

    Attributes
    ----------
    cells : DataFrame
        The summaries' rows.
    down : list of str
        The keys down the side: the one asked for, after any that tell its rows apart.
    """

    experiments: list[Results]
    cells: pd.DataFrame
    keys: list[str]
    down: list[str]
    across: str

    @classmethod
    def of(
        cls, experiments: list[Results], rows: str | None, across: str | None, with_paper: bool
    ) -> "Crossing":
        varied = [key for results in experiments for key in results.varied]
        conditions = [key for results in experiments for key in results.layout.conditions]
        keys = ["metric", "dataset", *varied, *conditions, "method", "setting", "experiment"]
        keys = list(dict.fromkeys(keys))
        across = _key(across or ("setting" if rows == "method" else "method"), keys)
        rows = _key(rows or ("setting" if across == "method" else "method"), keys)
        if rows == across:
            raise InputError(f"the rows and the columns are both {rows}; name two keys")
        parts = [_cells(each, number, with_paper) for number, each in enumerate(experiments)]
        cells = pd.concat(parts, ignore_index=True)
        if cells.empty:
            raise InputError("no row has that metric and setting")
        # Columns of objects keep 0 beside 0.2 as it was written.
        for key in set(varied) - {"dataset", *conditions}:
            values = [experiments[n].varied.get(key, _ABSENT) for n in cells["source"]]
            cells[key] = pd.Series(values, dtype=object)
        cells[keys] = cells.reindex(columns=keys).astype(object).fillna(_ABSENT)
        used = [rows, across]
        for key in keys:
            if cells.groupby(used, sort=False)[key].nunique().max() > 1:
                used.append(key)
        if cells.duplicated(used).any():
            raise InputError("two experiments have one name; name fewer folders")
        return cls(experiments, cells, keys, [*used[2:], rows], across)

    def values(self, key: str) -> list[Any]:
        """In the configs' order, with published methods last."""
        ours_first = self.cells.sort_values("is_published", kind="stable")
        return list(dict.fromkeys(ours_first[key]))

    def means(self) -> pd.DataFrame:
        """An unfinished cell is NaN."""
        means = self.cells.assign(mean=self.cells["mean"].mask(self.cells["of_seeds"] > 0))
        rows = self._rows()
        index = pd.MultiIndex.from_tuples(rows, names=self.down)
        found = {key: cell["mean"] for key, cell in self._by_place(means).items()}
        columns = pd.Index(self.values(self.across), name=self.across)
        data = [[found.get((*row, column)) for column in columns] for row in rows]
        return pd.DataFrame(
            data, index if index.nlevels > 1 else index.get_level_values(0), columns, float
        )

    def table(self, detail: Detail) -> Table:
        names, columns = self._names(), self.values(self.across)
        header = [str(self._shown(self.across, value)) for value in columns]
        if self.across not in ("method", "dataset", "metric", "experiment") and any(
            not isinstance(value, str) or self.across == "setting" for value in columns
        ):
            header = [f"{names[self.across]} {text}" for text in header]
        table = Table("", [*map(names.get, self.down), *header], len(self.down))  # type: ignore[list-item]
        cells, rivals = self._by_place(self.cells), self._rivals()
        for row in self._rows():
            line = [Cell(str(self._shown(*pair))) for pair in zip(self.down, row, strict=True)]
            for cell in (cells.get((*row, column)) for column in columns):
                line.append(self._cell(cell, rivals, detail) if cell else Cell())
            table.rows.append(line)
        table.marked = "the best method" if any(c.is_marked for r in table.rows for c in r) else ""
        table.title = table.caption = self._title()
        table.notes = self._differences() + self._notes(detail)
        table.advice = [
            f"{r.title}: {text}" for r in self.experiments for text in grid_ends.note(r)
        ]
        return table

    def _rows(self) -> list[tuple[Any, ...]]:
        orders = [self.values(key) for key in self.down]
        rows = dict.fromkeys(self.cells[self.down].itertuples(index=False, name=None))
        return sorted(rows, key=lambda row: [o.index(v) for o, v in zip(orders, row, strict=True)])

    def _by_place(self, cells: pd.DataFrame) -> dict[tuple[Any, ...], dict[str, Any]]:
        place = [*self.down, self.across]
        return {tuple(cell[key] for key in place): cell for cell in cells.to_dict("records")}

    def _contest(self, cell: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(cell[key] for key in (*self.down, self.across) if key != "method")

    def _rivals(self) -> dict[tuple[Any, ...], list[float]]:
        """The means of the finished methods that stand under the same other keys."""
        rivals: dict[tuple[Any, ...], list[float]] = {}
        for cell in self.cells.to_dict("records"):
            if not (cell["is_published"] or cell["of_seeds"]):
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
        names, used = self._names(), {*self.down, self.across, "metric", "experiment"}
        fixed = {k: v[0] for k in self.keys if k not in used and len(v := self.values(k)) == 1}
        parts = [f"{what[0].upper()}{what[1:]}"]
        parts[0] += f" of {fixed.pop('method')}" if "method" in fixed else ""
        parts[0] += f" on {fixed.pop('dataset')}" if "dataset" in fixed else ""
        parts += [f"{names[key]} {value}" for key, value in fixed.items()]
        seeds = {counted(r.layout.seeds, r.layout.seed_noun) for r in self.experiments}
        state = "INCOMPLETE " * any(results.unfinished for results in self.experiments)
        return f"{state}{', '.join(parts)}, mean of {' or '.join(sorted(seeds))}"

    def _differences(self) -> list[str]:
        """A setting that follows from the other keys, and so has no column."""
        if "setting" in (*self.down, self.across) or len(self.values("setting")) == 1:
            return []
        parts = self.cells.groupby("setting", sort=False)["dataset"].unique()
        where = "; ".join(
            f"{value} for {listed(list(names), 20)}" for value, names in parts.items()
        )
        return [f"The {self._names()['setting']}: {where}."]

    def _notes(self, detail: Detail) -> list[str]:
        """Each once, and with its experiments if not all have it."""
        having: dict[str, list[str]] = {}
        for results in self.experiments:
            for note in notes_of(results, detail):
                having.setdefault(note, []).append(results.config["name"])
        everywhere = len(self.experiments)
        return [
            note if len(names) == everywhere else f"{listed(names, 3)}: {note}"
            for note, names in having.items()
        ]


def _key(name: str, keys: Iterable[str]) -> str:
    if key := key_called(name, keys):
        return key
    raise unknown("key", name, short_names(keys).values())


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
