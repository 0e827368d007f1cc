"""The unit of work, and ways to share units out."""

import hashlib
import heapq
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple


class Unit(NamedTuple):
    """One method's results for one seed, dictionary size and row of the table."""

    key: str
    method: str
    seed: int
    draw: int | None
    atoms: int | float | None
    cost: float
    row: tuple[str, ...] = ()
    """Its conditions and setting. A unit of format 1 has none: it holds every row."""

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Unit":
        unit = cls(*fields)
        return unit._replace(row=tuple(unit.row))


def digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:32]


def group(units: Iterable[Unit], key: Callable[[Unit], Hashable]) -> list[list[Unit]]:
    groups = defaultdict(list)
    for unit in units:
        groups[key(unit)].append(unit)
    return list(groups.values())


def total_cost(units: Iterable[Unit]) -> float:
    return sum(unit.cost for unit in units)


def batches(units: list[Unit], workers: int = 1) -> list[list[Unit]]:
    """The units that share a draw, and so their rows, draw by draw so that seeds finish early.

    The last draws, which would keep the other workers waiting, are split into their `pieces`. These
    go by dictionary, the largest first, so that the run ends on short ones.
    """
    result: list[list[Unit]] = []
    left = total_cost(units)
    for draw in sorted(group(units, lambda unit: unit.draw), key=lambda draw: draw[0].draw or 0):
        left -= total_cost(draw)
        if workers == 1 or left >= 0.9 * (workers - 1) * total_cost(draw):
            # On a first run, neighbouring workers then compile different kernels for each other.
            parts = pieces(draw)[:: -1 if len(result) % 2 else 1]
            result.append([unit for part in parts for unit in part])
            continue
        for same in sorted(group(draw, lambda unit: unit.atoms), key=total_cost, reverse=True):
            result += sorted(pieces(same), key=total_cost, reverse=True)
    return result


def pieces(units: Iterable[Unit]) -> list[list[Unit]]:
    """The units that are computed together: one method's, on one dictionary."""
    return group(units, lambda unit: (unit.method, unit.draw, unit.atoms))


def pack(units: list[Unit], n_parts: int) -> list[list[Unit]]:
    """Split into parts of similar cost. Each of the `pieces` stays whole."""
    parts: list[list[Unit]] = [[] for _ in range(n_parts)]
    loads = [(0.0, number) for number in range(n_parts)]
    for piece in sorted(pieces(units), key=lambda piece: (-total_cost(piece), piece[0].key)):
        load, number = loads[0]
        parts[number] += piece
        heapq.heapreplace(loads, (load + total_cost(piece), number))
    return parts
