"""Reading the results and stores of format 1. Later formats need no conversion.

Format 1 recorded no layout. One of its units held every row of the results table, under a hash of
the whole task, whereas a unit now holds one row.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, digest, group
from lsgc_cli.protocols.layout import Layout

if TYPE_CHECKING:
    from lsgc_cli.experiment.plan import Plan
    from lsgc_cli.protocols.task import Task

_HASHED_KEYS = {
    "classification": {"folds", "holdout", "labels_per_class", "C"},
    "regression": {"folds", "holdout", "labels", "penalties"},
    "clustering": {"clusters", "restarts"},
    "embedding": {"dimensions", "labels_per_class", "folds", "noise"},
}
"""For each task, the config keys that went into a unit's key in format 1."""
_ROW_KEYS = {
    "classification": ["labels_per_class"],
    "regression": ["labels"],
    "clustering": ["clusters"],
    "embedding": ["dimensions", "noise"],
}
"""For each task, the config keys that list the rows of the results table."""
_METRICS = {
    "classification": ["error"],
    "regression": ["rmse"],
    "clustering": ["nmi", "ac"],
    "embedding": ["accuracy"],
}
"""For each task, the only metrics that format 1 computed."""


def layout_of(stored: dict[str, Any], config: dict[str, Any]) -> Layout:
    """Return the recorded layout or, in format 1, the one that the config implies.

    `stored` is the content of plan.json or of provenance.json.
    """
    if stored["format"] > 1:
        return Layout.model_validate(stored["layout"])
    # Imported here so that showing results which have their layout loads no method.
    from lsgc_cli.experiment.config import Config

    return Config.parse(config, Path()).task.layout()


def inherited_units(plan: "Plan", store: Store) -> dict[str, dict[str, Any]]:
    """Find the plan's missing units whose numbers the store has in format 1.

    Return the content of each in the current format, by its current key. Nothing is written.
    """
    stored_keys = store.names("units")
    if not stored_keys or not _format_1_could_run(plan):
        return {}
    old_tasks = _candidate_tasks(plan, store)
    row_columns = (*plan.layout.conditions, "setting")
    converted = {}
    for units in group(store.missing(plan.units), lambda unit: (unit.method, unit.atoms)):
        for old_task in old_tasks:
            old_hash = _format_1_hash(plan, old_task, units[0])
            old_rows = old_task.splitter.table_rows()
            for unit in units:
                old_key = digest([old_hash, unit.seed, unit.draw])
                if old_key not in stored_keys or unit.row not in old_rows:
                    continue
                if old := store.unit(old_key):
                    runs = [r for r in old["rows"] if tuple(map(r.get, row_columns)) == unit.row]
                    converted[unit.key] = {"seconds": old["seconds"] / len(old_rows), "rows": runs}
    return converted


def _format_1_could_run(plan: "Plan") -> bool:
    """Return whether the plan's task uses only features and metrics that format 1 had."""
    task = plan.config.task
    if task.save_predictions:
        return False
    if task.splitter.identity().keys() & {"splits", "label_noise", "active"}:
        return False
    return [metric.identity for metric in task.scoring()] == _METRICS[plan.config.kind]


def _candidate_tasks(plan: "Plan", store: Store) -> list["Task"]:
    """Return the tasks under whose hashes format 1 may have stored the plan's numbers.

    The config may have gained or lost a row of the table since, which changed the hash. So the
    task is also tried with the rows of the stored plan.
    """
    task, kind = plan.config.task, plan.config.kind
    previous = store.read_plan() or {}
    if previous.get("format") != 1 or previous["config"]["task"] != kind:
        return [task]
    previous_rows = {key: previous["config"][key] for key in _ROW_KEYS[kind]}
    return [task, task.model_copy(update=previous_rows)]


def _format_1_hash(plan: "Plan", task: "Task", unit: Unit) -> str | None:
    """Return the hash that format 1 made of everything but a unit's seed and draw.

    It is None for an estimator or a sweep, which format 1 did not have.
    """
    keys = task.methods[unit.method]
    if "estimator" in keys or "sweep" in keys:
        return None
    method = task.method(unit.method)
    protocol = task.model_dump(include=_HASHED_KEYS[plan.config.kind])
    protocol["preprocess"] = method.spec.preprocess
    if method.has_dictionary:
        protocol["sample"] = task.dictionaries.sample
    slot = next(slot for slot in plan.slots[unit.method] if slot.atoms == unit.atoms)
    description = [method.version, plan.checksum, plan.config.kind, protocol, keys["coder"]]
    return digest([description, slot])
