"""Reading what earlier releases wrote.

Format 1 recorded no layout. Its unit held every row of the table, under a hash of the whole task.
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
_ROW_KEYS = {
    "classification": ["labels_per_class"],
    "regression": ["labels"],
    "clustering": ["clusters"],
    "embedding": ["dimensions", "noise"],
}
_METRICS = {
    "classification": ["error"],
    "regression": ["rmse"],
    "clustering": ["nmi", "ac"],
    "embedding": ["accuracy"],
}


def layout_of(record: dict[str, Any], config: dict[str, Any]) -> Layout:
    """The recorded layout or, in format 1, the one that the config implies."""
    if record["format"] > 1:
        return Layout.model_validate(record["layout"])
    # Imported here so that showing results which have their layout loads no method.
    from lsgc_cli.experiment.config import Config

    return Config.parse(config, Path()).task.layout()


def inherited_units(plan: "Plan", store: Store) -> dict[str, dict[str, Any]]:
    """For each missing unit whose numbers the store has in format 1, its record, by key."""
    task, kind, stored = plan.config.task, plan.config.kind, store.names("units")
    if (
        not stored
        or task.save_predictions
        or task.splitter.identity().keys() & {"splits", "label_noise", "active"}
        or [m.identity for m in task.scoring()] != _METRICS[kind]
    ):
        return {}
    tasks, previous = [task], store.read_plan() or {}
    if previous.get("format") == 1 and previous["config"]["task"] == kind:
        # The config may have gained or lost a row of the table since.
        tasks.append(task.model_copy(update={k: previous["config"][k] for k in _ROW_KEYS[kind]}))
    records = {}
    for units in group(store.missing(plan.units), lambda unit: (unit.method, unit.atoms)):
        for old_task in tasks:
            stem, rows = _stem(plan, old_task, units[0]), old_task.splitter.table_rows()
            for unit in units:
                key = digest([stem, unit.seed, unit.draw])
                if key in stored and unit.row in rows and (old := store.unit(key)):
                    columns = (*plan.layout.conditions, "setting")
                    own = [run for run in old["rows"] if tuple(map(run.get, columns)) == unit.row]
                    records[unit.key] = {"seconds": old["seconds"] / len(rows), "rows": own}
    return records


def _stem(plan: "Plan", task: "Task", unit: Unit) -> str | None:
    """The hash that format 1 made of all but a unit's seed and draw."""
    keys = task.methods[unit.method]
    if "estimator" in keys or "sweep" in keys:
        return None
    method, coder = task.method(unit.method), keys["coder"]
    protocol = task.model_dump(include=_HASHED_KEYS[plan.config.kind])
    protocol["preprocess"] = method.spec.preprocess
    if method.has_dictionary:
        protocol["sample"] = task.dictionaries.sample
    slot = next(slot for slot in plan.slots[unit.method] if slot.atoms == unit.atoms)
    return digest([[method.version, plan.checksum, plan.config.kind, protocol, coder], slot])
