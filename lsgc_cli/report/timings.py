"""The processor time of each column."""

import pandas as pd

from lsgc_cli.report.cells import Cell, ResultTable, best_marked, counted, number
from lsgc_cli.report.results import Results
from lsgc_cli.report.view import SECONDS

_MEASURE = SECONDS["seconds"]
MEANING = (
    "A time covers all of a column's seeds, rows, dictionary sizes and grid points, and the "
    "shared work that it needs, as if it ran alone."
)
OLDER = (
    "an older time, which includes compilation and whatever shared work the column happened to "
    "need first"
)


def seconds(results: Results) -> pd.DataFrame:
    """For each finished column in view: its `own`, `shared` and `total` seconds.

    For an older time, the shared work is NaN, and some of it may be in the column's own.
    """
    record = results.provenance
    names = [name for name in results.columns if name not in results.unfinished]
    older = record.get("seconds_include_shared", names)
    own = pd.Series(record["seconds_by_method"], dtype=float).reindex(names)
    shared = pd.Series(record.get("shared_seconds_by_method", {}), dtype=float).reindex(names)
    shared = shared.fillna(0).mask(shared.index.isin(older))
    return pd.DataFrame({"own": own, "shared": shared, "total": own + shared.fillna(0)})


def decimals(totals: pd.Series | pd.DataFrame) -> int:
    """Times vary too much between runs to deserve more."""
    return 1 if (totals >= 1).all(axis=None) else 2


def build(results: Results, digits: int | None = None) -> ResultTable:
    times, state = seconds(results), "INCOMPLETE " if results.unfinished else ""
    is_older = times["shared"].isna()
    digits = decimals(times["total"]) if digits is None else digits
    what = f"for {counted(results.layout.seeds, results.layout.seed_noun)}"
    table = ResultTable(f"{state}{results.title}: {_MEASURE.label} {what}", ["time"], 1, marked="")
    table.caption = f"{state}Processor seconds on {results.dataset_name}, {what}"
    table.header += results.columns
    if not is_older.all():
        for label, part in (("own work", "own"), ("shared work", "shared")):
            known = times.loc[~is_older, part]
            cells = {name: Cell(number(spent, _MEASURE, digits)) for name, spent in known.items()}
            table.rows.append([Cell(label), *(cells.get(n, Cell()) for n in results.columns)])
        table.notes += [
            MEANING,
            "Shared work is preprocessing, dictionaries and neighbour graphs. Done once for all "
            f"columns, it took {results.provenance['shared_seconds']:.1f} s. Compilation is left "
            "out.",
        ]
    totals = {
        name: Cell(number(spent, _MEASURE, digits), " †" * bool(is_older[name]))
        for name, spent in times["total"].items()
    }
    if is_older.any():
        table.notes.append(f"† marks {OLDER}. Running with --force measures it again.")
    elif totals:
        best = best_marked(list(times["total"]), _MEASURE, digits)
        totals, table.marked = dict(zip(totals, best, strict=True)), "the fastest"
    table.rows.append([Cell("total"), *(totals.get(n, Cell("missing")) for n in results.columns)])
    return table
