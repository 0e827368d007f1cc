"""Reading the runs, times and queries of a plan's finished units from the store."""

from typing import Any, NamedTuple

import pandas as pd

from lsgc_cli import result_files
from lsgc_cli.experiment import migration, queries
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit
from lsgc_cli.protocols.layout import Layout

StoredPlan = dict[str, Any]
"""The content of plan.json: all that the result files need, apart from the units' results."""


class Collected(NamedTuple):
    """The results that the store holds for a plan, ready to be written as result files."""

    config: dict[str, Any]
    layout: Layout
    runs: pd.DataFrame
    provenance: dict[str, Any]
    origins: list[tuple[str, int]]
    """For each run, the key of its unit and the number of its outcome within that unit."""
    bought: queries.Sequences


def gather(plan: StoredPlan, store: Store) -> Collected:
    """Read the plan's finished units, and note in the provenance which seeds are unfinished."""
    layout = migration.layout_of(plan, plan["config"])
    rows: list[dict[str, Any]] = []
    done: dict[str, list[dict[str, Any]]] = {method: [] for method in layout.methods}
    unfinished: dict[str, set[int]] = {}
    bought = []
    for unit in map(Unit.from_json, plan["units"]):
        if stored := store.unit(unit.key):
            rows += [unit._asdict() | row for row in stored["rows"]]
            done[unit.method].append(stored)
            if "bought" in stored:
                bought.append((unit, stored["bought"]))
        else:
            unfinished.setdefault(unit.method, set()).add(unit.seed)
    runs = pd.DataFrame(rows, columns=result_files.run_columns(layout.conditions))
    provenance = {
        "format": result_files.FORMAT,
        **plan["provenance"],
        **_times(done),
        "runs": len(runs),
        "unfinished": {method: sorted(seeds) for method, seeds in unfinished.items()},
        "layout": layout.model_dump(),
    }
    origins = [(row["key"], row.get("outcome", 0)) for row in rows]
    runs = result_files.with_run_dtypes(runs)
    return Collected(plan["config"], layout, runs, provenance, origins, bought)


def _times(done: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    """Return the times for provenance.json, given each method's stored units.

    Several units may report the same item of shared work, such as a dictionary. Each item counts
    once, with the shortest time reported. Units of format 1 did not time shared work apart.
    """
    own = {method: sum(unit["seconds"] for unit in units) for method, units in done.items()}
    shared: dict[str, float] = {}
    needed_by: dict[str, set[str]] = {method: set() for method in done}
    for method, units in done.items():
        for unit in units:
            for item, seconds in unit.get("shared", {}).items():
                shared[item] = min(seconds, shared.get(item, seconds))
                needed_by[method].add(item)
    return {
        "seconds": round(sum(own.values()) + sum(shared.values()), 1),
        "seconds_by_method": {method: round(seconds, 3) for method, seconds in own.items()},
        "shared_seconds": round(sum(shared.values()), 3),
        "shared_seconds_by_method": {
            method: round(sum(shared[item] for item in sorted(items)), 3)
            for method, items in needed_by.items()
        },
        "seconds_include_shared": [
            method for method, units in done.items() if any("shared" not in u for u in units)
        ],
    }
