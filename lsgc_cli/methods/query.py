"""A method's `query`: how it chooses the rows to label, and what a strategy is shown."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field, StrictStr, model_validator

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.labelling import classifier
from lsgc_cli.labelling.classes.linked import check_messages
from lsgc_cli.methods.base import PreprocessedRows, Shape
from lsgc_cli.methods.imported import Imported, params_text
from lsgc_cli.methods.preprocess import Steps
from lsgc_cli.methods.search import Trial
from lsgc_cli.methods.strategies import RANDOM, STRATEGIES, Strategy
from lsgc_cli.methods.user_code import IMPORT_PATH, describe
from lsgc_cli.schema import Section, validate

_FORM = "a strategy is a class with choose(self, X, y, scores, count)"
_VERSION = 1
"""Raise this whenever a shipped strategy comes to choose other rows."""


class _Keys(Section):
    strategy: StrictStr
    params: dict[str, Any] = Field(default_factory=dict)
    preprocess: Steps | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"strategy": value}


def resolve_query(given: Any) -> dict[str, Any]:
    """Validate a method's `query`. This imports no user's code."""
    keys = validate(_Keys, given, "query")
    if not IMPORT_PATH.fullmatch(keys.strategy):
        if keys.strategy not in (shipped := [RANDOM, *STRATEGIES]):
            choices = [*shipped, "module.Class"]
            raise InputError(f"query: {unknown('strategy', keys.strategy, choices)}")
        if keys.params:
            raise InputError(f"query: {keys.strategy} takes no params")
    params_text(keys.params)  # It refuses what is not plain.
    return keys.model_dump(exclude_defaults=True)


class Query:
    """Makes a strategy for each seed. Making one imports the user's code, if it names any.

    Attributes
    ----------
    preprocess : list
        The steps that give the strategy its rows.
    """

    def __init__(self, strategy: str, params: dict[str, Any], preprocess: list[Any]) -> None:
        self.name, self._params, self.preprocess = strategy, params, preprocess
        self._imported = None
        if strategy not in STRATEGIES:
            try:
                self._imported = Imported(strategy, {key: [params[key]] for key in params})
            except InputError as error:
                raise InputError(f"query: {error} ({_FORM})") from None
            if not callable(getattr(self._imported.example, "choose", None)):
                raise InputError(f"query: {strategy} has no method choose ({_FORM})")

    @property
    def uses_classifier(self) -> bool:
        """Whether it runs `LSGCClassifier`, on any links and on the graph of the seed's draw."""
        return self.name == "suggest"

    def identity(self) -> dict[str, Any]:
        code = self._imported.identity() if self._imported else {"version": _VERSION}
        model = {"classifier": classifier.VERSION} if self.uses_classifier else {}
        keys = {"strategy": self.name, "params": self._params, "preprocess": self.preprocess}
        return keys | code | model

    def check(self, shape: Shape) -> None:
        if self.uses_classifier:
            classifier.check_classes(shape.rows, shape.classes)
            check_messages(shape.links, shape.classes)

    def strategy(self, rows: PreprocessedRows, pool: Array, seed: int) -> Strategy:
        if self._imported:
            return self._imported.build(self._params, seed)
        return STRATEGIES[self.name](rows, pool, seed)


class Chooser:
    """Puts one seed's rounds to a strategy. It knows no label but those of the trials it is given.

    Parameters
    ----------
    pool : array
        The positions, in rising order, of the fitted rows that have a label to buy.
    score : callable
        From a trial of two classes or more to the method's scores for the fitted rows, or None.
    """

    def __init__(
        self,
        query: Query,
        rows: PreprocessedRows,
        pool: Array,
        seed: int,
        score: Callable[[Trial], Array | None],
    ) -> None:
        self._name, self._strategy = query.name, query.strategy(rows, pool, seed)
        self._X, self._pool, self._score = rows.X[pool], pool, score

    def choose(self, bought: Trial, count: int) -> Array:
        """The positions among the fitted rows of the next `count` to buy."""
        y = np.full(len(self._pool), -1)
        y[np.searchsorted(self._pool, bought.rows)] = bought.decode(bought.labels)
        scores = None
        if getattr(self._strategy, "needs_scores", True) and len(np.unique(bought.labels)) > 1:
            scores = self._scores_from(bought)
        chosen = self._strategy.choose(self._X, y.copy(), scores, count)
        if fault := _fault_of(np.asarray(chosen), y, count):
            raise ValueError(f"with {len(bought.rows)} labels, the strategy {self._name} {fault}")
        return self._pool[np.asarray(chosen)]

    def _scores_from(self, bought: Trial) -> Array | None:
        try:
            scores = self._score(bought)
        except Exception as error:
            raise ValueError(
                f"between rounds, the method failed on {len(bought.rows)} labels (a larger "
                f"active.start gives it more): {describe(error)}"
            ) from error
        return None if scores is None else scores[self._pool]


def _fault_of(chosen: Array, y: Array, count: int) -> str | None:
    """Why these are not `count` rows that can be bought."""
    if chosen.ndim != 1:
        return f"returned {chosen.tolist()!r:.40}, and not a list of {count} rows"
    if len(chosen) and chosen.dtype.kind not in "iu":
        return f"returned values of type {chosen.dtype}, and not whole positions in X"
    if len(outside := chosen[(chosen < 0) | (chosen >= len(y))]):
        return (
            f"returned row {outside[0]}, which is impossible or held out: X has the rows 0 to "
            f"{len(y) - 1}, and no held-out one"
        )
    if len(chosen) != count:
        return f"returned {len(chosen)} rows, but was asked for {count}"
    if len(labelled := chosen[y[chosen] >= 0]):
        return f"returned row {labelled[0]}, which is labelled already"
    rows, times = np.unique(chosen, return_counts=True)
    if len(repeated := rows[times > 1]):
        return f"returned row {repeated[0]} repeatedly"
    return None
