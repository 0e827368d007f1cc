"""A config, planned against its data and its store."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from lsgc_cli.errors import InputError, unknown
from lsgc_cli.experiment.batch import Job
from lsgc_cli.experiment.collect import (
    Collected,
    PlanRecord,
    announce,
    gather,
    planned_units,
    record_of,
)
from lsgc_cli.experiment.config import Config
from lsgc_cli.experiment.migration import inherited_units
from lsgc_cli.experiment.plan import Plan, make_plan
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, pack

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    job: Job
    store: Store
    advice: list[str]
    columns: str
    """How the columns of a user's table were taken."""
    inherited: dict[str, dict[str, Any]]
    """The units that the store has in an earlier format, by key. `begin` converts them."""

    @classmethod
    def prepare(cls, config: Config, results: Path, data_dir: Path) -> Self:
        """Fetch the data, check the config against it, and plan. Writes no results."""
        data = config.dataset.load(data_dir, config.task.REAL_TARGET)
        plan, folder = make_plan(config, data), results / config.name
        job = Job(
            config.resolved(folder),
            plan.checksum,
            folder.resolve(),
            data_dir.resolve(),
            plan.code,
            plan.layout.identities,
        )
        advice = config.task.advice(data) if config.dataset.path else []
        columns = data.encoder.summary() if config.dataset.path and data.encoder else ""
        store = Store(folder)
        return cls(plan, job, store, advice, columns, inherited_units(plan, store))

    def missing(self, units: list[Unit]) -> list[Unit]:
        return [unit for unit in self.store.missing(units) if unit.key not in self.inherited]

    def select(self, only: Sequence[str] = (), shard: tuple[int, int] = (0, 1)) -> list[Unit]:
        """The units of these methods, or of all, within a fixed share of the whole plan."""
        index, count = shard
        share = set(pack(self.plan.units, count)[index])
        return [u for u in self.plan.units if u in share and (not only or u.method in only)]

    def check_folder(self, whole: bool) -> None:
        """Refuse to overwrite files that no store could bring back."""
        folder = self.store.experiment
        if not (folder / "config.yaml").exists() or (self.store.folder / "plan.json").exists():
            return
        if not (folder / "provenance.json").exists():
            raise InputError(f"{folder / 'config.yaml'} would be overwritten; use other --results")
        if not whole:
            raise InputError(
                f"{folder} has results but no store, so a partial run would drop some; "
                "run it whole, or use other --results"
            )

    def begin(self, redo: Sequence[Unit] = ()) -> None:
        """Point the result files at this plan, and forget the units to be computed again."""
        self.store.tidy()
        for key, record in self.inherited.items():
            self.store.save_unit(key, record)
        self.store.discard("units", (unit.key for unit in redo))
        announce(self.record, self.store)

    def end(self) -> Collected:
        """Write the result files. The results are this plan's, whoever else uses the folder."""
        announced = planned_units(self.store) or self.plan.units
        if [unit.key for unit in announced] != [unit.key for unit in self.plan.units]:
            log.warning(
                "another run, with other settings, also uses %s; the files there show whichever "
                "ends last. Give each run its own `name`",
                self.store.experiment,
            )
        announce(self.record, self.store)
        return gather(self.record, self.store)

    @cached_property
    def record(self) -> PlanRecord:
        return record_of(self.plan, self.store)


def prepare_all(
    paths: Sequence[Path],
    overrides: Sequence[str],
    only: Sequence[str],
    shard: tuple[int, int],
    results: Path,
    data_dir: Path,
) -> list[Experiment]:
    """Check every config before any of them runs."""
    configs = [Config.load(path, overrides) for path in paths]
    methods = dict.fromkeys(name for config in configs for name in config.task.methods)
    for name in only:
        if name not in methods:
            raise InputError(f"--only: {unknown('method', name, methods)}")
    experiments = []
    for number, (path, config) in enumerate(zip(paths, configs, strict=True)):
        if any(other.name == config.name for other in configs[:number]):
            raise InputError(f"{path}: two configs are named {config.name!r}; rename one")
        try:
            experiments.append(Experiment.prepare(config, results, data_dir))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        experiments[-1].check_folder(whole=not only and shard[1] == 1)
    return experiments
