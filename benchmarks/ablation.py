"""Measures what each part of the classifier gains, and searches for better stacking settings.

The labels are drawn with other seeds than any config uses. The experts are fitted once for each
draw. Each variant of the settings is then scored on the space's sample, of at most 4000 rows.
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
from lsgc_cli.labelling.classes.stacking import StackingSettings
from lsgc_cli.protocols.splits import draw_per_class

TABLES = "pima sonar ionosphere phoneme german banknote seeds glass mammography ljubljana adult"
OTHERS = "penguins pcmac isolet banking77 coil20 digit usps mnist letter"
_FIRST_SEED = 1000
_FACTORS = (0.6, 1.6)
"""The search multiplies a number by each of these. For a margin, it scales the distance from 1."""
_MIN_GAIN = 0.02
"""The search accepts a new value only if it lowers the mean error by over this many points."""
_UNREACHABLE_MARGIN = 9
"""No walk has this margin, so a part that needs it is switched off."""
_RETESTED = {"Gaussian": ("glass", "5 per class"), "class sizes": ("ljubljana", "random")}
"""The experts that gain little on the mean, and the case in which each gains most."""
_RETEST_SEEDS = range(2000, 2200)


class Case(NamedTuple):
    """A committee whose experts have been fitted to one draw of labels on one dataset."""

    data: str
    labels: str
    """How the labels were drawn, such as "5 per class"."""
    committee: Any
    truth: Array
    """The class index of each row of the space's sample."""
    tested: Array
    """A mask of the rows of that sample that were given no label."""

    def error(self, settings: StackingSettings) -> float:
        """Stack the experts by these settings, and return the error in percent."""
        guesses = self.committee.weigh(settings).argmax(axis=1)
        return 100 * float(np.mean((guesses != self.truth)[self.tested]))


@cache
def _all_cases() -> list[Case]:
    return [case for name in f"{TABLES} {OTHERS}".split() for case in _cases_of(name)]


def _cases_of(name: str) -> Iterator[Case]:
    """Yield a case for each seed and each kind of labels on the named dataset."""
    if name == "banking77":  # A third of its training file is used.
        data = DatasetSpec(name=name, part="train", embed=MINILM).load(DATA_DIR)
        X, y = data.X[::3], data.y[::3]
    else:
        data = DatasetSpec(name=name).load(DATA_DIR)
        X, y = data.X, data.y
    model = LSGCClassifier(random_state=_FIRST_SEED).prepare(X)
    n_classes = y.max() + 1
    n_seeds = 10 if n_classes < 10 else 3
    for seed in range(_FIRST_SEED, _FIRST_SEED + n_seeds):
        for labels, rows in _draws(y, seed).items():
            if len(set(y[rows])) > 1:
                yield _fit_case(name, labels, model, y, rows)


def _draws(y: Array, seed: int) -> dict[str, Array]:
    """Return the rows to label, for each kind of labels."""
    n_random = max(50, 10 * (y.max() + 1))
    return {
        "1 per class": draw_per_class(y, 1, seed),
        "5 per class": draw_per_class(y, 5, seed),
        "random": np.random.default_rng(seed).permutation(len(y))[:n_random],
    }


def _fit_case(name: str, labels: str, model: LSGCClassifier, y: Array, rows: Array) -> Case:
    """Fit a prepared model to the labels of these rows."""
    given = np.full(len(y), -1)
    given[rows] = y[rows]
    sample = model.relabel(given)._space.sampled
    truth = pd.Index(model.classes_).get_indexer(y[sample])
    return Case(name, labels, model._model, truth, given[sample] < 0)


def _without(name: str) -> StackingSettings:
    """Return the default settings without the named expert."""
    others = tuple(expert for expert in StackingSettings().experts if expert.name != name)
    return StackingSettings(others)


def _errors(settings: StackingSettings) -> pd.Series:
    """Return the mean error in percent for each dataset and kind of labels."""
    rows = [(case.data, case.labels, case.error(settings)) for case in _all_cases()]
    table = pd.DataFrame(rows, columns=["data", "labels", "error"])
    return table.groupby(["data", "labels"])["error"].mean()


def ablation(threads: int) -> Measurements:
    """Yield how many points of error it costs to switch off each part, on average and at most."""
    default = StackingSettings()
    same_priors = tuple(expert._replace(text_prior=expert.prior) for expert in default.experts)
    variants = {expert.name: _without(expert.name) for expert in default.experts} | {
        "priors for text": replace(default, experts=same_priors),
        "trust in decisive walks": replace(default, decisive_margin=_UNREACHABLE_MARGIN),
        "allowance for a stray label": replace(default, stray_allowance=0),
        "predicted sizes": replace(default, size_strength=0),
        "even sizes": replace(default, equal_size_margin=_UNREACHABLE_MARGIN),
        "validation": replace(default, validates=False),
    }
    default_errors = _errors(default)
    for part, settings in variants.items():
        cost = _errors(settings) - default_errors
        where = ", ".join(cost.idxmax())
        yield {"without": part, "mean": cost.mean(), "most": cost.max(), "where": where}


def retest(threads: int) -> Measurements:
    """Yield the cost of switching off an expert in its best case, on many new seeds.

    The best of 60 noisy cases flatters an expert. Here each seed draws new labels and a new graph,
    and the settings with and without the expert are scored on the same fit.
    """
    for expert, (name, labels) in _RETESTED.items():
        data = DatasetSpec(name=name).load(DATA_DIR)
        errors = []
        for seed in _RETEST_SEEDS:
            model = LSGCClassifier(random_state=seed).prepare(data.X)
            case = _fit_case(name, labels, model, data.y, _draws(data.y, seed)[labels])
            errors.append([case.error(StackingSettings()), case.error(_without(expert))])
        with_expert, without_expert = np.transpose(errors)
        costs = without_expert - with_expert
        yield {
            "without": expert,
            "where": f"{name}, {labels}",
            "seeds": len(costs),
            "error": with_expert.mean(),
            "cost": costs.mean(),
            "standard_error": costs.std(ddof=1) / np.sqrt(len(costs)),
        }


def _scaled(settings: StackingSettings, name: str, factor: float) -> tuple[float, StackingSettings]:
    """Scale one constant by a factor. Return its new value, and the settings with that value.

    `name` is a field of the settings, or an expert's name and field, as in "trees: prior".
    """
    expert_name, _, key = name.rpartition(": ")
    if not expert_name:
        old = getattr(settings, key)
        value = round(1 - (1 - old) * factor if key.endswith("_margin") else old * factor, 2)
        return value, replace(settings, **{key: value})
    experts = {expert.name: expert for expert in settings.experts}
    value = round(getattr(experts[expert_name], key) * factor, 2)
    experts[expert_name] = experts[expert_name]._replace(**{key: value})
    return value, replace(settings, experts=tuple(experts.values()))


def constants(threads: int) -> Measurements:
    """Yield one pass of a coordinate search over the numbers of the settings.

    `error` is the least mean error so far. `lower` and `higher` are the errors after scaling the
    constant by each of `_FACTORS`. `better`, if present, is a new value that the search keeps.
    """
    settings = StackingSettings()
    least_error = _errors(settings).mean()
    names = [f"{e.name}: {key}" for e in settings.experts for key in ("prior", "text_prior")]
    names += [field.name for field in fields(StackingSettings) if field.type is float]
    for name in names:
        candidates = [_scaled(settings, name, factor) for factor in _FACTORS]
        errors = [_errors(candidate).mean() for _, candidate in candidates]
        row = {"constant": name, "error": least_error, "lower": errors[0], "higher": errors[1]}
        best = int(np.argmin(errors))
        if errors[best] < least_error - _MIN_GAIN:
            least_error = errors[best]
            value, settings = candidates[best]
            row["better"] = value
        yield row
