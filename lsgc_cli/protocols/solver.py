"""Running methods on a task's trials, and scoring what they predict."""

import json
import math
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.methods.base import Method, Outcome
from lsgc_cli.methods.inputs import PreprocessedRows
from lsgc_cli.methods.preprocess import preprocess
from lsgc_cli.methods.query import Chooser
from lsgc_cli.methods.search import Choice, Scores, Search, Trial
from lsgc_cli.protocols.shared import SharedWork
from lsgc_cli.protocols.splits import Split, TableRow
from lsgc_cli.protocols.task import Task

Run = dict[str, Any]
"""One line of runs.csv, without the columns that its unit supplies."""
TrialId = tuple[int, TableRow]
"""The seed and the row of the results table that together name a trial."""


class Scored(NamedTuple):
    """An outcome after scoring, in the form in which it is stored."""

    rank: tuple[float, ...]
    """The `Choice.rank` of the outcome."""
    runs: list[Run]
    """One run for each metric."""
    predictions: dict[str, Array]
    """The arrays for predictions.csv. It is empty unless the task saves predictions."""
    bought: list[int] | None = None
    """In active learning, the positions in the whole data of the labelled rows, as bought."""


class Solver:
    """The runner of a task's methods for one draw and one dictionary size.

    `draw` and `size` are None for a method that does not depend on them.
    """

    def __init__(
        self, task: Task, data: Dataset, draw: int | None, size: float | None, shared: SharedWork
    ) -> None:
        self.task = task
        self.data = data
        self.draw = draw or 0
        self.size = size
        self.shared = shared
        self.metrics = task.scoring()
        self.splitter = task.splitter
        self.shapes = task.shapes(data)
        self.wants_scores = any(metric.needs for metric in self.metrics)
        self._n_classes = len(data.classes or ())

    def solve(self, method: Method, wanted: Collection[TrialId]) -> dict[TrialId, list[Scored]]:
        """Run a method on the wanted trials, and return the scored outcomes of each.

        A trial has several outcomes under a sweep, and in clustering. If validation ranks them, the
        best comes first.
        """
        results: dict[TrialId, list[Scored]] = {trial_id: [] for trial_id in wanted}
        for split, outcome in self.outcomes(method, results.keys()):
            trial = outcome.choice.trial
            results[trial.seed, split.table_row(trial)].append(self._to_scored(split, outcome))
        for outcomes in results.values():
            outcomes.sort(key=lambda scored: scored.rank)
        return results

    def _to_scored(self, split: Split, outcome: Outcome) -> Scored:
        """Score an outcome, and gather all that is to be stored of it."""
        choice = outcome.choice
        conditions = dict(zip(self.splitter.conditions, split.conditions, strict=True))
        values = self.score(split, outcome)
        runs = [_make_run(choice, metric, value) | conditions for metric, value in values.items()]
        predictions = self._predictions(split, outcome) if self.task.save_predictions else {}
        bought = split.positions_in_data(choice.trial.rows).tolist() if split.buy else None
        return Scored(choice.rank, runs, predictions, bought)

    def outcomes(
        self, method: Method, wanted: Collection[TrialId]
    ) -> Iterator[tuple[Split, Outcome]]:
        """Run a method on the wanted trials, and yield each unscored outcome with its split."""
        points = self.task.slot(method, self.size, self.shapes).points
        new_search = partial(Search, points, self.metrics, method.spec.sweep, self._n_classes)
        make_splits = partial(self.splitter.splits, self.data, self.draw)
        for split in self.shared.get("splits", self.draw, make_splits):
            trials = []
            for trial in self._trials(split, method, wanted, new_search):
                if (trial.seed, split.table_row(trial)) not in wanted:
                    continue
                if trial.has_one_class:
                    yield split, _predict_only_class(trial, len(split.data.y))
                else:
                    trials.append(trial)
            if trials:
                rows = self._preprocess(split, method.spec.preprocess)
                for outcome in method.predict(rows, trials, new_search()):
                    yield split, outcome

    def _trials(
        self,
        split: Split,
        method: Method,
        wanted: Collection[TrialId],
        new_search: Callable[[], Search],
    ) -> Iterator[Trial]:
        """Yield the split's trials for the wanted seeds, which may include unwanted settings.

        A method with a query first buys the trials' labels, round by round.
        """
        seeds = dict.fromkeys(seed for seed, _ in wanted)
        if method.query is None or split.buy is None:
            for seed in seeds:
                yield from split.trials(seed)
            return
        pool = np.flatnonzero(split.data.labelled[: split.n_fitted])
        strategy_rows = self._preprocess(split, method.query.preprocess)
        method_rows = self._preprocess(split, method.spec.preprocess).for_rounds()
        score = partial(self._scores_in_round, method, method_rows, new_search)
        for seed in seeds:
            chooser = Chooser(method.query, strategy_rows, pool, seed, score)
            settings = [row[-1] for wanted_seed, row in wanted if wanted_seed == seed]
            yield from split.buy(seed, chooser.choose, settings)

    def _scores_in_round(
        self,
        method: Method,
        rows: PreprocessedRows,
        new_search: Callable[[], Search],
        bought: Trial,
    ) -> Array | None:
        """Fit the method to the rows bought so far, and return its scores over all classes."""
        (outcome,) = method.predict(rows, [bought], new_search())
        if outcome.scores is None or bought.classes is None:
            return None
        return outcome.scores.widen(bought.classes, self._n_classes).values

    def score(self, split: Split, outcome: Outcome) -> dict[str, float]:
        """Return each metric's value on the trial's test rows, and the method's own measures.

        A metric is left out if it needs scores that the method does not give.
        """
        trial = outcome.choice.trial
        tested = split.tested(trial)
        truth = split.data.y[tested]
        predicted = trial.decode(outcome.predicted[tested])
        scores = self._class_scores(outcome, tested)
        computed = {metric.name: metric(truth, predicted, scores) for metric in self.metrics}
        values = {name: value for name, value in computed.items() if value is not None}
        for name, value in values.items():
            if not math.isfinite(value):
                raise ValueError(f"the metric {name} came out as {value}")
        return values | dict(outcome.measures)

    def _class_scores(self, outcome: Outcome, rows: Any) -> Scores | None:
        """Return some rows' scores over all the data's classes, if there are any and are needed."""
        classes = outcome.choice.trial.classes
        if outcome.scores is None or classes is None or not self.wants_scores:
            return None
        return outcome.scores.for_rows(rows).widen(classes, self._n_classes)

    def _predictions(self, split: Split, outcome: Outcome) -> dict[str, Array]:
        """Return the arrays that predictions.csv is made from, with an entry for every row."""
        trial = outcome.choice.trial
        y = split.data.y
        labelled = np.zeros(len(y), bool)
        labelled[trial.rows] = True
        arrays = {
            "row": split.positions_in_data(np.arange(len(y))),
            "labelled": labelled,
            "tested": split.tested(trial),
            "truth": y,
            "predicted": trial.decode(outcome.predicted),
        }
        if trial.validation:
            arrays["validation"] = np.isin(np.arange(len(y)), trial.validation.rows)
        if self.wants_scores:
            probabilities = np.full((len(y), self._n_classes), np.nan, np.float32)
            scores = self._class_scores(outcome, slice(None))
            if scores is not None and scores.are_probabilities:
                probabilities[:] = scores.values
            arrays["probabilities"] = probabilities
        return arrays

    def _preprocess(self, split: Split, steps: list[Any]) -> PreprocessedRows:
        """Return the split's rows after these steps. Methods with the same steps share the work."""
        dictionaries = self.task.dictionaries

        def compute() -> Array:
            X = preprocess(split.data.X, steps, split.n_fitted, split.data.links)
            return split.postprocess(X)

        scope = [split.name, steps]
        return PreprocessedRows(
            X=self.shared.get(scope, "rows", compute),
            n_fitted=split.n_fitted,
            atoms=dictionaries.count_atoms(self.size, split.n_fitted),
            sample=dictionaries.sample,
            draw=self.draw,
            seed=split.seed,
            cache=partial(self.shared.get, scope, persist=self.splitter.is_shared),
            wants_scores=self.wants_scores,
            block=None if steps else split.data.block,
            remember=partial(self.shared.get, scope),
            links=split.data.links,
        )


def _predict_only_class(trial: Trial, n_rows: int) -> Outcome:
    """Return the outcome that every method gets in a trial whose labels are all of one class."""
    certain = Scores(np.ones((n_rows, 1)), are_probabilities=True)
    return Outcome(Choice(trial, {}), np.zeros(n_rows, int), scores=certain)


def _make_run(choice: Choice, metric: str, value: float) -> Run:
    """Return the run that records one metric's value, with figures of 8 significant digits."""
    point = choice.point | choice.learner_options
    # The walk's steps have their own column. An imported estimator may have other `steps`.
    steps = point.pop("steps") if isinstance(point.get("steps"), int) else None
    numbers = zip(("value", "cv_score", "cv_loss"), (value, *choice.cv), strict=False)
    params = {key: point[key] for key in point if point[key] is not None}
    return {
        "setting": str(choice.trial.setting),
        "metric": metric,
        **{name: float(f"{number:.8g}") for name, number in numbers},
        "steps": steps,
        "params": json.dumps(params, sort_keys=True),
    }
