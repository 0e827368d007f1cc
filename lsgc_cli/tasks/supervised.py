"""The sweep that classification and regression share.

Validation needs the codes of the labelled rows only. Just the winning grid points code every row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd
from pydantic import Field

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.compute import blocks
from lsgc_cli.schema import Count, Share
from lsgc_cli.tasks import base
from lsgc_cli.tasks.base import Row, Select, Slot, Solver
from lsgc_cli.tasks.coders import Cache, Dictionary, Encoding
from lsgc_cli.tasks.methods import Method, Point, by_base, middle
from lsgc_cli.tasks.preprocess import preprocess

MAX_TRAINING_VALUES = 100_000_000


class Learner(Protocol):
    """A linear model on one matrix of features. Each call trains on its first ``len(y)`` rows."""

    def validate(self, y: Array, folds: Array) -> tuple[tuple[float, ...], Point]:
        """The validation score and loss, and any settings of its own that `train` will use."""

    def train(self, y: Array) -> Callable[[Matrix], Array]:
        """A function from features to predictions."""


class Trial(NamedTuple):
    """One seed's labelled rows for one row of the table."""

    seed: int
    setting: int
    rows: Array
    folds: Array


class Outcome(NamedTuple):
    trial: Trial
    point: Point
    cv: tuple[float, ...]
    predicted: Array


@dataclass
class _Winner:
    cv: tuple[float, ...]
    point: Point
    settings: Point
    learner: Learner


class SharedDictionary(base.DictionarySizes):
    draws: Count = 5
    select: Select = "cv"


class Supervised(base.CodingTask):
    METRIC: ClassVar[str]

    dictionary: SharedDictionary = Field(default_factory=SharedDictionary)
    folds: base.Folds = 5
    holdout: Share | None = None

    def trials(self, y: Array, seed: int) -> list[Trial]:
        """A trial for each setting, smallest first. Each one's rows start the next one's."""
        raise NotImplementedError

    def learner(self, features: Matrix, method: Method, y: Array) -> Learner:
        raise NotImplementedError

    def measure(self, predicted: Array, y: Array) -> float:
        raise NotImplementedError

    def training_shape(self, data: Dataset) -> tuple[int, int]:
        """The most labelled rows, and the number of problems that validation solves on them."""
        raise NotImplementedError

    def check(self, data: Dataset) -> None:
        if self.holdout and not data.labelled[self._held_out(data, 0)].any():
            raise InputError(f"holdout: a share of {self.holdout} leaves no labelled row to test")
        n_rows, problems = self.training_shape(data)
        sizes = [slot.atoms or 0 for name in self.methods for slot in self._slots(name, data)]
        width = max(problems, self.count_atoms(max(sizes), len(data.X)))
        if n_rows * width > MAX_TRAINING_VALUES:
            raise InputError(
                f"{n_rows} labelled rows × {width} atoms or validation problems is over the "
                f"limit of {MAX_TRAINING_VALUES:,}; use fewer labels"
            )

    def _slots(self, name: str, data: Dataset) -> list[Slot]:
        return self.slots(self.method(name), data)

    def _held_out(self, data: Dataset, draw: int) -> Array:
        """A mask of the same share of each class, and of the rows without labels."""
        groups = data.labelled if data.classes is None else data.y
        order = base.random_for("holdout", draw).permutation(len(groups))
        held = np.zeros(len(groups), bool)
        for group in np.unique(groups) if self.holdout else ():
            members = order[groups[order] == group]
            held[members[: round((self.holdout or 0) * len(members))]] = True
        return held

    def fitted_part(self, data: Dataset) -> Dataset:
        """The labels that trials can draw from. Their counts are the same for every draw."""
        return Dataset(data.X[:0], data.y[~self._held_out(data, 0)], data.classes)

    def row_counts(self, data: Dataset) -> tuple[int, int]:
        count = len(self.fitted_part(data).y)
        return count, count

    def draw(self, method: Method, seed: int) -> int | None:
        return seed % self.dictionary.draws if method.coder != "raw" or self.holdout else None

    def cost(self, method: Method, slot: Slot, data: Dataset) -> float:
        (n_rows, n_features), (n_labelled, problems) = data.X.shape, self.training_shape(data)
        width = self.count_atoms(slot.atoms, n_rows) if slot.atoms else n_features
        sharing = max(1, self.seeds / self.dictionary.draws)
        coding = sum(method.family.cost(point) for point, _ in by_base(slot.points))
        learning = len(slot.points) * n_labelled * problems * min(width, n_labelled)
        return 7e-10 * learning + (6e-9 * coding + 1e-10 * n_features) * n_rows * width / sharing

    def solver(self, data: Dataset, draw: int | None, atoms: Any, cache: Cache) -> Solver:
        return partial(self.solve, *self.prepare(data, draw, atoms, cache))

    def prepare(
        self, data: Dataset, draw: int | None, atoms: Any, cache: Cache
    ) -> tuple[Dictionary, Dataset]:
        """A draw's dictionary, and the preprocessed data with any held-out rows last."""
        X, y, n_fitted = data.X, data.y, len(data.X)
        if self.holdout:
            held = self._held_out(data, draw or 0)
            order = np.argsort(held, kind="stable")
            X, y, n_fitted = X[order], y[order], int((~held).sum())
        scope = {"holdout": [self.holdout, draw]} if self.holdout else {}
        dictionary = Dictionary(
            preprocess(X, self.preprocess, n_fitted),
            n_fitted,
            atoms and self.count_atoms(atoms, n_fitted),
            base.seed_for("dictionary", draw or 0),
            self.dictionary.sample,
            lambda description, compute: cache(description | scope, compute),
        )
        return dictionary, Dataset(dictionary.X, y, data.classes)

    def solve(
        self, dictionary: Dictionary, data: Dataset, method: Method, seeds: list[int]
    ) -> list[list[Row]]:
        results: dict[int, dict[int, Row]] = {seed: {} for seed in seeds}
        for trial, point, cv, predicted in self.predictions(dictionary, data, method, seeds):
            value = self.score(predicted, data, trial, dictionary.n_fitted)
            results[trial.seed][trial.setting] = base.row(
                trial.setting, self.METRIC, value, point, cv
            )
        return [[rows[setting] for setting in sorted(rows)] for rows in results.values()]

    def predictions(
        self, dictionary: Dictionary, data: Dataset, method: Method, seeds: list[int]
    ) -> Iterator[Outcome]:
        """For each trial, in any order, what its best grid point predicts for every row."""
        trials = [self.trials(data.y[: dictionary.n_fitted], seed) for seed in seeds]
        points = method.points(dictionary.atoms)
        default = middle(points)
        best: dict[tuple[int, int], _Winner] = {}
        encodings: list[tuple[Encoding, list[Point]]] = []
        for point, group in by_base(points):
            encoding = dictionary.encode(method.family, point)
            encodings.append((encoding, group))
            row_sets = [nested[-1].rows for nested in trials]
            for number, point, features in encoding.features(row_sets, group):
                learner = self.learner(features, method, data.y)
                for index, trial in enumerate(trials[number]):
                    if trial.folds.any():
                        cv, settings = learner.validate(data.y[trial.rows], trial.folds)
                        if (number, index) not in best or cv < best[number, index].cv:
                            best[number, index] = _Winner(cv, point, settings, learner)
                    elif point == default:
                        best[number, index] = _Winner((), point, {}, learner)

        for encoding, group in encodings:
            pairs = [(trials[n][i], won) for (n, i), won in best.items() if won.point in group]
            for (trial, won), predicted in zip(
                pairs, _predict(encoding, pairs, data.y), strict=True
            ):
                yield Outcome(trial, won.point | won.settings, won.cv, predicted)

    def score(self, predicted: Array, data: Dataset, trial: Trial, n_fitted: int) -> float:
        """Measure on the held-out rows or, without any, on all but the trial's own."""
        tested = data.labelled
        tested[slice(n_fitted) if self.holdout else trial.rows] = False
        return self.measure(predicted[tested], data.y[tested])

    def choose(self, runs: pd.DataFrame, select: Select | None = None) -> pd.DataFrame:
        cell = ["method", "setting"]
        if (select or self.dictionary.select) == "test":
            means = runs.groupby([*cell, "atoms"], dropna=False)["value"].transform("mean")
            ranked = runs.assign(mean=means).sort_values(["mean", "atoms"], kind="stable")
        else:
            # Without validation, as with one label, the middle size comes first.
            sizes = runs.groupby([*cell, "seed"])["atoms"]
            aside = (sizes.rank() - 1 - sizes.transform("size") // 2).abs()
            ranked = runs.assign(aside=aside).sort_values(["cv_score", "cv_loss", "aside", "atoms"])
        return runs.loc[ranked.drop_duplicates([*cell, "seed"]).index].sort_index()

    def notes(self, select: Select | None = None) -> list[str]:
        notes, methods = [], [self.method(name) for name in self.methods]
        coded = [method for method in methods if method.family.has_dictionary]
        if any(len(method.grid.get("atoms", self.dictionary.sizes)) > 1 for method in coded):
            notes.append(
                "Each cell's dictionary size is chosen on TEST error, as in the paper."
                if (select or self.dictionary.select) == "test"
                else "Each seed's dictionary size is chosen by validation."
            )
        draws = self.dictionary.draws
        if draws < self.seeds and any(method.coder != "raw" for method in methods):
            shared = "one dictionary" if draws == 1 else f"{draws} dictionaries"
            notes.append(f"The {self.seeds} seeds share {shared} of each size.")
        if self.holdout:
            notes.append(f"Tested on a held-out {self.holdout:.0%} of the rows.")
        return notes


def _predict(encoding: Encoding, pairs: list[tuple[Trial, _Winner]], y: Array) -> list[Array]:
    """Refit each winner on all its labelled rows, and predict every row, block by block."""
    if not pairs:
        return []
    models = [winner.learner.train(y[trial.rows]) for trial, winner in pairs]
    points = list({winner.point.get("steps"): winner.point for _, winner in pairs}.values())
    parts, predictions = blocks(len(y)), [np.empty_like(y) for _ in pairs]
    for number, point, features in encoding.features(parts, points):
        for (_, winner), model, predicted in zip(pairs, models, predictions, strict=True):
            if winner.point == point:
                predicted[parts[number]] = model(features)
    return predictions
