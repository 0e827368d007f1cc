"""The processor time of each column of a results table."""

import pandas as pd

from lsgc_cli.report.cells import Cell, ResultTable, best_marked, counted, format_figure
from lsgc_cli.report.results import Results
from lsgc_cli.report.view import SECONDS

_MEASURE = SECONDS["seconds"]
MEANING = (
    "A time covers all of a column's seeds, rows, dictionary sizes and grid points, and the "
    "shared work that it needs, as if it ran alone."
)
"""The footnote that defines a time."""
FORMAT_1_TIME = (
    "an older time, which includes compilation and whatever shared work the column happened to "
    "need first"
)
"""How footnotes describe a time that was measured in format 1."""


def seconds(results: Results) -> pd.DataFrame:
    """Return the `own`, `shared` and `total` seconds of each finished column in view.

    Format 1 did not time shared work apart. For a time from then, `shared` is NaN, and some of that
    work may be in `own`.
    """
    provenance = results.provenance
    names = [name for name in results.columns if name not in results.unfinished]
    from_format_1 = provenance.get("seconds_include_shared", names)
    own = pd.Series(provenance["seconds_by_method"], dtype=float).reindex(names)
    shared = pd.Series(provenance.get("shared_seconds_by_method", {}), dtype=float).reindex(names)
    shared = shared.fillna(0).mask(shared.index.isin(from_format_1))
    return pd.DataFrame({"own": own, "shared": shared, "total": own + shared.fillna(0)})


def has_format_1_times(results: Results) -> bool:
    """Return whether the time of any finished column in view was measured in format 1."""
    return bool(seconds(results)["shared"].isna().any())


def decimals(totals: pd.Series | pd.DataFrame) -> int:
    """Return 1, or 2 if some time is under a second. Times vary too much to deserve more."""
    return 1 if (totals >= 1).all(axis=None) else 2


def build(results: Results, digits: int | None = None) -> ResultTable:
    """Return the table of each column's own, shared and total time, with `digits` decimals."""
    times = seconds(results)
    is_format_1 = times["shared"].isna()
    if digits is None:
        digits = decimals(times["total"])
    state = "INCOMPLETE " if results.unfinished else ""
    scope = f"for {counted(results.layout.seeds, results.layout.seed_noun)}"
    table = ResultTable(
        title=f"{state}{results.title}: {_MEASURE.label} {scope}",
        header=["time", *results.columns],
        n_labels=1,
        marked="",
        caption=f"{state}Processor seconds on {results.dataset_name}, {scope}",
    )

    def show(spent: float) -> str:
        return format_figure(spent, _MEASURE, digits)

    if not is_format_1.all():
        for heading, part in (("own work", "own"), ("shared work", "shared")):
            known = times.loc[~is_format_1, part]
            cells = {name: Cell(show(spent)) for name, spent in known.items()}
            table.rows.append([Cell(heading), *(cells.get(n, Cell()) for n in results.columns)])
        table.notes += [
            MEANING,
            "Shared work is preprocessing, dictionaries and neighbour graphs. Done once for all "
            f"columns, it took {results.provenance['shared_seconds']:.1f} s. Compilation is left "
            "out.",
        ]
    totals = {
        name: Cell(show(spent), " †" if is_format_1[name] else "")
        for name, spent in times["total"].items()
    }
    if is_format_1.any():  # Such times are not comparable, so none is marked as the fastest.
        table.notes.append(f"† marks {FORMAT_1_TIME}. Running with --force measures it again.")
    elif totals:
        marked = best_marked(list(times["total"]), _MEASURE, digits)
        totals = dict(zip(totals, marked, strict=True))
        table.marked = "the fastest"
    table.rows.append([Cell("total"), *(totals.get(n, Cell("missing")) for n in results.columns)])
    return table
