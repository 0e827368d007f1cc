"""A config, planned against its data and its store."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lsgc_cli.errors import InputError, unknown
from lsgc_cli.experiment.batch import Job
from lsgc_cli.experiment.collect import announce
from lsgc_cli.experiment.config import Config
from lsgc_cli.experiment.plan import Plan, make_plan
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, pack


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    job: Job
    store: Store
    advice: list[str]

    @classmethod
    def prepare(cls, config: Config, results: Path, data_dir: Path) -> Self:
        """Fetch the data, check the config against it, and plan. Writes no results."""
        data = config.dataset.load(data_dir, config.task.REAL_TARGET)
        plan, folder = make_plan(config, data), results / config.name
        job = Job(config.resolved(folder), plan.checksum, folder.resolve(), data_dir.resolve())
        advice = config.task.advice(data) if config.dataset.path else []
        return cls(plan, job, Store(folder), advice)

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
        self.store.discard("units", (unit.key for unit in redo))
        announce(self.plan, self.store)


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
