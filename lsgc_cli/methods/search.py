"""The grid search, on a trial's own labels."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from lsgc_cli.arrays import Array
from lsgc_cli.methods.grid import Point


class Trial(NamedTuple):
    """One seed's labelled rows for one row of the table. It carries no other label."""

    seed: int
    setting: Any
    rows: Array
    labels: Array
    folds: Array
    drawn: Array
    """The seed's largest draw, which starts with `rows`, so that its trials can share codes."""


class Criterion(Protocol):
    """The metric that validation goes by."""

    @property
    def lower_is_better(self) -> bool: ...

    def __call__(self, truth: Array, predicted: Array) -> float: ...


class Validation(NamedTuple):
    """What the models that were trained without each row's fold predict for it."""

    predicted: Array
    loss: float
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
    """Keeps the best of the grid points that a method offers for each trial."""

    def __init__(self, points: list[Point], criterion: Criterion) -> None:
        self.points, self._criterion = points, criterion
        self._middle = _middle(points)
        self._best: dict[Any, Choice] = {}

    def offer(
        self, trial: Trial, point: Point, model: Any, validate: Callable[[], Validation | None]
    ) -> None:
        """Where nothing can be validated, the point nearest the grid's middle is the best."""
        if trial.folds.any() and (validation := validate()):
            score = self._criterion(trial.labels, validation.predicted)
            rank = (score if self._criterion.lower_is_better else -score, validation.loss)
            choice = Choice(
                trial, point, (score, validation.loss), validation.settings, model, rank
            )
        else:
            aside = sum(value != self._middle[key] for key, value in point.items())
            choice = Choice(trial, point, model=model, rank=(aside,))
        key = (trial.seed, trial.setting)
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
