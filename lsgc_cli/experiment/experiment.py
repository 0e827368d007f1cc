"""An experiment: a config that has been planned against its data and its store."""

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
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.experiment import family, queries
from lsgc_cli.experiment.batch import Job
from lsgc_cli.experiment.collect import make_current, planned_units, serialise_plan
from lsgc_cli.experiment.config import Config
from lsgc_cli.experiment.gathering import Collected, StoredPlan, gather
from lsgc_cli.experiment.migration import inherited_units
from lsgc_cli.experiment.plan import MAX_UNITS, Plan, make_plan
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, pack
from lsgc_cli.experiment.vary import Combination
from lsgc_cli.methods.user_code import warn_of_untracked_modules

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Experiment:
    """A plan with its store.

    A caller picks units with `select` and `missing`, calls `begin`, has the units computed locally
    or on a cluster, and calls `end`.
    """

    plan: Plan
    job: Job
    store: Store
    advice: list[str]
    """Warnings about the data or the user's code, to be shown once."""
    data_description: str
    """A description of how a user's table and links were read. It is empty for built-in data."""
    inherited: dict[str, dict[str, Any]]
    """The units that the store has in format 1, converted and by key. `begin` stores them."""
    siblings: Sequence[Combination] = ()
    """All combinations of the config's `vary`, this experiment's included."""
    borrowed: frozenset[Unit] = frozenset()
    """The units that an earlier combination also has, and therefore computes."""

    @classmethod
    def prepare(cls, config: Config, data: Dataset, results: Path, data_dir: Path) -> Self:
        """Check the config against its data, and plan the work. This writes no results."""
        # Planning imports the user's modules. Whatever they print must stay out of the table.
        with redirect_stdout(sys.stderr), warn_of_untracked_modules() as untracked_warnings:
            plan = make_plan(config, data)
        folder = results / config.title
        job = Job(
            values=config.resolved(folder),
            checksum=plan.checksum,
            folder=folder.resolve(),
            data_dir=data_dir.resolve(),
            code=plan.code,
            identities=plan.layout.identities,
            splitter=config.task.splitter.identity(),
        )
        advice = untracked_warnings + (
            config.task.preprocessing_warnings(data) if config.dataset.path else []
        )
        data_description = data.encoder.summary() if config.dataset.path and data.encoder else ""
        if data.links is not None and (config.dataset.path or config.dataset.links):
            data_description = f"{data_description}\n{describe_links(data.links)}".strip()
        store = Store(folder, is_shared=True if config.combination else None)
        return cls(plan, job, store, advice, data_description, inherited_units(plan, store))

    def missing(self, units: list[Unit]) -> list[Unit]:
        """Return the units that the store has in neither the current format nor format 1."""
        return [unit for unit in self.store.missing(units) if unit.key not in self.inherited]

    def select(self, only: Sequence[str] = (), shard: tuple[int, int] = (0, 1)) -> list[Unit]:
        """Return the units of one shard that belong to the methods in `only`, or to any if empty.

        `shard` is (index, number of shards). The whole plan is divided, so a unit's shard depends
        on neither `only` nor what is stored.
        """
        index, n_shards = shard
        if self.plan.config.combination:
            # Rotate the shards, or the first would get the most work in every combination.
            index += self.siblings.index(self.plan.config.combination)
        own = [unit for unit in self.plan.units if unit not in self.borrowed]
        in_shard = set(pack(own, n_shards)[index % n_shards])
        return [u for u in self.plan.units if u in in_shard and (not only or u.method in only)]

    def check_folder(self, is_whole_run: bool) -> None:
        """Raise an error if the run would overwrite files that no store could bring back."""
        folder = self.store.experiment
        if not (folder / "config.yaml").exists() or self.store.plan_file.exists():
            return
        if not (folder / "provenance.json").exists():
            raise InputError(f"{folder / 'config.yaml'} would be overwritten; use other --results")
        if not is_whole_run:
            raise InputError(
                f"{folder} has results but no store, so a partial run would drop some; "
                "run it whole, or use other --results"
            )

    def begin(self, redo: Sequence[Unit] = ()) -> None:
        """Make this the folder's current plan, and delete the units in `redo` from the store."""
        folder = self.store.experiment
        family.set_members(folder.parent if self.siblings else folder, self.siblings)
        self.store.remove_stale_temporaries()
        for key, content in self.inherited.items():
            self.store.save_unit(key, content)
        self.store.discard("units", (unit.key for unit in redo))
        make_current(self._stored_plan, self.store)

    def end(self) -> Collected:
        """Write the result files, and return this plan's results.

        The results are this plan's even if another run has meanwhile used the same folder.
        """
        current = planned_units(self.store) or self.plan.units
        if [unit.key for unit in current] != [unit.key for unit in self.plan.units]:
            log.warning(
                "another run, with other settings, also uses %s; the files there show whichever "
                "ends last. Give each run its own `name`",
                self.store.experiment,
            )
        make_current(self._stored_plan, self.store)
        collected = gather(self._stored_plan, self.store)
        for method in queries.irreproducible_methods(collected.bought):
            log.warning(
                "%s bought other rows than before, so its budgets are not of one sequence. Take "
                "its randomness from the constructor's `random_state`, or use --force",
                method,
            )
        return collected

    @cached_property
    def _stored_plan(self) -> StoredPlan:
        """The content of plan.json. It is cached, as it depends on what `begin` found missing."""
        return serialise_plan(self.plan, self.store)


def prepare_all(
    configs: Sequence[tuple[object, list[Config]]],
    only: Sequence[str],
    shard: tuple[int, int],
    results: Path,
    data_dir: Path,
) -> list[Experiment]:
    """Check and plan every config, so that a mistake in any is found before the first one runs.

    Each item of `configs` is a source, such as a file's path, which error messages name, and the
    configs of that source's experiments. `only` and `shard` are as for `Experiment.select`.
    """
    every_config = [config for _, own_configs in configs for config in own_configs]
    methods = dict.fromkeys(name for config in every_config for name in config.task.methods)
    for name in only:
        if name not in methods:
            raise InputError(f"--only: {unknown_name_error('method', name, methods)}")
    experiments = []
    names = set()
    for source, own_configs in configs:
        name = own_configs[0].title.partition("/")[0]
        if name in names:
            raise InputError(f"{source}: two configs are named {name!r}; rename one")
        names.add(name)
        try:
            experiments += _prepare_family(own_configs, results, data_dir)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    for experiment in experiments:
        experiment.check_folder(is_whole_run=not only and shard[1] == 1)
    return experiments


def _prepare_family(configs: list[Config], results: Path, data_dir: Path) -> list[Experiment]:
    """Plan the experiments of one source. A unit that several have is left to the first of them."""
    siblings = [config.combination for config in configs if config.combination]
    experiments = []
    planned: set[tuple[str, str]] = set()
    loaded_source = None
    for config in configs:
        try:
            if config.data_source != loaded_source:
                data = config.load_data(data_dir)
                loaded_source = config.data_source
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
