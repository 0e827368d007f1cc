"""A method's `query` in active learning: its config key, and what its strategy is shown.

A *strategy* chooses rows. To *buy* a row is to get its label. The *pool* holds the fitted rows that
have a label in the data, and so can be bought.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field, StrictStr, model_validator

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.labelling import classifier
from lsgc_cli.labelling.classes.linked import check_messages
from lsgc_cli.methods.imported import Imported, params_text
from lsgc_cli.methods.inputs import PreprocessedRows, Shape
from lsgc_cli.methods.preprocess import Preprocessing
from lsgc_cli.methods.search import Trial
from lsgc_cli.methods.strategies import RANDOM, STRATEGIES, Strategy
from lsgc_cli.methods.user_code import IMPORT_PATH, describe_error
from lsgc_cli.validation import Section, validate

_HINT = "a strategy is a class with choose(self, X, y, scores, count)"
"""The hint that messages about a faulty strategy end with."""
_VERSION = 1
"""Raise this whenever a change makes a built-in strategy choose other rows."""


class _QueryKeys(Section):
    """A config's `query`. A bare name is short for ``{strategy: name}``."""

    strategy: StrictStr
    params: dict[str, Any] = Field(default_factory=dict)
    preprocess: Preprocessing | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"strategy": value}


def resolve_query(given: Any) -> dict[str, Any]:
    """Validate a method's `query`, and return it as a mapping. This imports no user's code."""
    keys = validate(_QueryKeys, given, "query")
    if not IMPORT_PATH.fullmatch(keys.strategy):
        built_in = [RANDOM, *STRATEGIES]
        if keys.strategy not in built_in:
            choices = [*built_in, "module.Class"]
            raise InputError(f"query: {unknown_name_error('strategy', keys.strategy, choices)}")
        if keys.params:
            raise InputError(f"query: {keys.strategy} takes no params")
    params_text(keys.params)  # This raises an error for values that JSON cannot hold.
    return keys.model_dump(exclude_defaults=True)


class Query:
    """How a method chooses its labels. It makes a new strategy for each seed.

    Creating a query imports the user's code, if `strategy` is an import path.

    Parameters
    ----------
    strategy : str
        A key of `STRATEGIES`, or the import path of a class.
    params : dict
        The arguments of that class. Each is one value, and not a grid.
    preprocess : list
        The preprocessing steps of the rows that the strategy is shown.
    """

    def __init__(self, strategy: str, params: dict[str, Any], preprocess: list[Any]) -> None:
        self.name = strategy
        self._params = params
        self.preprocess = preprocess
        self._imported = None
        if strategy not in STRATEGIES:
            try:
                self._imported = Imported(strategy, {key: [params[key]] for key in params})
            except InputError as error:
                raise InputError(f"query: {error} ({_HINT})") from None
            if not callable(getattr(self._imported.example, "choose", None)):
                raise InputError(f"query: {strategy} has no method choose ({_HINT})")

    @property
    def uses_classifier(self) -> bool:
        """Whether the strategy runs `LSGCClassifier`, on the draw's space and on any links."""
        return self.name == "suggest"

    def identity(self) -> dict[str, Any]:
        """Return all that decides which rows are chosen. It is hashed into the units' keys."""
        code = self._imported.identity() if self._imported else {"version": _VERSION}
        model = {"classifier": classifier.VERSION} if self.uses_classifier else {}
        keys = {"strategy": self.name, "params": self._params, "preprocess": self.preprocess}
        return keys | code | model

    def check(self, shape: Shape) -> None:
        """Raise an InputError if trials of this size are past the strategy's limits."""
        if self.uses_classifier:
            classifier.check_classes(shape.rows, shape.classes)
            check_messages(shape.links, shape.classes)

    def make_strategy(self, rows: PreprocessedRows, pool: Array, seed: int) -> Strategy:
        """Return a new strategy, which will serve all rounds of one seed."""
        if self._imported:
            return self._imported.build(self._params, seed)
        return STRATEGIES[self.name](rows, pool, seed)


class Chooser:
    """The go-between that asks a strategy for rows in each round of one seed, and checks them.

    It knows no labels but those of the trials that it is given.

    Parameters
    ----------
    query : Query
        The method's query.
    rows : PreprocessedRows
        The rows after the query's preprocessing. The strategy sees only those in the pool.
    pool : array
        The positions, in rising order, of the fitted rows that have a label to buy.
    seed : int
        The seed of the strategy's random choices.
    score : callable
        Fits the method to a trial of two or more classes. It returns scores of shape (fitted rows,
        classes), or None if the method has no scores.
    """

    def __init__(
        self,
        query: Query,
        rows: PreprocessedRows,
        pool: Array,
        seed: int,
        score: Callable[[Trial], Array | None],
    ) -> None:
        self._name = query.name
        self._strategy = query.make_strategy(rows, pool, seed)
        self._X = rows.X[pool]
        self._pool = pool
        self._score = score

    def choose(self, bought: Trial, count: int) -> Array:
        """Return the positions, among the fitted rows, of the next `count` rows to buy.

        `bought` is the trial of the rows that have been bought so far.
        """
        y = np.full(len(self._pool), -1)
        y[np.searchsorted(self._pool, bought.rows)] = bought.decode(bought.labels)
        scores = None
        if getattr(self._strategy, "needs_scores", True) and len(np.unique(bought.labels)) > 1:
            scores = self._score_pool(bought)
        chosen = np.asarray(self._strategy.choose(self._X, y.copy(), scores, count))
        fault = _find_fault(chosen, y, count)
        if fault:
            raise ValueError(f"with {len(bought.rows)} labels, the strategy {self._name} {fault}")
        return self._pool[chosen]

    def _score_pool(self, bought: Trial) -> Array | None:
        """Fit the method to the rows bought so far, and return its scores for the pool."""
        try:
            scores = self._score(bought)
        except Exception as error:
            raise ValueError(
                f"between rounds, the method failed on {len(bought.rows)} labels (a larger "
                f"active.start gives it more): {describe_error(error)}"
            ) from error
        return None if scores is None else scores[self._pool]


def _find_fault(chosen: Array, y: Array, count: int) -> str | None:
    """Say why `chosen` is not `count` distinct unlabelled rows of y, or return None if it is."""
    if chosen.ndim != 1:
        return f"returned {chosen.tolist()!r:.40}, and not a list of {count} rows"
    if len(chosen) and chosen.dtype.kind not in "iu":
        return f"returned values of type {chosen.dtype}, and not whole positions in X"
    outside = chosen[(chosen < 0) | (chosen >= len(y))]
    if len(outside):
        return (
            f"returned row {outside[0]}, which is impossible or held out: X has the rows 0 to "
            f"{len(y) - 1}, and no held-out one"
        )
    if len(chosen) != count:
        return f"returned {len(chosen)} rows, but was asked for {count}"
    labelled = chosen[y[chosen] >= 0]
    if len(labelled):
        return f"returned row {labelled[0]}, which is labelled already"
    rows, times = np.unique(chosen, return_counts=True)
    repeated = rows[times > 1]
    if len(repeated):
        return f"returned row {repeated[0]} repeatedly"
    return None
