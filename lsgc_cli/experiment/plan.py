"""The units of work that a config asks for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.experiment.config import Config
from lsgc_cli.experiment.units import Unit, digest
from lsgc_cli.methods.base import Method, Shape
from lsgc_cli.methods.preprocess import check_steps
from lsgc_cli.methods.user_code import UserCode
from lsgc_cli.protocols.layout import Layout
from lsgc_cli.protocols.task import Slot, Task

MAX_COLUMN_UNITS = 100_000
"""The limit on methods × seeds × sizes, which is the number of units in one row of the table."""
MAX_UNITS = 2_000_000
MAX_PREDICTIONS = 100_000_000


@dataclass(frozen=True)
class Plan:
    config: Config
    checksum: str
    classes: list[str] | None
    layout: Layout
    code: UserCode
    slots: dict[str, list[Slot]]
    """For each method, the dictionary sizes that can exist."""
    units: list[Unit]
    skipped: int
    """How many grid points cannot exist, counted over methods and sizes."""


def make_plan(config: Config, data: Dataset) -> Plan:
    task = config.task
    shapes = task.shapes(data)
    code = UserCode.freeze(config.code, task.import_paths(), config.live)
    code.activate()
    methods, slots, skipped = {}, {}, 0
    for name in task.methods:
        try:
            method = methods[name] = task.method(name)
            check_steps(data.X, method.spec.preprocess, data.links)
            check_steps(data.X, method.query.preprocess if method.query else [], data.links)
            every = task.slots(method, shapes)
        except InputError as error:
            raise InputError(f"methods: {name!r}: {error}") from None
        skipped += sum(len(method.spec.points()) - len(slot.points) for slot in every)
        slots[name] = [slot for slot in every if slot.points]
        if not slots[name]:
            raise InputError(
                f"methods: {name!r} has no grid point that can exist: its neighbors outnumber "
                "the atoms, or the atoms outnumber the rows; change dictionary.sizes"
            )
    _check_size(task, sum(map(len, slots.values())), len(shapes), data)
    units = [
        unit
        for name, method in methods.items()
        for slot in slots[name]
        for unit in _units(task, name, method, slot, shapes, _describe(config, data, method, slot))
    ]
    layout = task.layout(data)
    if config.published:
        layout = config.published.added_to(layout, _dataset_names(config))
    return Plan(config, data.checksum, data.classes, layout, code, slots, units, skipped)


def _dataset_names(config: Config) -> list[str]:
    names, varied = [config.dataset.name or Path(str(config.dataset.path)).stem], config.combination
    return names + [str(varied.values[key]) for key in varied.dataset_keys] if varied else names


def _check_size(task: Task, n_slots: int, n_table_rows: int, data: Dataset) -> None:
    n_runs = task.runs_per_cell
    if n_slots * n_runs > MAX_COLUMN_UNITS or n_slots * n_runs * n_table_rows > MAX_UNITS:
        raise InputError(
            f"methods × seeds × sizes is over the limit of {MAX_COLUMN_UNITS:,} units in a row of "
            f"the table, or {MAX_UNITS:,} in all"
        )
    lines = len(task.methods) * n_runs * n_table_rows * len(data.y)
    if any(metric.needs for metric in task.scoring()):
        lines *= -(-len(data.classes or ()) // 4)  # Four probabilities take as much as a line.
    if task.save_predictions and lines > MAX_PREDICTIONS:
        raise InputError(
            f"save_predictions: {lines:,} lines are over the limit of {MAX_PREDICTIONS:,}; "
            "use fewer seeds, methods or table rows"
        )


def _describe(config: Config, data: Dataset, method: Method, slot: Slot) -> dict[str, Any]:
    """All that decides a unit's numbers, beside its seed, draw and table row, and nothing else.

    A change here orphans every store. A new option adds its entry only where a config uses it.
    """
    task = config.task
    return {
        "data": data.checksum,
        "task": config.kind,
        "splitter": task.splitter.identity(),
        "metrics": [metric.identity for metric in task.scoring()],
        "save_predictions": task.save_predictions,
        "method": method.recorded_identity(),
        "preprocess": method.spec.preprocess,
        "points": slot.points,
        "sweep": method.spec.sweep,
        "dictionary": [slot.atoms, task.dictionaries.sample] if method.has_dictionary else None,
    }


def _units(
    task: Task, name: str, method: Method, slot: Slot, shapes: list[Shape], description: Any
) -> list[Unit]:
    stem, splitter = digest(description), task.splitter
    # A seed's rows of the table share its rounds, each of which costs about as much as a trial.
    rounds = max(map(splitter.count_rounds, shapes)) if method.query else 0
    costs = {
        row: (1 + rounds / len(shapes))
        * method.cost(shape, task.dictionaries.count_atoms(slot.atoms, shape.rows), slot.points)
        for row, shape in zip(splitter.table_rows(), shapes, strict=True)
    }
    trials = [(seed, row) for row in costs for seed in splitter.seeds_of(row, task.seeds)]
    draws = {seed: splitter.draw(seed, method.is_random) for seed, _ in trials}
    return [
        Unit(
            digest([stem, seed, draws[seed], row]),
            name,
            seed,
            draws[seed],
            slot.atoms,
            costs[row],
            row,
        )
        for seed, row in sorted(trials, key=lambda trial: trial[0])
    ]
