"""Building an experiment's result files from its store."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from lsgc_cli import result_files, yaml_file
from lsgc_cli.errors import InputError
from lsgc_cli.experiment import migration, predictions, provenance, queries
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit
from lsgc_cli.files import write_text
from lsgc_cli.protocols import selection
from lsgc_cli.protocols.layout import Layout

if TYPE_CHECKING:
    from lsgc_cli.experiment.plan import Plan

PlanRecord = dict[str, Any]
"""A plan as the store holds it: all that the result files need, beside the units themselves."""


class Collected(NamedTuple):
    """What the store holds of a plan."""

    config: dict[str, Any]
    layout: Layout
    runs: pd.DataFrame
    provenance: dict[str, Any]
    origins: list[tuple[str, int]]
    """For each run, the key of its unit and the number of its outcome there."""
    bought: queries.Sequences


def record_of(plan: "Plan", store: Store) -> PlanRecord:
    origin = provenance.environment()
    if not store.missing(plan.units):
        # Nothing will be computed, so the record of what computed the units still stands.
        origin |= (_read_plan(store) or {}).get("provenance", {})
    return {
        "format": result_files.FORMAT,
        "config": plan.config.resolved(store.experiment),
        "layout": plan.layout.model_dump(),
        "classes": plan.classes,
        "provenance": origin | {"data_sha256": plan.checksum},
        "units": plan.units,
    }


def announce(record: PlanRecord, store: Store) -> None:
    """Make this plan the one that the folder's result files describe."""
    store.write_plan(record)
    collect(store.experiment)


def planned_units(store: Store) -> list[Unit] | None:
    """The units of the plan last announced, or None if there is none."""
    record = _read_plan(store)
    return record and list(map(Unit.from_json, record["units"]))


def _read_plan(store: Store) -> Any:
    record = store.read_plan()
    if record and record.get("format") not in range(1, result_files.FORMAT + 1):
        raise InputError(f"{store.experiment} was written by a newer lsgc; upgrade to use it")
    return record


def collect(folder: Path) -> None:
    """Bring the result files up to date with the store, if there is one.

    Several processes may do this at once. Each looks again after it has written, so the last to
    finish leaves the files right.
    """
    store, written = Store(folder), None
    while record := _read_plan(store):
        found = gather(record, store)
        if (files := _render(found)) == written:
            return
        changed = {name: text for name, text in files.items() if not _holds(folder / name, text)}
        predictions.update(store, record, found, stale=bool(changed))
        if queries.FILE not in files:
            queries.remove_outdated(folder)
        for name, text in changed.items():
            write_text(folder / name, text)
        written = files


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def catch_up(folder: Path) -> None:
    """`collect`, but only if the store has more than the result files: looking loses nothing."""
    store, shown = Store(folder), -1
    with suppress(OSError, ValueError, KeyError):
        shown = json.loads((folder / "provenance.json").read_bytes())["runs"]
    stored = (store.unit(unit.key) for unit in planned_units(store) or ())
    if sum(len(unit["rows"]) for unit in stored if unit) > shown:
        collect(folder)


def gather(record: PlanRecord, store: Store) -> Collected:
    layout = migration.layout_of(record, record["config"])
    rows: list[dict[str, Any]] = []
    done: dict[str, list[dict[str, Any]]] = {method: [] for method in layout.methods}
    unfinished: dict[str, set[int]] = {}
    bought = []
    for unit in map(Unit.from_json, record["units"]):
        if stored := store.unit(unit.key):
            rows += [unit._asdict() | row for row in stored["rows"]]
            done[unit.method].append(stored)
            if "bought" in stored:
                bought.append((unit, stored["bought"]))
        else:
            unfinished.setdefault(unit.method, set()).add(unit.seed)
    runs = pd.DataFrame(rows, columns=result_files.run_columns(layout.conditions))
    origin = {
        "format": result_files.FORMAT,
        **record["provenance"],
        **_times(done),
        "runs": len(runs),
        "unfinished": {method: sorted(seeds) for method, seeds in unfinished.items()},
        "layout": layout.model_dump(),
    }
    origins = [(row["key"], row.get("outcome", 0)) for row in rows]
    return Collected(record["config"], layout, result_files.typed(runs), origin, origins, bought)


def _times(done: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    """Each method's own seconds, and those of shared work, of which each piece counts once."""
    own = {method: sum(unit["seconds"] for unit in units) for method, units in done.items()}
    pieces: dict[str, float] = {}
    needs: dict[str, set[str]] = {method: set() for method in done}
    for method, units in done.items():
        for name, seconds in (piece for unit in units for piece in unit.get("shared", {}).items()):
            pieces[name] = min(seconds, pieces.get(name, seconds))
            needs[method].add(name)
    return {
        "seconds": round(sum(own.values()) + sum(pieces.values()), 1),
        "seconds_by_method": {method: round(seconds, 3) for method, seconds in own.items()},
        "shared_seconds": round(sum(pieces.values()), 3),
        "shared_seconds_by_method": {
            method: round(sum(pieces[name] for name in sorted(names)), 3)
            for method, names in needs.items()
        },
        "seconds_include_shared": [
            method for method, units in done.items() if any("shared" not in u for u in units)
        ],
    }


def _render(found: Collected) -> dict[str, str]:
    layout, runs, gaps = found.layout, found.runs, found.provenance["unfinished"]
    chosen = selection.chosen_runs(layout, runs, gaps)
    summary = selection.summarise(layout, chosen)
    # table.csv has no room for a seed count, so it leaves an unfinished cell blank.
    table = selection.table_of_means(layout, summary[~summary["method"].isin(gaps)])
    is_active = "active" in found.config
    bought = (
        {queries.FILE: result_files.to_csv(queries.table_of(found.bought))} if is_active else {}
    )
    return {
        **bought,
        "table.csv": result_files.to_csv(table.reset_index(allow_duplicates=True)),
        "summary.csv": result_files.to_csv(summary),
        "runs.csv": result_files.to_csv(runs.assign(chosen=runs.index.isin(chosen.index))),
        "config.yaml": yaml_file.dump(found.config),
        "provenance.json": json.dumps(found.provenance, indent=2) + "\n",
    }
