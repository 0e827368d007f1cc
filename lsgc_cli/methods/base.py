"""The interface of a method: what it is given, and what it gives back.

A *draw* is one repetition of everything that is learnt without labels, such as a dictionary.
Several seeds may share a draw, while each seed has labelled rows of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.methods.grid import Parameters, Point, Spec
from lsgc_cli.methods.search import Choice, Scores, Search, Trial

if TYPE_CHECKING:
    from lsgc_cli.methods.query import Query

ArrayCache = Callable[[dict[str, Any], Callable[[], Array]], Array]
"""`cache(description, compute)` returns the described array, and computes it only if no method has.

The array may be kept in the store, under a hash of the description. So descriptions must not
change between releases.
"""
ObjectCache = Callable[[Any, Callable[[], Any]], Any]
"""Like an `ArrayCache`, but for any object. It lasts only while one worker stays on one draw."""


@dataclass(frozen=True)
class PreprocessedRows:
    """The rows that a method is given, after preprocessing and without labels.

    A method may learn from the first `n_fitted` rows only. The others, the *unseen* rows, are a
    test set that it must only predict.
    """

    X: Array
    n_fitted: int
    atoms: int | None
    """The size of the dictionary, for a method that has one."""
    sample: int
    """The largest number of rows that a dictionary is learnt from."""
    draw: int
    """The number of the draw, which all trials on these rows share."""
    seed: int
    """The seed of the draw's random choices."""
    cache: ArrayCache
    wants_scores: bool = False
    """Whether anything reads the class scores. If not, a method need not compute them."""
    block: Block | None = None
    """X as the table's encoder made it, with its kind. It is None after any preprocessing."""
    remember: ObjectCache = lambda description, compute: compute()
    is_revisited: bool = False
    """Whether the method will get these rows in every round of active learning."""
    links: Matrix | None = None
    """The symmetric weights of the given links between rows. Data with links has no unseen rows."""

    @property
    def fitted(self) -> Array:
        return self.X[: self.n_fitted]

    @property
    def unseen(self) -> Array:
        return self.X[self.n_fitted :]

    def for_rounds(self) -> "PreprocessedRows":
        """Return the fitted rows alone, for a method to score in each round of active learning."""
        block = None if self.block is None else self.block[: self.n_fitted]
        return replace(self, X=self.fitted, block=block, wants_scores=True, is_revisited=True)


class Shape(NamedTuple):
    """The size of the trials in one row of a results table, for checking limits and costs."""

    rows: int
    """The largest number of rows that a method is fitted to."""
    fewest_rows: int
    """The smallest number of rows that a method is fitted to."""
    features: int
    classes: int
    """The number of classes, or zero in regression."""
    labelled: int = 0
    folds: int = 0
    sharing: float = 1
    """The number of trials that share the work which needs no labels."""
    has_unseen_rows: bool = False
    validation_rows: int = 0
    links: int = 0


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
    """Whether its results may depend on the draw. If not, its units' keys leave the draw out."""
    validates_on_folds = True
    """Whether it takes part in the grid search, on the trial's folds or validation rows."""
    uses_links = False
    """Whether it reads the dataset's links, other than through its preprocessing."""
    query: "Query | None" = None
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

    def set_query(self, query: "Query") -> None:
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
