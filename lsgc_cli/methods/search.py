"""The grid search, on a trial's own labels."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple, Protocol

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.methods.grid import Point


class ValidationRows(NamedTuple):
    """Rows whose labels choose among grid points, in place of folds. Nothing is fitted to them."""

    rows: Array
    truth: Array
    """Real targets, or indices into the data's classes."""


class Trial(NamedTuple):
    """One seed's labelled rows for one row of the table. It carries no label of a scored row."""

    seed: int
    setting: Any
    rows: Array
    labels: Array
    """Real targets, or indices into `classes`."""
    folds: Array
    drawn: Array
    """The seed's largest draw, which starts with `rows`, so that its trials can share codes.

    If the trial has validation rows, they make up the rest.
    """
    classes: Array | None = None
    """The data's classes that were drawn. A method knows of no others."""
    tested: Array | None = None
    """The rows to score, if not all the others."""
    validation: ValidationRows | None = None

    @property
    def has_one_class(self) -> bool:
        return self.classes is not None and len(self.classes) == 1

    def decode(self, labels: Array) -> Array:
        """From this trial's class indices to the data's."""
        return labels if self.classes is None else self.classes[labels]


class Scores(NamedTuple):
    """How strongly a method favours each class."""

    values: Array
    """Of shape (rows, classes)."""
    are_probabilities: bool

    def among(self, classes: Array, n_classes: int) -> "Scores":
        """With its columns at these places among more classes. The others get the least score."""
        least = 0 if self.are_probabilities else self.values.min(initial=0) - 1
        values = np.full((len(self.values), n_classes), least, float)
        values[:, classes] = self.values
        return Scores(values, self.are_probabilities)

    def of(self, rows: Array) -> "Scores":
        return Scores(self.values[rows], self.are_probabilities)

    @classmethod
    def decisions(cls, values: Array) -> "Scores":
        """From scikit-learn's `decision_function`, which has one column for two classes."""
        return cls(np.column_stack([-values, values]) if np.ndim(values) == 1 else values, False)


class Criterion(Protocol):
    """A metric that validation may go by."""

    @property
    def lower_is_better(self) -> bool: ...

    def __call__(self, truth: Array, predicted: Array, scores: Scores | None) -> float | None:
        """None if it needs other scores than these."""


class Validation(NamedTuple):
    """What is predicted for a trial's validation rows, or else for each of its own rows by the
    model that was trained without that row's fold.
    """

    predicted: Array
    loss: float | None = None
    """Breaks ties, which with few labels are the rule."""
    settings: Point = {}  # noqa: RUF012  Never changed.
    """What the learner chose for itself, such as a penalty."""
    scores: Scores | None = None


class Choice(NamedTuple):
    """A grid point that a trial chose, and the method's own model of it."""

    trial: Trial
    point: Point
    cv: tuple[float, ...] = ()
    """The validation score and loss, as far as there are any."""
    settings: Point = {}  # noqa: RUF012  Never changed.
    model: Any = None
    rank: tuple[float, ...] = ()
    """Of two choices, the lower is the better."""


class Search:
    """Keeps the best of the grid points that a method offers for each trial.

    With `sweep`, it keeps the best for each value of that key. The first of the `criteria` that
    the method can serve decides. They see the data's `n_classes`.
    """

    def __init__(
        self,
        points: list[Point],
        criteria: Sequence[Criterion],
        sweep: str | None = None,
        n_classes: int = 0,
    ) -> None:
        self.points, self._criteria, self._sweep = points, criteria, sweep
        self._n_classes = n_classes
        self._middle = _middle(points)
        self._best: dict[Any, Choice] = {}
        self._offers = count()

    def offer(
        self, trial: Trial, point: Point, model: Any, validate: Callable[[], Validation | None]
    ) -> None:
        """The score decides, then the loss, then nearness to the grid's middle, then the order."""
        validation = validate() if trial.validation or trial.folds.any() else None
        cv, rank = self._judge(trial, validation) if validation else ((), [])
        if len(cv) < 2:
            rank.append(sum(value != self._middle[key] for key, value in point.items()))
        settings = validation.settings if validation else {}
        choice = Choice(trial, point, cv, settings, model, (*rank, next(self._offers)))
        key = (trial.seed, trial.setting, repr(point.get(self._sweep or "")))
        if key not in self._best or choice.rank < self._best[key].rank:
            self._best[key] = choice

    def _judge(self, trial: Trial, validation: Validation) -> tuple[tuple[float, ...], list[float]]:
        """The score and the loss; and the same with the lower as the better."""
        truth = trial.validation.truth if trial.validation else trial.decode(trial.labels)
        predicted = trial.decode(validation.predicted)
        scores, loss = validation.scores, [] if validation.loss is None else [validation.loss]
        if scores and trial.classes is not None:
            scores = scores.among(trial.classes, self._n_classes)
        for criterion in self._criteria:
            if (score := criterion(truth, predicted, scores)) is not None:
                return (score, *loss), [score if criterion.lower_is_better else -score, *loss]
        return (), []

    def choices(self) -> list[Choice]:
        return list(self._best.values())


def _middle(points: list[Point]) -> Point:
    """Each parameter's middle value."""
    middle = {}
    for key in points[0]:
        values = list({repr(point[key]): point[key] for point in points}.values())
        middle[key] = values[len(values) // 2]
    return middle
