"""Listing the units of work that a config asks for, each with the key under which it is stored."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.experiment.config import Config
from lsgc_cli.experiment.units import Unit, digest
from lsgc_cli.methods.base import Method
from lsgc_cli.methods.inputs import Shape
from lsgc_cli.methods.preprocess import check_steps
from lsgc_cli.methods.user_code import UserCode
from lsgc_cli.protocols.layout import Layout
from lsgc_cli.protocols.task import Slot, Task

# These limits refuse a config that would swamp the memory or the disk. They were set by judgement.
MAX_UNITS_PER_ROW = 100_000
"""The most units in one row of the results table, that is, methods × seeds × dictionary sizes."""
MAX_UNITS = 2_000_000
"""The most units in a config, over all rows of the table and all combinations of its `vary`."""
MAX_PREDICTIONS = 100_000_000
"""The most lines in predictions.csv."""
_PROBABILITIES_PER_LINE = 4
"""How many class probabilities take about as much room as a line of predictions.csv without any."""


@dataclass(frozen=True)
class Plan:
    """The work that a config asks for on its data, whether or not that work is stored."""

    config: Config
    checksum: str
    """The data's checksum."""
    classes: list[str] | None
    """The names of the data's classes, or None for a numeric target."""
    layout: Layout
    code: UserCode
    slots: dict[str, list[Slot]]
    """For each method, the dictionary sizes that are feasible, each with its grid points."""
    units: list[Unit]
    skipped: int
    """The number of infeasible grid points, over all methods and sizes.

    A point is infeasible if, for example, it has more neighbours than there are atoms.
    """


def make_plan(config: Config, data: Dataset) -> Plan:
    """Check a config against its data, and list its units. This imports the user's code."""
    task = config.task
    shapes = task.shapes(data)
    code = UserCode.freeze(config.code, task.import_paths(), config.live)
    code.activate()
    methods: dict[str, Method] = {}
    slots: dict[str, list[Slot]] = {}
    skipped = 0
    for name in task.methods:
        try:
            method = task.method(name)
            check_steps(data.X, method.spec.preprocess, data.links)
            check_steps(data.X, method.query.preprocess if method.query else [], data.links)
            all_slots = task.slots(method, shapes)
        except InputError as error:
            raise InputError(f"methods: {name!r}: {error}") from None
        methods[name] = method
        skipped += sum(len(method.spec.points()) - len(slot.points) for slot in all_slots)
        slots[name] = [slot for slot in all_slots if slot.points]
        if not slots[name]:
            raise InputError(
                f"methods: {name!r} has no grid point that can exist: its neighbors outnumber "
                "the atoms, or the atoms outnumber the rows; change dictionary.sizes"
            )
    _check_limits(task, sum(map(len, slots.values())), len(shapes), data)
    units = []
    for name, method in methods.items():
        for slot in slots[name]:
            description = _describe(config, data, method, slot)
            units += _units_of_slot(task, name, method, slot, shapes, description)
    layout = task.layout(data)
    if config.published:
        layout = config.published.added_to(layout, _dataset_names(config))
    return Plan(config, data.checksum, data.classes, layout, code, slots, units, skipped)


def _dataset_names(config: Config) -> list[str]:
    """Return the names by which a file of published figures may refer to the config's dataset."""
    names = [config.dataset.name or Path(str(config.dataset.path)).stem]
    if config.combination:
        names += [str(config.combination.values[key]) for key in config.combination.dataset_keys]
    return names


def _check_limits(task: Task, n_slots: int, n_table_rows: int, data: Dataset) -> None:
    """Raise an error if there would be too many units, or too many lines of predictions."""
    units_per_row = n_slots * task.runs_per_cell
    if units_per_row > MAX_UNITS_PER_ROW or units_per_row * n_table_rows > MAX_UNITS:
        raise InputError(
            f"methods × seeds × sizes is over the limit of {MAX_UNITS_PER_ROW:,} units in a row of "
            f"the table, or {MAX_UNITS:,} in all"
        )
    lines = len(task.methods) * task.runs_per_cell * n_table_rows * len(data.y)
    if any(metric.needs for metric in task.scoring()):
        lines *= math.ceil(len(data.classes or ()) / _PROBABILITIES_PER_LINE)
    if task.save_predictions and lines > MAX_PREDICTIONS:
        raise InputError(
            f"save_predictions: {lines:,} lines are over the limit of {MAX_PREDICTIONS:,}; "
            "use fewer seeds, methods or table rows"
        )


def _describe(config: Config, data: Dataset, method: Method, slot: Slot) -> dict[str, Any]:
    """Return all that decides a unit's numbers, apart from its seed, draw and row of the table.

    A unit's key is a hash of this, so it must hold nothing else, not even the method's name. A
    change here changes every key, and all stored work would be computed again. A new option
    therefore adds its entry only where a config uses that option.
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


def _units_of_slot(
    task: Task, name: str, method: Method, slot: Slot, shapes: list[Shape], description: Any
) -> list[Unit]:
    """Return a method's units at one dictionary size: one for each seed and row of the table.

    `shapes` has the size of the trials in each row, and `description` comes from `_describe`.
    """
    splitter = task.splitter
    description_hash = digest(description)
    # A round of active learning costs about as much as a trial. All rows of the table share a
    # seed's rounds, so each bears an equal part of that cost.
    rounds = max(map(splitter.count_rounds, shapes)) if method.query else 0
    costs = {}
    for row, shape in zip(splitter.table_rows(), shapes, strict=True):
        n_atoms = task.dictionaries.count_atoms(slot.atoms, shape.rows)
        costs[row] = (1 + rounds / len(shapes)) * method.cost(shape, n_atoms, slot.points)
    trials = [(seed, row) for row in costs for seed in splitter.seeds_for_row(row, task.seeds)]
    draws = {seed: splitter.draw(seed, method.is_random) for seed, _ in trials}
    return [
        Unit(
            key=digest([description_hash, seed, draws[seed], row]),
            method=name,
            seed=seed,
            draw=draws[seed],
            atoms=slot.atoms,
            cost=costs[row],
            row=row,
        )
        for seed, row in sorted(trials, key=lambda trial: trial[0])
    ]
