"""Which of a table's columns tell most about the labels, so that those can be shown first."""

from functools import cached_property

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.worksheet.sheet import Worksheet

_JUDGED_ROWS = 2000
_QUANTILES, _COMMON_VALUES = 6, 20
"""A measurement is cut into so many levels. Of other values, so many each have their own."""


class TellingColumns:
    """Ranks `columns`: texts, then other features by their information, then those left out."""

    def __init__(self, sheet: Worksheet, columns: list[str]) -> None:
        self._sheet, self._columns = sheet, columns
        self._rows = np.arange(len(sheet))[:: 1 + len(sheet) // _JUDGED_ROWS]
        self._kinds = {name: each.kind for name, each in sheet.encoder.schema_.used.items()}
        self.texts = [name for name in columns if self._kinds.get(name) == "text"]

    def for_labels(self, labels: Array) -> list[str]:
        """`labels` has each row's label or guess, or empty text. Both count alike."""
        labels = labels[self._rows]
        is_known = labels != ""
        values = pd.Series(self._sheet.target.values(labels[is_known]))
        return self._ranked(is_known, _levels(values, self._sheet.target.kind == "numbers"))

    def for_groups(self, groups: Array) -> list[str]:
        """`groups` numbers each row's group."""
        return self._ranked(np.ones(len(self._rows), bool), groups[self._rows])

    def _ranked(self, is_known: Array, outcome: Array) -> list[str]:
        scores = dict.fromkeys(self._columns, -np.inf) | dict.fromkeys(self.texts, np.inf)
        for name, levels in self._levels.items():
            scores[name] = _information(levels[is_known], outcome) if len(outcome) else 0
        return sorted(scores, key=lambda name: -scores[name])

    @cached_property
    def _levels(self) -> dict[str, Array]:
        features = self._sheet.table.features
        return {
            name: _levels(features[name].iloc[self._rows], kind in ("number", "date"))
            for name in self._columns
            if (kind := self._kinds.get(name)) not in (None, "text", "image")
        }


def _levels(values: pd.Series, is_measured: bool) -> Array:
    """A small whole number for each value. Gaps and rare values get 0."""
    if is_measured:
        return np.ceil(values.rank(pct=True).fillna(0).to_numpy() * _QUANTILES).astype(int)
    return values.value_counts().index[:_COMMON_VALUES].get_indexer(pd.Index(values)) + 1


def _information(levels: Array, outcome: Array) -> float:
    """The mutual information of two arrays of levels, less what chance alone would give."""
    counts = np.zeros((levels.max() + 1, outcome.max() + 1))
    np.add.at(counts, (levels, outcome), 1)
    joint = counts / len(levels)
    of_levels, of_outcome = joint.sum(axis=1), joint.sum(axis=0)
    is_seen = joint > 0
    ratios = joint[is_seen] / np.outer(of_levels, of_outcome)[is_seen]
    freedom = (np.count_nonzero(of_levels) - 1) * (np.count_nonzero(of_outcome) - 1)
    return float(joint[is_seen] @ np.log(ratios) - freedom / (2 * len(levels)))
