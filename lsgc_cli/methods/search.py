"""A trial, and the grid search that chooses a method's hyperparameters on the trial's labels."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple, Protocol

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.methods.grid import Point


class ValidationRows(NamedTuple):
    """Rows whose labels choose among grid points, in place of folds. No model learns from them."""

    rows: Array
    """The rows' positions."""
    truth: Array
    """Their labels: numbers, or indices into the data's classes."""


class Trial(NamedTuple):
    """One seed's labelled rows for one row of a results table. It has no label of a scored row."""

    seed: int
    setting: Any
    """The value that names the row of the results table, such as 5 labels per class."""
    rows: Array
    """The positions of the labelled rows."""
    labels: Array
    """The labels of `rows`: numbers, or indices into `classes`."""
    folds: Array
    """The fold of each of `rows`. All are 0 if there are too few labels to validate on."""
    drawn: Array
    """The labelled rows of the seed's largest setting, which start with `rows`.

    A seed's trials can thus share the codes of these rows. If the trial has validation rows, this
    holds `rows` followed by those.
    """
    classes: Array | None = None
    """The indices of the data's classes that have a label here. A method knows of no others.

    It is None in regression and clustering.
    """
    tested: Array | None = None
    """The positions of the rows to score, if a file of splits lists them."""
    validation: ValidationRows | None = None

    @property
    def has_one_class(self) -> bool:
        return self.classes is not None and len(self.classes) == 1

    def decode(self, labels: Array) -> Array:
        """Translate indices into this trial's classes to indices into the data's classes."""
        return labels if self.classes is None else self.classes[labels]


class Scores(NamedTuple):
    """How strongly a method favours each class for each row."""

    values: Array
    """The scores, of shape (rows, classes)."""
    are_probabilities: bool

    def widen(self, classes: Array, n_classes: int) -> "Scores":
        """Return scores over `n_classes` classes, in which column k has moved to ``classes[k]``.

        The added classes get a probability of 0, or a decision score below all others.
        """
        lowest = 0 if self.are_probabilities else self.values.min(initial=0) - 1
        values = np.full((len(self.values), n_classes), lowest, float)
        values[:, classes] = self.values
        return Scores(values, self.are_probabilities)

    def for_rows(self, rows: Array) -> "Scores":
        return Scores(self.values[rows], self.are_probabilities)

    @classmethod
    def from_decisions(cls, values: Array) -> "Scores":
        """Wrap the result of scikit-learn's `decision_function`, which is flat for two classes."""
        if np.ndim(values) == 1:
            values = np.column_stack([-values, values])
        return cls(values, are_probabilities=False)


class Criterion(Protocol):
    """A metric by which validation may compare grid points."""

    @property
    def lower_is_better(self) -> bool: ...

    def __call__(self, truth: Array, predicted: Array, scores: Scores | None) -> float | None:
        """Return the metric's value, or None if it needs a kind of scores that is not given."""


class Validation(NamedTuple):
    """A method's held-out predictions at one grid point.

    They are for the trial's validation rows, if it has any. Otherwise they are for each of its
    labelled rows, by the model that was trained without that row's fold.
    """

    predicted: Array
    loss: float | None = None
    """A continuous loss, which breaks ties in the metric. With few labels, ties are the rule."""
    learner_options: Point = {}  # noqa: RUF012  Never changed.
    """What the learner chose for itself, such as a ridge penalty."""
    scores: Scores | None = None


class Choice(NamedTuple):
    """The grid point that was chosen for a trial."""

    trial: Trial
    point: Point
    cv: tuple[float, ...] = ()
    """The validation metric and loss. It is shorter if there is no loss, or no validation."""
    learner_options: Point = {}  # noqa: RUF012  Never changed.
    """What the learner chose for itself, such as a ridge penalty."""
    model: Any = None
    """Whatever the method passed to `Search.offer`, in order to predict with it afterwards."""
    rank: tuple[float, ...] = ()
    """A sort key: of two choices, the one with the lower rank is the better."""


class Search:
    """A grid search, which keeps the best of the points that a method offers for each trial.

    Parameters
    ----------
    points : list of dict
        The grid points for the method to try.
    criteria : sequence of Criterion
        The metrics. The first that can be computed from the method's output decides.
    sweep : str or None
        A key of the grid. If it is given, the best point is kept for each of its values.
    n_classes : int
        The number of classes in the data. The criteria get scores with that many columns.
    """

    def __init__(
        self,
        points: list[Point],
        criteria: Sequence[Criterion],
        sweep: str | None = None,
        n_classes: int = 0,
    ) -> None:
        self.points = points
        self._criteria = criteria
        self._sweep = sweep
        self._n_classes = n_classes
        self._middle = _middle_point(points)
        self._best: dict[Any, Choice] = {}
        self._offer_numbers = count()

    def offer(
        self, trial: Trial, point: Point, model: Any, validate: Callable[[], Validation | None]
    ) -> None:
        """Validate a grid point for a trial, and keep it with `model` if it is the best so far.

        The metric decides. Ties go to the lower loss or, without a loss, to the point with the
        fewest values off the grid's middle. After that, the earlier offer wins. `validate` is not
        called if the trial has nothing to validate on.
        """
        can_validate = trial.validation is not None or trial.folds.any()
        validation = validate() if can_validate else None
        cv, rank = self._evaluate(trial, validation) if validation else ((), [])
        has_loss = len(cv) == 2
        if not has_loss:
            rank.append(sum(value != self._middle[key] for key, value in point.items()))
        rank.append(next(self._offer_numbers))
        options = validation.learner_options if validation else {}
        choice = Choice(trial, point, cv, options, model, tuple(rank))
        swept_value = point.get(self._sweep or "")
        key = (trial.seed, trial.setting, repr(swept_value))
        if key not in self._best or choice.rank < self._best[key].rank:
            self._best[key] = choice

    def _evaluate(
        self, trial: Trial, validation: Validation
    ) -> tuple[tuple[float, ...], list[float]]:
        """Return the metric's value and any loss twice: as they are, and as a sort key.

        In the sort key, lower is always better. Both are empty if no metric can be computed.
        """
        truth = trial.validation.truth if trial.validation else trial.decode(trial.labels)
        predicted = trial.decode(validation.predicted)
        scores = validation.scores
        if scores is not None and trial.classes is not None:
            scores = scores.widen(trial.classes, self._n_classes)
        loss = [] if validation.loss is None else [validation.loss]
        for criterion in self._criteria:
            value = criterion(truth, predicted, scores)
            if value is not None:
                sort_value = value if criterion.lower_is_better else -value
                return (value, *loss), [sort_value, *loss]
        return (), []

    def choices(self) -> list[Choice]:
        """Return the best choice for each trial, or for each trial and swept value."""
        return list(self._best.values())


def _middle_point(points: list[Point]) -> Point:
    """Return the point that has the middle one of each hyperparameter's distinct values."""
    middle = {}
    for key in points[0]:
        # A value may be a list, which cannot be hashed.
        distinct = list({repr(point[key]): point[key] for point in points}.values())
        middle[key] = distinct[len(distinct) // 2]
    return middle
