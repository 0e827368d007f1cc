"""The units of work that a config asks for."""

from dataclasses import dataclass

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.experiment.config import Config
from lsgc_cli.experiment.units import Unit, digest

MAX_UNITS = 100_000


@dataclass(frozen=True)
class Plan:
    config: Config
    checksum: str
    units: list[Unit]
    skipped: int
    """How many grid points cannot exist, counted over methods and sizes."""


def make_plan(config: Config, data: Dataset) -> Plan:
    """A unit's key hashes all that decides its numbers, and nothing else."""
    task = config.task
    shapes = task.splitter.shapes(data)
    units: list[Unit] = []
    skipped = 0
    for name in task.methods:
        method = task.method(name)
        slots = task.slots(method, shapes)
        skipped += sum(len(method.spec.points()) - len(slot.points) for slot in slots)
        slots = [slot for slot in slots if slot.points]
        if not slots:
            raise InputError(
                f"methods: {name!r} has no grid point that can exist: its neighbors outnumber "
                "the atoms, or the atoms outnumber the rows; change dictionary.sizes"
            )
        if len(units) + len(slots) * task.seeds > MAX_UNITS:
            raise InputError(f"methods × seeds × sizes is over the limit of {MAX_UNITS:,} units")
        protocol = task.model_dump(exclude={"seeds", "methods", "dictionary"})
        protocol |= {"sample": task.dictionaries.sample} if method.has_dictionary else {}
        coder = task.methods[name]["coder"]
        for slot in slots:
            stem = digest([[method.version, data.checksum, config.kind, protocol, coder], slot])
            cost = sum(
                method.cost(
                    shape, task.dictionaries.count_atoms(slot.atoms, shape.rows), slot.points
                )
                for shape in shapes
            )
            for seed in range(task.seeds):
                draw = task.splitter.draw(seed, method.is_random)
                units.append(Unit(digest([stem, seed, draw]), name, seed, draw, slot.atoms, cost))
    return Plan(config, data.checksum, units, skipped)
