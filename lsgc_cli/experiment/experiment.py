"""A config, planned against its data and its store."""

import logging
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.datasets.link_files import describe_links
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.experiment import family, queries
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
from lsgc_cli.experiment.plan import MAX_UNITS, Plan, make_plan
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, pack
from lsgc_cli.experiment.vary import Combination
from lsgc_cli.methods.user_code import noticing_unfollowed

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
    siblings: Sequence[Combination] = ()
    """All the combinations of its config's `vary`."""
    borrowed: frozenset[Unit] = frozenset()
    """The units that an earlier one of those computes."""

    @classmethod
    def prepare(cls, config: Config, data: Dataset, results: Path, data_dir: Path) -> Self:
        """Check the config against its data, and plan. Writes no results."""
        with redirect_stdout(sys.stderr), noticing_unfollowed() as unfollowed:
            plan, folder = make_plan(config, data), results / config.title
        job = Job(
            config.resolved(folder),
            plan.checksum,
            folder.resolve(),
            data_dir.resolve(),
            plan.code,
            plan.layout.identities,
            config.task.splitter.identity(),
        )
        advice = unfollowed + (config.task.advice(data) if config.dataset.path else [])
        columns = data.encoder.summary() if config.dataset.path and data.encoder else ""
        if data.links is not None and (config.dataset.path or config.dataset.links):
            columns = f"{columns}\n{describe_links(data.links)}".strip()
        store = Store(folder, is_shared=True if config.combination else None)
        return cls(plan, job, store, advice, columns, inherited_units(plan, store))

    def missing(self, units: list[Unit]) -> list[Unit]:
        return [unit for unit in self.store.missing(units) if unit.key not in self.inherited]

    def select(self, only: Sequence[str] = (), shard: tuple[int, int] = (0, 1)) -> list[Unit]:
        """The units of these methods, or of all, within a fixed share of the whole plan."""
        index, count = shard
        if combination := self.plan.config.combination:
            index += self.siblings.index(combination)  # Or the first share always has the most.
        own = [unit for unit in self.plan.units if unit not in self.borrowed]
        share = set(pack(own, count)[index % count])
        return [u for u in self.plan.units if u in share and (not only or u.method in only)]

    def check_folder(self, whole: bool) -> None:
        """Refuse to overwrite files that no store could bring back."""
        folder = self.store.experiment
        if not (folder / "config.yaml").exists() or self.store.plan_file.exists():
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
        folder = self.store.experiment
        family.announce(folder.parent if self.siblings else folder, self.siblings)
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
        found = gather(self.record, self.store)
        for method in queries.irreproducible(found.bought):
            log.warning(
                "%s bought other rows than before, so its budgets are not of one sequence. Take "
                "its randomness from the constructor's `random_state`, or use --force",
                method,
            )
        return found

    @cached_property
    def record(self) -> PlanRecord:
        return record_of(self.plan, self.store)


def prepare_all(
    configs: Sequence[tuple[object, list[Config]]],
    only: Sequence[str],
    shard: tuple[int, int],
    results: Path,
    data_dir: Path,
) -> list[Experiment]:
    """Check every config before any of them runs. Each comes as its source and experiments."""
    methods = dict.fromkeys(name for _, each in configs for c in each for name in c.task.methods)
    for name in only:
        if name not in methods:
            raise InputError(f"--only: {unknown('method', name, methods)}")
    experiments, names = [], set()
    for source, each in configs:
        if (name := each[0].title.partition("/")[0]) in names:
            raise InputError(f"{source}: two configs are named {name!r}; rename one")
        names.add(name)
        try:
            experiments += _prepare_family(each, results, data_dir)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    for experiment in experiments:
        experiment.check_folder(whole=not only and shard[1] == 1)
    return experiments


def _prepare_family(configs: list[Config], results: Path, data_dir: Path) -> list[Experiment]:
    siblings = [config.combination for config in configs if config.combination]
    experiments, planned, source = [], set[tuple[str, str]](), None
    for config in configs:
        try:
            if source != config.data_source:
                source, data = config.data_source, config.load_data(data_dir)
            experiment = Experiment.prepare(config, data, results, data_dir)
        except InputError as error:
            raise InputError(f"{config.name}: {error}" if siblings else str(error)) from None
        units = experiment.plan.units
        borrowed = frozenset(unit for unit in units if (unit.key, unit.method) in planned)
        experiments.append(replace(experiment, siblings=siblings, borrowed=borrowed))
        planned.update((unit.key, unit.method) for unit in units)
        if len(planned) > MAX_UNITS:
            raise InputError(f"vary: the combinations are over the limit of {MAX_UNITS:,} units")
    return experiments
