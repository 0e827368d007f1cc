"""Building an experiment's result files from its store."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from lsgc_cli import result_files
from lsgc_cli.errors import InputError
from lsgc_cli.experiment import migration, provenance, yaml_file
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit
from lsgc_cli.files import write_text
from lsgc_cli.protocols import selection

if TYPE_CHECKING:
    from lsgc_cli.experiment.plan import Plan


def announce(plan: "Plan", store: Store) -> None:
    """Make this plan the one that the folder's result files describe."""
    origin = provenance.environment()
    if not store.missing(plan.units):
        # Nothing will be computed, so the record of what computed the units still stands.
        origin |= (_read_plan(store) or {}).get("provenance", {})
    record = {
        "format": result_files.FORMAT,
        "config": plan.config.resolved(store.experiment),
        "layout": plan.config.task.layout().model_dump(),
        "provenance": origin | {"data_sha256": plan.checksum},
        "units": plan.units,
    }
    store.write("plan", record)
    collect(store.experiment)


def planned_units(store: Store) -> list[Unit] | None:
    """The units of the plan last announced, or None if there is none."""
    record = _read_plan(store)
    return record and [Unit(*fields) for fields in record["units"]]


def _read_plan(store: Store) -> Any:
    record = store.read("plan")
    if record and record.get("format") != result_files.FORMAT:
        raise InputError(f"{store.experiment} was written by a newer lsgc; upgrade to use it")
    return record


def collect(folder: Path) -> None:
    """Bring the result files up to date with the store, if there is one.

    Several processes may do this at once. Each looks again after it has written, so the last to
    finish leaves the files right.
    """
    store, written = Store(folder), None
    while (record := _read_plan(store)) and (files := _render(record, store)) != written:
        for name, text in files.items():
            path = folder / name
            if not path.is_file() or path.read_bytes() != text.encode():
                write_text(path, text)
        written = files


def catch_up(folder: Path) -> None:
    """`collect`, but only if the store has more than the result files: looking loses nothing."""
    store, shown = Store(folder), -1
    with suppress(OSError, ValueError, KeyError):
        shown = json.loads((folder / "provenance.json").read_bytes())["runs"]
    stored = (store.unit(unit.key) for unit in planned_units(store) or ())
    if sum(len(unit["rows"]) for unit in stored if unit) > shown:
        collect(folder)


def _render(record: dict[str, Any], store: Store) -> dict[str, str]:
    layout = migration.layout_of(record, record["config"])
    rows, seconds = [], dict.fromkeys(layout.methods, 0.0)
    unfinished: dict[str, set[int]] = {}
    for unit in (Unit(*fields) for fields in record["units"]):
        if stored := store.unit(unit.key):
            rows += [unit._asdict() | row for row in stored["rows"]]
            seconds[unit.method] += stored["seconds"]
        else:
            unfinished.setdefault(unit.method, set()).add(unit.seed)
    gaps = {method: sorted(seeds) for method, seeds in unfinished.items()}
    runs = result_files.typed(
        pd.DataFrame(rows, columns=result_files.run_columns(layout.conditions))
    )
    summary = selection.summarise(layout, selection.chosen_runs(layout, runs, gaps))
    # table.csv has no room for a seed count, so it leaves an unfinished cell blank.
    table = selection.table_of_means(layout, summary[~summary["method"].isin(gaps)])
    origin = {
        "format": result_files.FORMAT,
        **record["provenance"],
        "seconds": round(sum(seconds.values()), 1),
        "seconds_by_method": {method: round(spent, 1) for method, spent in seconds.items()},
        "runs": len(runs),
        "unfinished": gaps,
        "layout": layout.model_dump(),
    }
    return {
        "table.csv": result_files.to_csv(table.reset_index(allow_duplicates=True)),
        "summary.csv": result_files.to_csv(summary),
        "runs.csv": result_files.to_csv(runs),
        "config.yaml": yaml_file.dump(record["config"]),
        "provenance.json": json.dumps(origin, indent=2) + "\n",
    }
