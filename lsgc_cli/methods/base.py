"""What every method is given, and what it gives back."""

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

Memory = Callable[[Any, Callable[[], Any]], Any]
"""As a `Cache`, for any object. It lasts while one worker is on one draw."""
Cache = Callable[[dict[str, Any], Callable[[], Array]], Array]
"""Returns the array that a description names, and computes it only if no method has yet."""


@dataclass(frozen=True)
class PreprocessedRows:
    """Preprocessed rows without labels. Only the first `n_fitted` may be learnt from."""

    X: Array
    n_fitted: int
    atoms: int | None
    """The size of the dictionary, for a method that has one."""
    sample: int
    """The most rows that a dictionary is learnt from."""
    draw: int
    """The number of this draw of what is learnt without labels, which the trials share."""
    seed: int
    """For that draw's random choices."""
    cache: Cache
    wants_scores: bool = False
    """Whether a metric reads the classes' scores, which otherwise need not be computed."""
    block: Block | None = None
    """X as the encoder made it, with its kind, unless preprocessing has changed it."""
    remember: Memory = lambda description, compute: compute()
    is_revisited: bool = False
    """Whether the method will get these rows round after round, with more labels each time."""
    links: Matrix | None = None
    """The symmetric weights of the given links between rows. With them, no row is unseen."""

    @property
    def fitted(self) -> Array:
        return self.X[: self.n_fitted]

    @property
    def unseen(self) -> Array:
        return self.X[self.n_fitted :]

    def for_rounds(self) -> "PreprocessedRows":
        """The fitted rows alone, of which a strategy wants the scores in each round."""
        block = None if self.block is None else self.block[: self.n_fitted]
        return replace(self, X=self.fitted, block=block, wants_scores=True, is_revisited=True)


class Shape(NamedTuple):
    """The size of the trials in one row of a table, for limits and for estimates of time."""

    rows: int
    """The most rows that a method is fitted to."""
    fewest_rows: int
    features: int
    classes: int
    """Zero for a real target."""
    labelled: int = 0
    folds: int = 0
    sharing: float = 1
    """How many trials share what is learnt without labels."""
    has_unseen_rows: bool = False
    validation_rows: int = 0
    links: int = 0


class Outcome(NamedTuple):
    """What the grid point that a trial chose predicts for every row."""

    choice: Choice
    predicted: Array
    measures: Mapping[str, float] = {}
    """Figures of the method's own, by the name of their metric."""
    scores: Scores | None = None
    """Over the trial's classes."""


class Method(ABC):
    """A column of a table."""

    version = 1
    """Raise this whenever a change to the code changes the method's numbers."""
    has_dictionary = False
    shares_draws = False
    """Whether it makes random choices without labels, which several seeds then share."""
    is_random = True
    validates_on_folds = True
    uses_links = False
    """Whether it reads the dataset's links, other than through its preprocessing."""
    query: "Query | None" = None
    """How it chooses the rows to label, if not at random."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """All that decides its numbers, beside its version, preprocessing and grid."""

    def recorded_identity(self) -> dict[str, Any]:
        query = {"query": self.query.identity()} if self.query else {}
        return self.identity() | {"version": self.version} | query

    def choose_by(self, query: "Query") -> None:
        self.query = query
        if query.uses_classifier:
            self.shares_draws = self.is_random = True

    def points(self, atoms: int | None) -> list[Point]:
        """The grid's points that can exist among this many atoms."""
        return self.spec.points()

    def check(self, shape: Shape, atoms: int | None) -> None:  # noqa: B027  Most have no limit.
        """Refuse work that is past the method's limits."""

    @abstractmethod
    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        """One trial's rough running time, in seconds."""

    @abstractmethod
    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        """The trials' outcomes, in any order. They come together so that they can share work."""


@dataclass(frozen=True)
class Family:
    """A method that a config can name, with the keys that it takes."""

    make: Callable[[Spec], Method]
    parameters: Parameters = field(default_factory=dict)
