"""The interface of a method, and what it gives back. `inputs` has what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lsgc_cli.arrays import Array
from lsgc_cli.methods.grid import Parameters, Point, Spec
from lsgc_cli.methods.inputs import PreprocessedRows, Shape
from lsgc_cli.methods.query import Query
from lsgc_cli.methods.search import Choice, Scores, Search, Trial


class Outcome(NamedTuple):
    """What a method predicts in one trial, at the grid point that it chose."""

    choice: Choice
    predicted: Array
    """For every row: an index into the trial's classes, a number, or a cluster."""
    measures: Mapping[str, float] = {}
    """Figures that the method reports itself, such as its number of dimensions, by metric name."""
    scores: Scores | None = None
    """The scores of every row, with a column for each of the trial's classes."""


class Method(ABC):
    """One column of a results table."""

    version = 1
    """Raise this whenever a change to the code changes the method's numbers."""
    has_dictionary = False
    """Whether the method is run once for each dictionary size."""
    shares_draws = False
    """Whether it makes random choices without labels, which the seeds of a draw then share."""
    is_random = True
    """Whether its own work may depend on the draw. If not, the splitter may leave the draw out."""
    validates_on_folds = True
    """Whether it takes part in the grid search, on the trial's folds or validation rows."""
    uses_links = False
    """Whether it reads the dataset's links, other than through its preprocessing."""
    query: Query | None = None
    """How it chooses the rows to label in active learning. None means at random."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Return all that decides the method's numbers, beside its version, preprocessing and grid.

        The result is hashed into the keys of stored units, so a change to it orphans them.
        """

    def recorded_identity(self) -> dict[str, Any]:
        """Return `identity` together with the method's version and its query's identity."""
        query = {"query": self.query.identity()} if self.query else {}
        return self.identity() | {"version": self.version} | query

    def set_query(self, query: Query) -> None:
        """Make the method choose its labels by `query`."""
        self.query = query
        if query.uses_classifier:
            # The classifier's space is random, and belongs to the draw.
            self.shares_draws = True
            self.is_random = True

    def points(self, atoms: int | None) -> list[Point]:
        """Return the grid points that are possible with a dictionary of this many atoms."""
        return self.spec.points()

    def check(self, shape: Shape, atoms: int | None) -> None:  # noqa: B027  Most have no limit.
        """Raise an InputError if trials of this size are past the method's limits."""

    @abstractmethod
    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        """Estimate the running time of one trial, in seconds.

        The estimate serves only to plan the work, so the factors in it are rough.
        """

    @abstractmethod
    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        """Yield the outcomes of the trials, in any order.

        The trials come together so that they can share work. `search` holds the grid points to
        try, and keeps the best of those that the method offers to it.
        """


@dataclass(frozen=True)
class NamedMethod:
    """A whole method that the key `coder` can name, such as `auto` or `pca`."""

    make: Callable[[Spec], Method]
    parameters: Parameters = field(default_factory=dict)
    """The config keys that the method takes."""
