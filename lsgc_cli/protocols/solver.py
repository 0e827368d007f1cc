"""Running methods on a task's trials, and scoring what they predict."""

import json
import math
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.methods.base import Method, Outcome, PreprocessedRows
from lsgc_cli.methods.preprocess import preprocess
from lsgc_cli.methods.query import Chooser
from lsgc_cli.methods.search import Choice, Scores, Search, Trial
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
    bought: list[int] | None = None
    """In active learning, the trial's rows in order, by their positions in the whole data."""


class Solver:
    """What the methods of one draw and dictionary size share."""

    def __init__(
        self, task: Task, data: Dataset, draw: int | None, size: float | None, shared: SharedWork
    ) -> None:
        self.task, self.data, self.draw, self.size = task, data, draw or 0, size
        self.metrics, self.splitter, self.shared = task.scoring(), task.splitter, shared
        self.shapes = task.shapes(data)
        self.wants_scores = any(metric.needs for metric in self.metrics)
        self._n_classes = len(data.classes or ())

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
            bought = split.in_data(trial.rows).tolist() if split.buy else None
            scored = Scored(choice.rank, runs, kept, bought)
            found[trial.seed, split.table_row(trial)].append(scored)
        return {trial: sorted(scored, key=lambda s: s.rank) for trial, scored in found.items()}

    def outcomes(
        self, method: Method, wanted: Collection[Wanted]
    ) -> Iterator[tuple[Split, Outcome]]:
        points = self.task.slot(method, self.size, self.shapes).points
        new_search = partial(Search, points, self.metrics, method.spec.sweep, self._n_classes)
        make_splits = partial(self.splitter.splits, self.data, self.draw)
        for split in self.shared.get("splits", self.draw, make_splits):
            trials = []
            for trial in self._trials(split, method, wanted, new_search):
                if (trial.seed, split.table_row(trial)) not in wanted:
                    continue
                if trial.has_one_class:
                    only = np.zeros(len(split.data.y), int)
                    sure = Scores(np.ones((len(only), 1)), True)
                    yield split, Outcome(Choice(trial, {}), only, scores=sure)
                else:
                    trials.append(trial)
            if trials:
                rows = self._rows(split, method.spec.preprocess)
                for outcome in method.predict(rows, trials, new_search()):
                    yield split, outcome

    def _trials(
        self,
        split: Split,
        method: Method,
        wanted: Collection[Wanted],
        new_search: Callable[[], Search],
    ) -> Iterator[Trial]:
        """At least the wanted ones. A method with a query first buys their labels."""
        seeds = dict.fromkeys(seed for seed, _ in wanted)
        if not (method.query and split.buy):
            yield from (trial for seed in seeds for trial in split.trials(seed))
            return
        pool = np.flatnonzero(split.data.labelled[: split.n_fitted])
        shown = self._rows(split, method.query.preprocess)
        rows = self._rows(split, method.spec.preprocess).for_rounds()
        score = partial(self._scores_in_round, method, rows, new_search)
        for seed in seeds:
            chooser = Chooser(method.query, shown, pool, seed, score)
            yield from split.buy(seed, chooser.choose, [r[-1] for s, r in wanted if s == seed])

    def _scores_in_round(
        self,
        method: Method,
        rows: PreprocessedRows,
        new_search: Callable[[], Search],
        bought: Trial,
    ) -> Array | None:
        (outcome,) = method.predict(rows, [bought], new_search())
        if outcome.scores is None or bought.classes is None:
            return None
        return outcome.scores.among(bought.classes, self._n_classes).values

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
        return outcome.scores.of(rows).among(classes, self._n_classes)

    def _predictions(self, split: Split, outcome: Outcome) -> dict[str, Array]:
        trial, y = outcome.choice.trial, split.data.y
        labelled = np.zeros(len(y), bool)
        labelled[trial.rows] = True
        arrays = {
            "row": split.in_data(np.arange(len(y))),
            "labelled": labelled,
            "tested": split.tested(trial),
            "truth": y,
            "predicted": trial.decode(outcome.predicted),
        }
        if trial.validation:
            arrays["validation"] = np.isin(np.arange(len(y)), trial.validation.rows)
        if self.wants_scores:
            chances = np.full((len(y), self._n_classes), np.nan, np.float32)
            if (scores := self._scores(outcome, slice(None))) and scores.are_probabilities:
                chances[:] = scores.values
            arrays["probabilities"] = chances
        return arrays

    def _rows(self, split: Split, steps: list[Any]) -> PreprocessedRows:
        dictionaries = self.task.dictionaries

        def prepare() -> Array:
            return split.finish(preprocess(split.data.X, steps, split.n_fitted, split.data.links))

        scope = [split.name, steps]
        return PreprocessedRows(
            self.shared.get(scope, "rows", prepare),
            split.n_fitted,
            dictionaries.count_atoms(self.size, split.n_fitted),
            dictionaries.sample,
            self.draw,
            split.seed,
            partial(self.shared.get, scope, keep=self.splitter.is_shared),
            self.wants_scores,
            None if steps else split.data.block,
            partial(self.shared.get, scope),
            links=split.data.links,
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
