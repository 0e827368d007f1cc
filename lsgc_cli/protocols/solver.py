"""Running methods on a task's trials, and scoring what they predict."""

import json
import math
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.methods.base import Method, Outcome, Rows
from lsgc_cli.methods.preprocess import preprocess
from lsgc_cli.methods.search import Choice, Scores, Search
from lsgc_cli.protocols.shared import SharedWork
from lsgc_cli.protocols.splits import Split, TableRow
from lsgc_cli.protocols.task import Task

Run = dict[str, Any]
"""A row of runs.csv, less the columns that its unit supplies."""
Wanted = tuple[int, TableRow]
"""A trial, by its seed and its row of the table."""


class Scored(NamedTuple):
    """One outcome: a run for each metric and, if they are to be saved, its predictions."""

    rank: tuple[float, ...]
    runs: list[Run]
    predictions: dict[str, Array]


class Solver:
    """What the methods of one draw and dictionary size share."""

    def __init__(
        self, task: Task, data: Dataset, draw: int | None, size: float | None, shared: SharedWork
    ) -> None:
        self.task, self.data, self.draw, self.size = task, data, draw or 0, size
        self.metrics, self.splitter, self.shared = task.scoring(), task.splitter, shared
        self.shapes = self.splitter.shapes(data)
        self.wants_scores = any(metric.needs for metric in self.metrics)

    def solve(self, method: Method, wanted: Collection[Wanted]) -> dict[Wanted, list[Scored]]:
        """Each trial's outcomes. Where validation ranks several, the best comes first."""
        found: dict[Wanted, list[Scored]] = {trial: [] for trial in wanted}
        for split, outcome in self.outcomes(method, found.keys()):
            choice, trial = outcome.choice, outcome.choice.trial
            conditions = dict(zip(self.splitter.conditions, split.conditions, strict=True))
            runs = [
                _run(choice, *score) | conditions for score in self.score(split, outcome).items()
            ]
            kept = self._predictions(split, outcome) if self.task.save_predictions else {}
            found[trial.seed, split.table_row(trial)].append(Scored(choice.rank, runs, kept))
        return {trial: sorted(scored, key=lambda s: s.rank) for trial, scored in found.items()}

    def outcomes(
        self, method: Method, wanted: Collection[Wanted]
    ) -> Iterator[tuple[Split, Outcome]]:
        points = self.task.slot(method, self.size, self.shapes).points
        make_splits = partial(self.splitter.splits, self.data, self.draw)
        for split in self.shared.get("splits", self.draw, make_splits):
            trials = []
            for seed in dict.fromkeys(seed for seed, _ in wanted):
                for trial in split.trials(seed):
                    if (seed, split.table_row(trial)) not in wanted:
                        continue
                    if trial.has_one_class:
                        only = np.zeros(len(split.data.y), int)
                        sure = Scores(np.ones((len(only), 1)), True)
                        yield split, Outcome(Choice(trial, {}), only, scores=sure)
                    else:
                        trials.append(trial)
            if trials:
                search = Search(
                    points, self.metrics, method.spec.sweep, len(self.data.classes or ())
                )
                for outcome in method.predict(self._rows(split, method), trials, search):
                    yield split, outcome

    def score(self, split: Split, outcome: Outcome) -> dict[str, float]:
        trial = outcome.choice.trial
        tested = split.tested(trial)
        truth, predicted = split.data.y[tested], trial.decode(outcome.predicted[tested])
        scores = self._scores(outcome, tested)
        found = {metric.name: metric(truth, predicted, scores) for metric in self.metrics}
        values = {name: value for name, value in found.items() if value is not None}
        for name, value in values.items():
            if not math.isfinite(value):
                raise ValueError(f"the metric {name} came out as {value}")
        return values | dict(outcome.measures)

    def _scores(self, outcome: Outcome, rows: Any) -> Scores | None:
        """Those of some rows, over all the data's classes."""
        classes = outcome.choice.trial.classes
        if outcome.scores is None or classes is None or not self.wants_scores:
            return None
        return outcome.scores.of(rows).among(classes, len(self.data.classes or ()))

    def _predictions(self, split: Split, outcome: Outcome) -> dict[str, Array]:
        trial, y = outcome.choice.trial, split.data.y
        labelled = np.zeros(len(y), bool)
        labelled[trial.rows] = True
        arrays = {
            "row": np.arange(len(y)) if split.row_numbers is None else split.row_numbers,
            "labelled": labelled,
            "tested": split.tested(trial),
            "truth": y,
            "predicted": trial.decode(outcome.predicted),
        }
        if self.wants_scores:
            chances = np.full((len(y), len(self.data.classes or ())), np.nan, np.float32)
            if (scores := self._scores(outcome, slice(None))) and scores.are_probabilities:
                chances[:] = scores.values
            arrays["probabilities"] = chances
        return arrays

    def _rows(self, split: Split, method: Method) -> Rows:
        steps, dictionaries = method.spec.preprocess, self.task.dictionaries

        def prepare() -> Array:
            return split.finish(preprocess(split.data.X, steps, split.n_fitted))

        scope = [split.name, steps]
        return Rows(
            self.shared.get(scope, "rows", prepare),
            split.n_fitted,
            dictionaries.count_atoms(self.size, split.n_fitted),
            dictionaries.sample,
            self.draw,
            split.seed,
            partial(self.shared.get, scope, keep=self.splitter.is_shared),
            self.wants_scores,
            None if steps else split.data.block,
        )


def _run(choice: Choice, metric: str, value: float) -> Run:
    point = choice.point | choice.settings
    # An imported estimator may mean something else by this name.
    steps = point.pop("steps") if isinstance(point.get("steps"), int) else None
    numbers = zip(("value", "cv_score", "cv_loss"), (value, *choice.cv), strict=False)
    return {
        "setting": str(choice.trial.setting),
        "metric": metric,
        **{name: float(f"{number:.8g}") for name, number in numbers},
        "steps": steps,
        "params": json.dumps({k: v for k, v in point.items() if v is not None}, sort_keys=True),
    }
