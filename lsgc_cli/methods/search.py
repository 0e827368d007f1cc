"""The grid search, on a trial's own labels."""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple, Protocol

from lsgc_cli.arrays import Array
from lsgc_cli.methods.grid import Point


class Trial(NamedTuple):
    """One seed's labelled rows for one row of the table. It carries no other label."""

    seed: int
    setting: Any
    rows: Array
    labels: Array
    """Real targets, or indices into `classes`."""
    folds: Array
    drawn: Array
    """The seed's largest draw, which starts with `rows`, so that its trials can share codes."""
    classes: Array | None = None
    """The data's classes that were drawn. A method knows of no others."""

    @property
    def has_one_class(self) -> bool:
        return self.classes is not None and len(self.classes) == 1

    def decode(self, labels: Array) -> Array:
        """From this trial's class indices to the data's."""
        return labels if self.classes is None else self.classes[labels]


class Criterion(Protocol):
    """The metric that validation goes by."""

    @property
    def lower_is_better(self) -> bool: ...

    def __call__(self, truth: Array, predicted: Array) -> float: ...


class Validation(NamedTuple):
    """What the models that were trained without each row's fold predict for it."""

    predicted: Array
    loss: float | None = None
    """Breaks ties, which with few labels are the rule."""
    settings: Point = {}  # noqa: RUF012  Never changed.
    """What the learner chose for itself, such as a penalty."""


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

    With `sweep`, it keeps the best for each value of that key.
    """

    def __init__(self, points: list[Point], criterion: Criterion, sweep: str | None = None) -> None:
        self.points, self._criterion, self._sweep = points, criterion, sweep
        self._middle = _middle(points)
        self._best: dict[Any, Choice] = {}
        self._offers = count()

    def offer(
        self, trial: Trial, point: Point, model: Any, validate: Callable[[], Validation | None]
    ) -> None:
        """The score decides, then the loss, then nearness to the grid's middle, then the order."""
        validation = validate() if trial.folds.any() else None
        cv: tuple[float, ...] = ()
        if validation:
            score = self._criterion(trial.decode(trial.labels), trial.decode(validation.predicted))
            cv = (score,) if validation.loss is None else (score, validation.loss)
        rank = [-cv[0], *cv[1:]] if cv and not self._criterion.lower_is_better else list(cv)
        if len(cv) < 2:
            rank.append(sum(value != self._middle[key] for key, value in point.items()))
        settings = validation.settings if validation else {}
        choice = Choice(trial, point, cv, settings, model, (*rank, next(self._offers)))
        key = (trial.seed, trial.setting, repr(point.get(self._sweep or "")))
        if key not in self._best or choice.rank < self._best[key].rank:
            self._best[key] = choice

    def choices(self) -> list[Choice]:
        return list(self._best.values())


def _middle(points: list[Point]) -> Point:
    """Each parameter's middle value."""
    middle = {}
    for key in points[0]:
        values = list({repr(point[key]): point[key] for point in points}.values())
        middle[key] = values[len(values) // 2]
    return middle
