"""Ranking a table's columns by how much they tell about the labels, to show the best ones first."""

from functools import cached_property

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.worksheet.sheet import Worksheet

# These numbers affect only the order of columns on the page. They were set by judgement.
_MAX_SAMPLED_ROWS = 2000
"""The most rows from which the ranking is computed."""
_N_QUANTILE_BINS = 6
"""Numbers and dates are cut into this many bins of equal frequency."""
_N_VALUE_BINS = 20
"""In any other column, this many of the commonest values each have a bin of their own."""


class ColumnRanking:
    """A ranking of some of a worksheet's `columns`.

    Texts come first. The other features follow, by their mutual information with the labels or the
    groups. Pictures and the columns that are not features come last.

    Attributes
    ----------
    texts : list of str
        Those of the columns that are features of free text.
    """

    def __init__(self, sheet: Worksheet, columns: list[str]) -> None:
        self._sheet = sheet
        self._columns = columns
        self._sample = np.arange(len(sheet))[:: 1 + len(sheet) // _MAX_SAMPLED_ROWS]
        self._kinds = {name: column.kind for name, column in sheet.encoder.schema_.used.items()}
        self.texts = [name for name in columns if self._kinds.get(name) == "text"]

    def for_labels(self, labels: Array) -> list[str]:
        """Rank the columns, given each row's label or guess, or an empty string for neither."""
        labels = labels[self._sample]
        is_known = labels != ""
        target = self._sheet.target
        values = pd.Series(target.values(labels[is_known]))
        return self._rank(is_known, _discretise(values, is_continuous=target.kind == "numbers"))

    def for_groups(self, groups: Array) -> list[str]:
        """Rank the columns, given the number of each row's group."""
        return self._rank(np.ones(len(self._sample), bool), groups[self._sample])

    def _rank(self, is_known: Array, outcome: Array) -> list[str]:
        """Rank the columns. `outcome` has a bin for each sampled row in the mask `is_known`."""
        scores = dict.fromkeys(self._columns, -np.inf) | dict.fromkeys(self.texts, np.inf)
        for name, bins in self._bins_by_column.items():
            scores[name] = _mutual_information(bins[is_known], outcome) if len(outcome) else 0
        return sorted(scores, key=lambda name: -scores[name])

    @cached_property
    def _bins_by_column(self) -> dict[str, Array]:
        """The bins of the sampled rows, for each feature that is neither text nor a picture."""
        bins = {}
        for name in self._columns:
            kind = self._kinds.get(name)
            if kind not in (None, "text", "image"):
                values = self._sheet.table.features[name].iloc[self._sample]
                bins[name] = _discretise(values, is_continuous=kind in ("number", "date"))
        return bins


def _discretise(values: pd.Series, is_continuous: bool) -> Array:
    """Return each value's bin, counted from 1. Missing and rare values share the bin 0."""
    if is_continuous:
        return np.ceil(values.rank(pct=True).fillna(0).to_numpy() * _N_QUANTILE_BINS).astype(int)
    commonest = values.value_counts().index[:_N_VALUE_BINS]
    return commonest.get_indexer(pd.Index(values)) + 1


def _mutual_information(x: Array, y: Array) -> float:
    """Return the mutual information of two arrays of bins, in nats, less its bias.

    The bias is what independent arrays would show by chance: the degrees of freedom of their
    contingency table, divided by twice the number of rows.
    """
    counts = np.zeros((x.max() + 1, y.max() + 1))
    np.add.at(counts, (x, y), 1)
    joint = counts / len(x)
    x_marginal = joint.sum(axis=1)
    y_marginal = joint.sum(axis=0)
    is_seen = joint > 0
    ratios = joint[is_seen] / np.outer(x_marginal, y_marginal)[is_seen]
    degrees_of_freedom = (np.count_nonzero(x_marginal) - 1) * (np.count_nonzero(y_marginal) - 1)
    return float(joint[is_seen] @ np.log(ratios) - degrees_of_freedom / (2 * len(x)))
