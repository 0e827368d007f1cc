"""The unit of work, and the ways in which units are shared out among workers and shards.

Units are grouped at two levels. A *piece* is one method's units for one draw and dictionary size,
which are computed in one call. A *batch* is one or more pieces of the same draw, which one worker
computes in turn.
"""

import hashlib
import heapq
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

_BUSY_SHARE = 0.9
"""A draw stays whole if later draws can occupy the other workers for this share of its time.

No measurement is on record for this value.
"""


class Unit(NamedTuple):
    """One method's work for one seed, dictionary size and row of the results table.

    plan.json stores the fields by position, and a queued SLURM task unpickles this class.
    """

    key: str
    """A hash of all that decides the unit's numbers. It names the unit's file in the store."""
    method: str
    seed: int
    draw: int | None
    """Units of one draw share splits and dictionaries. None means that no draw affects the unit."""
    atoms: int | float | None
    """The dictionary size: a count, a share of the rows, or None without a dictionary."""
    cost: float
    """A rough estimate of the running time, in seconds."""
    row: tuple[str, ...] = ()
    """The row's conditions and setting. It is empty in format 1, whose units held every row."""

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Unit":
        """Rebuild a unit from plan.json, in which its `row` has become a list."""
        unit = cls(*fields)
        return unit._replace(row=tuple(unit.row))


def digest(description: Any) -> str:
    """Return a hash of 32 hexadecimal digits for any value that JSON can hold."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:32]


def group(units: Iterable[Unit], key: Callable[[Unit], Hashable]) -> list[list[Unit]]:
    """Group the units by `key(unit)`, in order of first appearance."""
    groups = defaultdict(list)
    for unit in units:
        groups[key(unit)].append(unit)
    return list(groups.values())


def total_cost(units: Iterable[Unit]) -> float:
    return sum(unit.cost for unit in units)


def pieces(units: Iterable[Unit]) -> list[list[Unit]]:
    """Group the units that are computed together: those of one method, draw and dictionary size."""
    return group(units, lambda unit: (unit.method, unit.draw, unit.atoms))


def batches(units: list[Unit], workers: int = 1) -> list[list[Unit]]:
    """Divide the units into batches for this many workers, in the order in which they should run.

    As a rule, a batch is a whole draw, because a draw's units share their preprocessed rows. The
    draws come in order, so that the first seeds finish early.

    A whole draw near the end would keep the other workers waiting, so there each piece is a batch.
    Those batches are ordered by dictionary size and then by piece, the costliest first, so that the
    run ends on short ones.
    """
    result: list[list[Unit]] = []
    remaining_cost = total_cost(units)
    draws = sorted(group(units, lambda unit: unit.draw), key=lambda draw: draw[0].draw or 0)
    for draw in draws:
        remaining_cost -= total_cost(draw)
        if workers == 1 or remaining_cost >= _BUSY_SHARE * (workers - 1) * total_cost(draw):
            in_order = pieces(draw)
            # Every other batch runs backwards. On a first run, neighbouring workers then compile
            # different kernels at the same time, and each finds the other's in the cache.
            if len(result) % 2:
                in_order.reverse()
            result.append([unit for piece in in_order for unit in piece])
        else:
            by_size = group(draw, lambda unit: unit.atoms)
            for same_size in sorted(by_size, key=total_cost, reverse=True):
                result += sorted(pieces(same_size), key=total_cost, reverse=True)
    return result


def pack(units: list[Unit], n_parts: int) -> list[list[Unit]]:
    """Split the units into parts of similar cost, for shards or SLURM tasks. Some may be empty.

    Each piece stays whole. The costliest piece goes first, always to the part with the least cost.
    """
    parts: list[list[Unit]] = [[] for _ in range(n_parts)]
    loads = [(0.0, index) for index in range(n_parts)]  # A heap of each part's cost so far.
    for piece in sorted(pieces(units), key=lambda piece: (-total_cost(piece), piece[0].key)):
        load, index = loads[0]
        parts[index] += piece
        heapq.heapreplace(loads, (load + total_cost(piece), index))
    return parts
