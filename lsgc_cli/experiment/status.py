"""The state of each planned unit."""

from collections import defaultdict

from lsgc_cli.experiment import slurm
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit

STATES = ("done", "running", "queued", "failed", "missing")


def survey(units: list[Unit], store: Store) -> tuple[dict[str, list[Unit]], list[str]]:
    """The units in each state, and the SLURM tasks that ended without finishing theirs."""
    # SLURM is asked first, so that a task which ends meanwhile is seen as done and not as lost.
    placements = slurm.placements(store)
    keys = [unit.key for unit in units]
    done, failed = store.done(keys), store.failures(keys)
    states, lost = defaultdict(list), set()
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
            lost |= {placement.task} if placement else set()
        states[state].append(unit)
    return {state: states[state] for state in STATES}, sorted(lost)
