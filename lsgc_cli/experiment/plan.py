"""The units of work that a config asks for, and ways to share them out."""

import hashlib
import heapq
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.experiment.config import Config

ALGORITHM = 1
"""Raise this whenever a change to the code changes any unit's numbers."""
MAX_UNITS = 100_000


class Unit(NamedTuple):
    """One method's results for one seed and dictionary size."""

    key: str
    method: str
    seed: int
    draw: int | None
    atoms: int | float | None
    cost: float


@dataclass(frozen=True)
class Plan:
    config: Config
    checksum: str
    units: list[Unit]
    skipped: int
    """How many grid points cannot exist, counted over methods and sizes."""


def digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:32]


def make_plan(config: Config, data: Dataset) -> Plan:
    """A unit's key hashes all that decides its numbers, and nothing else."""
    task = config.task
    task.check(data)
    units: list[Unit] = []
    skipped = 0
    for name in task.methods:
        method = task.method(name)
        slots = task.slots(method, data)
        skipped += sum(len(method.points()) - len(slot.points) for slot in slots)
        slots = [slot for slot in slots if slot.points]
        if not slots:
            raise InputError(
                f"methods: {name!r} has no grid point that can exist: its neighbors outnumber "
                "the atoms, or the atoms outnumber the rows; change dictionary.sizes"
            )
        if len(units) + len(slots) * task.seeds > MAX_UNITS:
            raise InputError(f"methods × seeds × sizes is over the limit of {MAX_UNITS:,} units")
        for slot in slots:
            version = max(ALGORITHM, method.family.version)
            shared = [version, data.checksum, config.kind, task.protocol(method), method.coder]
            stem, cost = digest([shared, slot]), task.cost(method, slot, data)
            for seed in range(task.seeds):
                draw = task.draw(method, seed)
                units.append(Unit(digest([stem, seed, draw]), name, seed, draw, slot.atoms, cost))
    return Plan(config, data.checksum, units, skipped)


def group(units: Iterable[Unit], key: Callable[[Unit], Hashable]) -> list[list[Unit]]:
    groups = defaultdict(list)
    for unit in units:
        groups[key(unit)].append(unit)
    return list(groups.values())


def total_cost(units: Iterable[Unit]) -> float:
    return sum(unit.cost for unit in units)


def batches(units: list[Unit], workers: int = 1) -> list[list[Unit]]:
    """The units that share a dictionary, draw by draw so that seeds finish early.

    A batch that would keep the other workers waiting is split by method.
    """
    result, fair = [], total_cost(units) / (2 * workers)
    for batch in group(units, lambda unit: (unit.draw, unit.atoms)):
        too_long = workers > 1 and total_cost(batch) > fair
        result += [part for part in pack(batch, workers) if part] if too_long else [batch]
    return sorted(result, key=lambda batch: (batch[0].draw or 0, -total_cost(batch)))


def pack(units: list[Unit], n_parts: int) -> list[list[Unit]]:
    """Split into parts of similar cost. One method's units on one dictionary stay together."""
    pieces = group(units, lambda unit: (unit.method, unit.draw, unit.atoms))
    pieces.sort(key=lambda piece: (-total_cost(piece), piece[0].key))
    parts: list[list[Unit]] = [[] for _ in range(n_parts)]
    loads = [(0.0, number) for number in range(n_parts)]
    for piece in pieces:
        load, number = loads[0]
        parts[number] += piece
        heapq.heapreplace(loads, (load + total_cost(piece), number))
    return parts
