"""What each part of the classifier gains, and a search for the numbers of its recipe.

The labels are drawn with other seeds than any config uses. The experts are fitted once for each
draw, and each recipe is scored on the sample of at most 4000 rows that the classifier keeps.
"""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.common import DATA_DIR, MINILM, Measurements
from lsgc_cli import LSGCClassifier
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.labelling.classes.stacking import Recipe
from lsgc_cli.protocols.splits import draw_per_class

TABLES = "pima sonar ionosphere phoneme german banknote seeds glass mammography ljubljana adult"
OTHERS = "penguins pcmac isolet banking77 coil20 digit usps mnist letter"
_FIRST_SEED = 1000
_FACTORS = (0.6, 1.6)
"""The search multiplies a number by each of these, or for a margin its distance from 1."""
_LEAST_GAIN = 0.02
"""In points of the mean error."""
_RETESTED = {"Gaussian": ("glass", "5 per class"), "class sizes": ("ljubljana", "random")}
"""The experts that gain little on the mean, and the case in which each gains most."""
_RETEST_SEEDS = range(2000, 2200)


class Case(NamedTuple):
    data: str
    labels: str
    committee: Any
    truth: Array
    tested: Array

    def error(self, recipe: Recipe) -> float:
        """In percent."""
        guesses = self.committee.weigh(recipe).argmax(axis=1)
        return 100 * float(np.mean((guesses != self.truth)[self.tested]))


@cache
def _cases() -> list[Case]:
    return [case for name in f"{TABLES} {OTHERS}".split() for case in _fitted(name)]


def _fitted(name: str) -> Iterator[Case]:
    text = {"part": "train", "embed": MINILM} if name == "banking77" else {}
    data = DatasetSpec(name=name, **text).load(DATA_DIR)
    X, y = (data.X[::3], data.y[::3]) if text else (data.X, data.y)
    model, n_classes = LSGCClassifier(random_state=_FIRST_SEED).prepare(X), y.max() + 1
    for seed in range(_FIRST_SEED, _FIRST_SEED + (10 if n_classes < 10 else 3)):
        for labels, rows in _draws(y, seed).items():
            if len(set(y[rows])) > 1:
                yield _case(name, labels, model, y, rows)


def _draws(y: Array, seed: int) -> dict[str, Array]:
    """The rows to label, for each kind of labels."""
    at_random = np.random.default_rng(seed).permutation(len(y))[: max(50, 10 * (y.max() + 1))]
    return {f"{n} per class": draw_per_class(y, n, seed) for n in (1, 5)} | {"random": at_random}


def _case(name: str, labels: str, model: LSGCClassifier, y: Array, rows: Array) -> Case:
    """Fit a prepared model to the labels of these rows."""
    given = np.full(len(y), -1)
    given[rows] = y[rows]
    sample = model.relabel(given)._space.sampled
    truth = pd.Index(model.classes_).get_indexer(y[sample])
    return Case(name, labels, model._model, truth, given[sample] < 0)


def _without(name: str) -> Recipe:
    return Recipe(tuple(expert for expert in Recipe().experts if expert.name != name))


def _errors(recipe: Recipe) -> pd.Series:
    """In percent, for each dataset and kind of labels."""
    found = [(case.data, case.labels, case.error(recipe)) for case in _cases()]
    return pd.DataFrame(found, columns=["data", "labels", "e"]).groupby(["data", "labels"]).e.mean()


def ablation(threads: int) -> Measurements:
    """How many points of error it costs to switch off each part."""
    whole = Recipe()
    recipes = {expert.name: _without(expert.name) for expert in whole.experts} | {
        "priors for text": replace(
            whole, experts=tuple(e._replace(text_prior=e.prior) for e in whole.experts)
        ),
        "trust in decisive walks": replace(whole, decisive_margin=9),
        "allowance for a stray label": replace(whole, stray_allowance=0),
        "predicted sizes": replace(whole, size_trust=0),
        "even sizes": replace(whole, evening_margin=9),
        "validation": replace(whole, validates=False),
    }
    base = _errors(whole)
    for part, recipe in recipes.items():
        cost = _errors(recipe) - base
        where = ", ".join(cost.idxmax())
        yield {"without": part, "mean": cost.mean(), "most": cost.max(), "where": where}


def retest(threads: int) -> Measurements:
    """The cost of switching off an expert in its best case, on many new seeds.

    The best of 60 noisy cases flatters an expert. Here each seed draws new labels and a new graph,
    and both recipes are scored on the same fit.
    """
    for expert, (name, labels) in _RETESTED.items():
        data, errors = DatasetSpec(name=name).load(DATA_DIR), []
        for seed in _RETEST_SEEDS:
            model = LSGCClassifier(random_state=seed).prepare(data.X)
            case = _case(name, labels, model, data.y, _draws(data.y, seed)[labels])
            errors.append([case.error(Recipe()), case.error(_without(expert))])
        whole, reduced = np.transpose(errors)
        costs = reduced - whole
        yield {
            "without": expert,
            "where": f"{name}, {labels}",
            "seeds": len(costs),
            "error": whole.mean(),
            "cost": costs.mean(),
            "standard_error": costs.std(ddof=1) / np.sqrt(len(costs)),
        }


def _neighbours(recipe: Recipe, name: str) -> Iterator[tuple[float, Recipe]]:
    expert, _, key = name.rpartition(": ")
    holder: Any = next((e for e in recipe.experts if e.name == expert), recipe)
    for factor in _FACTORS:
        old = getattr(holder, key)
        value = round(1 - (1 - old) * factor if key.endswith("_margin") else old * factor, 2)
        if expert:
            changed = (e._replace(**{key: value}) if e is holder else e for e in recipe.experts)
            yield value, replace(recipe, experts=tuple(changed))
        else:
            yield value, replace(recipe, **{key: value})


def constants(threads: int) -> Measurements:
    """One pass of a coordinate search. `better` is a value that lowers the mean error."""
    recipe = Recipe()
    least = _errors(recipe).mean()
    names = [f"{e.name}: {key}" for e in recipe.experts for key in ("prior", "text_prior")]
    for name in names + [field.name for field in fields(Recipe) if field.type is float]:
        tried = [(_errors(other).mean(), v, other) for v, other in _neighbours(recipe, name)]
        row = {"constant": name, "error": least, "lower": tried[0][0], "higher": tried[1][0]}
        error, value, other = min(tried, key=lambda each: each[0])
        if error < least - _LEAST_GAIN:
            least, recipe, row = error, other, row | {"better": value}
        yield row
