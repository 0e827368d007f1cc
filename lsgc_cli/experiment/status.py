"""Finding the state of each planned unit, for ``lsgc status``."""

from collections import defaultdict

from lsgc_cli.experiment import slurm
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit

STATES = ("done", "running", "queued", "failed", "missing")
"""The states of a unit, in the order in which they are shown."""


def survey(units: list[Unit], store: Store) -> tuple[dict[str, list[Unit]], list[str]]:
    """Return the units in each state, and the SLURM tasks that ended with units still missing."""
    # SLURM is asked first, so that a task which ends meanwhile is seen as done and not as lost.
    placements = slurm.placements(store)
    keys = [unit.key for unit in units]
    done = store.done(keys)
    failed = store.failures(keys)
    states = defaultdict(list)
    lost = set()
    for unit in units:
        placement = placements.get(unit.key)
        if unit.key in done:
            state = "done"
        elif unit.key in failed:
            state = "failed"
        elif placement and placement.state:
            state = "running" if placement.state in ("RUNNING", "COMPLETING") else "queued"
        else:
            state = "missing"
            if placement:
                lost.add(placement.task)
        states[state].append(unit)
    return {state: states[state] for state in STATES}, sorted(lost)
