"""Running methods on a task's trials, and scoring what they predict."""

import json
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.methods.base import Method, Outcome, Rows
from lsgc_cli.methods.preprocess import preprocess
from lsgc_cli.methods.search import Choice, Search
from lsgc_cli.protocols.shared import SharedWork
from lsgc_cli.protocols.splits import Split, TableRow
from lsgc_cli.protocols.task import Task

Run = dict[str, Any]
"""A row of runs.csv, less the columns that its unit supplies."""
Wanted = tuple[int, TableRow]
"""A trial, by its seed and its row of the table."""


class Solver:
    """What the methods of one draw and dictionary size share."""

    def __init__(
        self, task: Task, data: Dataset, draw: int | None, size: float | None, shared: SharedWork
    ) -> None:
        self.task, self.size, self.shared = task, size, shared
        self.metrics, self.splitter = task.scoring(), task.splitter
        self.shapes = self.splitter.shapes(data)
        self.splits = self.splitter.splits(data, draw or 0)

    def solve(self, method: Method, wanted: Collection[Wanted]) -> dict[Wanted, list[Run]]:
        runs: dict[Wanted, list[Run]] = {trial: [] for trial in wanted}
        for split, outcome in self.outcomes(method, wanted):
            trial = outcome.choice.trial
            conditions = dict(zip(self.splitter.conditions, split.conditions, strict=True))
            runs[trial.seed, (*split.conditions, str(trial.setting))] += [
                _run(outcome.choice, metric, value) | conditions
                for metric, value in self.score(split, outcome).items()
            ]
        return runs

    def outcomes(
        self, method: Method, wanted: Collection[Wanted]
    ) -> Iterator[tuple[Split, Outcome]]:
        points = self.task.slot(method, self.size, self.shapes).points
        for split in self.splits:
            trials = [
                trial
                for seed in dict.fromkeys(seed for seed, _ in wanted)
                for trial in split.trials(seed)
                if (seed, (*split.conditions, str(trial.setting))) in wanted
            ]
            if trials:
                rows, search = self._rows(split, method), Search(points, self.metrics[0])
                yield from ((split, outcome) for outcome in method.predict(rows, trials, search))

    def score(self, split: Split, outcome: Outcome) -> dict[str, float]:
        tested = split.tested(outcome.choice.trial)
        truth, predicted = split.data.y[tested], outcome.predicted[tested]
        return {m.name: m(truth, predicted) for m in self.metrics} | dict(outcome.measures)

    def _rows(self, split: Split, method: Method) -> Rows:
        steps, n_fitted, dictionaries = (
            method.spec.preprocess,
            split.n_fitted,
            self.task.dictionaries,
        )

        def prepare() -> Array:
            return split.finish(preprocess(split.data.X, steps, n_fitted))

        scope = [split.name, steps]
        return Rows(
            self.shared.get(scope, {}, prepare),
            n_fitted,
            dictionaries.count_atoms(self.size, n_fitted),
            dictionaries.sample,
            split.seed,
            partial(self.shared.get, scope, keep=self.splitter.is_shared),
        )


def _run(choice: Choice, metric: str, value: float) -> Run:
    point = choice.point | choice.settings
    rest = {key: item for key, item in point.items() if key != "steps" and item is not None}
    numbers = zip(("value", "cv_score", "cv_loss"), (value, *choice.cv), strict=False)
    return {
        "setting": str(choice.trial.setting),
        "metric": metric,
        **{name: float(f"{number:.8g}") for name, number in numbers},
        "steps": point.get("steps"),
        "params": json.dumps(rest, sort_keys=True),
    }
