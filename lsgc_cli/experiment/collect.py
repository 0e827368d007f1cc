"""Keeping an experiment's result files in step with its current plan and its store."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lsgc_cli import result_files, yaml_file
from lsgc_cli.errors import InputError
from lsgc_cli.experiment import predictions, provenance, queries
from lsgc_cli.experiment.gathering import Collected, StoredPlan, gather
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit
from lsgc_cli.files import write_text
from lsgc_cli.protocols import selection

if TYPE_CHECKING:
    from lsgc_cli.experiment.plan import Plan


def serialise_plan(plan: "Plan", store: Store) -> StoredPlan:
    """Return the plan as plan.json holds it."""
    environment = provenance.environment()
    if not store.missing(plan.units):
        # Nothing will be computed, so keep the description of what did compute the units.
        environment |= (_read_plan(store) or {}).get("provenance", {})
    return {
        "format": result_files.FORMAT,
        "config": plan.config.resolved(store.experiment),
        "layout": plan.layout.model_dump(),
        "classes": plan.classes,
        "provenance": environment | {"data_sha256": plan.checksum},
        "units": plan.units,
    }


def make_current(plan: StoredPlan, store: Store) -> None:
    """Make this plan the one that the folder's result files describe, and rewrite those files."""
    store.write_plan(plan)
    collect(store.experiment)


def planned_units(store: Store) -> list[Unit] | None:
    """Return the units of the folder's current plan, or None if it has no plan."""
    plan = _read_plan(store)
    if plan is None:
        return None
    # A plan.json that holds only {} counts as a plan without units.
    return list(map(Unit.from_json, plan["units"])) if plan else []


def _read_plan(store: Store) -> StoredPlan | None:
    """Return the current plan, if any. Raise an error if its format is unknown to this release."""
    plan = store.read_plan()
    if plan and plan.get("format") not in range(1, result_files.FORMAT + 1):
        raise InputError(f"{store.experiment} was written by a newer lsgc; upgrade to use it")
    return plan


def collect(folder: Path) -> None:
    """Bring the result files up to date with the store, if there is one.

    Several processes may do this at once. Each reads the store again after it has written, and
    repeats until nothing has changed. So the last process to finish leaves the files correct.
    """
    store = Store(folder)
    written = None
    while plan := _read_plan(store):
        collected = gather(plan, store)
        files = _render_files(collected)
        if files == written:
            return
        changed = {name: text for name, text in files.items() if not _holds(folder / name, text)}
        predictions.update(store, plan, collected, is_stale=bool(changed))
        if queries.FILE not in files:
            queries.remove_outdated(folder)
        for name, text in changed.items():
            write_text(folder / name, text)
        written = files


def _holds(path: Path, text: str) -> bool:
    """Return whether the file exists and has exactly this text."""
    return path.is_file() and path.read_bytes() == text.encode()


def catch_up(folder: Path) -> None:
    """Call `collect`, but only if the store has more runs than the result files.

    Commands that only show results use this. If the store is damaged or partly deleted, they thus
    never replace the result files by poorer ones.
    """
    store = Store(folder)
    n_written = -1
    with suppress(OSError, ValueError, KeyError):
        n_written = json.loads((folder / "provenance.json").read_bytes())["runs"]
    stored = (store.unit(unit.key) for unit in planned_units(store) or ())
    if sum(len(unit["rows"]) for unit in stored if unit) > n_written:
        collect(folder)


def _render_files(collected: Collected) -> dict[str, str]:
    """Return the text of each result file by its name, except for predictions.csv."""
    layout, runs = collected.layout, collected.runs
    unfinished = collected.provenance["unfinished"]
    chosen = selection.chosen_runs(layout, runs, unfinished)
    summary = selection.summarise(layout, chosen)
    # table.csv has no room for a count of seeds, so it leaves an unfinished method blank.
    means = selection.table_of_means(layout, summary[~summary["method"].isin(unfinished)])
    files = {}
    if "active" in collected.config:
        files[queries.FILE] = result_files.to_csv(queries.to_frame(collected.bought))
    return files | {
        "table.csv": result_files.to_csv(means.reset_index(allow_duplicates=True)),
        "summary.csv": result_files.to_csv(summary),
        "runs.csv": result_files.to_csv(runs.assign(chosen=runs.index.isin(chosen.index))),
        "config.yaml": yaml_file.dump(collected.config),
        "provenance.json": json.dumps(collected.provenance, indent=2) + "\n",
    }
