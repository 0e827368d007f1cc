"""Comparing methods across datasets, by ranks, wins and tests in which each dataset counts once."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from lsgc_cli.protocols.layout import Measure
from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report import statistics, timings
from lsgc_cli.report.cells import (
    Cell,
    ResultTable,
    best_marked,
    capitalised,
    counted,
    format_figure,
)
from lsgc_cli.report.results import Results
from lsgc_cli.report.statistics import LEVEL

Pair = frozenset[str]
"""The names of two methods, in no order."""


def by_dataset(experiments: list[Results]) -> dict[str, list[Results]]:
    """Group the experiments by their dataset, under names that are distinct and sorted."""
    groups = _group_by_dataset(experiments)
    uses = Counter(first.dataset_name for first, *_ in groups)
    named = {}
    for number, (first, *others) in enumerate(groups, 1):
        # Two files may both be called train.csv.
        name = first.dataset_name if uses[first.dataset_name] == 1 else first.title
        if first.combination:
            name = " + ".join(dict.fromkeys([name, *(other.dataset_name for other in others)]))
        if name in named:
            name = f"{name} ({number})"
        named[name] = [first, *others]
    return dict(sorted(named.items()))


def _group_by_dataset(experiments: list[Results]) -> list[list[Results]]:
    """Group experiments that share their data's checksum, name or file, directly or in a chain."""
    # Each group has the checksums, names and files of all its members.
    groups: list[tuple[set[object], list[Results]]] = []
    for results in experiments:
        path = results.dataset.get("path")
        source = (results.folder / path).resolve() if path else results.dataset["name"]
        own_ids = {results.provenance["data_sha256"], source}
        overlapping = [group for group in groups if group[0] & own_ids]
        groups = [group for group in groups if not group[0] & own_ids]
        ids, members = own_ids, [results]
        for other_ids, other_members in overlapping:
            ids = ids | other_ids
            members = other_members + members
        groups.append((ids, members))
    return [members for _, members in groups]


def mean_scores(results: Results) -> pd.Series:
    """Return each column's mean over the rows in view that all columns have, or NaN if none is.

    Clustering's row of averages counts only if it is the only such row.
    """
    if results.shows_seconds:
        return timings.seconds(results)["total"]
    means = results.summary.pivot(index=results.row_keys, columns="method", values="mean")
    means = means.reindex(columns=results.columns).dropna()
    rows = means[means.index.get_level_values("setting") != AVERAGE]
    return (rows if len(rows) else means).mean()


@dataclass(frozen=True)
class Ranking:
    """The scores of several methods on several datasets, with the tests of their differences."""

    scores: pd.DataFrame
    """The metric's values, with a row for each dataset and a column for each method."""
    measure: Measure

    @cached_property
    def losses(self) -> pd.DataFrame:
        """The scores, rounded as printed so that equal figures tie, and signed so lower wins."""
        shown = self.scores.map(lambda score: float(format_figure(score, self.measure)))
        return shown if self.measure.lower_is_better else -shown

    @cached_property
    def ranks(self) -> pd.Series:
        """The methods' mean ranks, best first."""
        return statistics.mean_ranks(self.losses).sort_values(kind="stable")

    @cached_property
    def friedman(self) -> float:
        """The p-value of Friedman's test. It is NaN with only two methods."""
        return statistics.friedman(self.losses)

    def pairs(self, against: str | None = None) -> list[Pair]:
        """Return the pairs of methods that include `against`, or all pairs if that is None."""
        all_pairs = map(Pair, combinations(self.scores.columns, 2))
        return [pair for pair in all_pairs if against is None or against in pair]

    def p_values(self, pairs: list[Pair]) -> dict[Pair, float]:
        """Return each pair's p-value by Wilcoxon's test, with Holm's correction over the pairs."""
        raw = np.array([statistics.wilcoxon(self._differences(*pair)) for pair in pairs])
        return dict(zip(pairs, statistics.holm(raw), strict=True))

    def differing(self, p_values: dict[Pair, float]) -> set[Pair]:
        """Return the pairs that differ significantly, provided that Friedman's test rejects."""
        if self.friedman >= LEVEL:  # This is false for NaN, so two methods skip Friedman's test.
            return set()
        return {pair for pair, p in p_values.items() if p < LEVEL}

    def note_if_too_few(self, pairs: list[Pair]) -> str:
        """Return a note if no outcome on so few datasets could be significant, and otherwise ""."""
        needed = statistics.fewest_datasets(len(pairs))
        if len(self.scores) >= needed:
            return ""
        return (
            f"{len(self.scores)} datasets are too few for Wilcoxon's test: with "
            f"{counted(len(pairs), 'pair')} to test, it needs {needed}."
        )

    def _differences(self, one: str, other: str) -> np.ndarray:
        """Return two methods' difference on each dataset, rounded so that equal ones tie.

        Unless the metric is a percentage, each dataset has its own scale, so the difference is
        relative.
        """
        first, second = self.losses[one].to_numpy(), self.losses[other].to_numpy()
        scale = 1 if self.measure.is_bounded else abs(first) + abs(second) + np.finfo(float).tiny
        return np.round((first - second) / scale, 10)


def build(ranking: Ranking, against: str | None, digits: int | None) -> ResultTable:
    """Return the table of scores and ranks, with each method's wins and test against one method.

    That method is `against` or, if that is None, the one of best mean rank.
    """
    table = _table_of_scores(ranking, digits)
    names = list(ranking.scores.columns)
    reference = against or ranking.ranks.index[0]
    others = [name for name in names if name != reference]

    def add_footer(heading: str, texts: dict[str, str]) -> None:
        table.footer.append([Cell(heading), *(Cell(texts.get(name, "")) for name in names)])

    add_footer("wins/ties/losses", {name: _tally(ranking, name, reference) for name in others})
    picked = "" if against else ", which ranks best"
    table.notes = [f"Wins, ties and losses are a column's against {reference}{picked}."]
    if len(names) > 2:
        p = _format_p(ranking.friedman)
        relation = f"< {p[1:]}" if p.startswith("<") else f"= {p}"
        table.notes.append(f"Friedman's test that all columns rank alike: p {relation}.")
    pairs = ranking.pairs(against)
    if note := ranking.note_if_too_few(pairs):
        table.notes.append(note)
        return table
    p_values = ranking.p_values(pairs)
    add_footer("p", {name: _format_p(p_values[Pair([name, reference])]) for name in others})
    differing = ranking.differing(p_values)
    different = ", ".join(name for name in others if Pair([name, reference]) in differing)
    table.notes.append(
        f"p is Wilcoxon's signed-rank test against {reference}, with Holm's correction for "
        f"{counted(len(pairs), 'pair')}. Different from it at the {LEVEL:.0%} level: "
        f"{different or 'none'}."
    )
    return table


def _table_of_scores(ranking: Ranking, digits: int | None) -> ResultTable:
    """Return a table with a row for each dataset, and the mean score and rank below."""
    scores, measure = ranking.scores, ranking.measure
    names = list(scores.columns)
    title = f"{measure.label} on {len(scores)} datasets"
    table = ResultTable(title, ["dataset", *names], n_labels=1, caption=capitalised(title))
    for dataset, row in scores.iterrows():
        table.rows.append([Cell(dataset), *best_marked(list(row), measure, digits)])
    if measure.is_bounded:  # Otherwise the datasets' scales differ, and a mean would say little.
        table.footer.append([Cell("mean"), *best_marked(list(scores.mean()), measure, digits)])
    rank = Measure(label="mean rank", lower_is_better=True)
    table.footer.append([Cell(rank.label), *best_marked(list(ranking.ranks[names]), rank)])
    return table


def _tally(ranking: Ranking, name: str, reference: str) -> str:
    """Return a method's wins, ties and losses against the reference, such as "3/1/0"."""
    signs = np.sign(ranking.losses[name] - ranking.losses[reference])
    return "/".join(str((signs == sign).sum()) for sign in (-1, 0, 1))


def _format_p(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
