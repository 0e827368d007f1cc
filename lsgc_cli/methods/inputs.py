"""What a method is given: the preprocessed rows, and the size of its trials.

A *draw* is one repetition of everything that is learnt without labels, such as a dictionary.
Several seeds may share a draw, while each seed has labelled rows of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.encoding.blocks import Block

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

    @property
    def features(self) -> Block:
        """All rows as a block, which keeps the kind that the table's encoder gave them, if any."""
        return Block(self.X) if self.block is None else self.block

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
