"""Methods across datasets: ranks, wins and tests in which each dataset counts once."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from lsgc_cli.protocols.layout import Measure
from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report import statistics, timings
from lsgc_cli.report.cells import Cell, ResultTable, best_marked, counted, number
from lsgc_cli.report.results import Results
from lsgc_cli.report.statistics import LEVEL

Pair = frozenset[str]


def by_dataset(experiments: list[Results]) -> dict[str, list[Results]]:
    """Experiments are on one dataset if its content, its name or its file is the same."""
    groups: list[tuple[set[object], list[Results]]] = []
    for results in experiments:
        path = results.dataset.get("path")
        source = (results.folder / path).resolve() if path else results.dataset["name"]
        marks, members = {results.provenance["data_sha256"], source}, [results]
        for other in [group for group in groups if group[0] & marks]:
            marks, members = marks | other[0], other[1] + members
            groups = [group for group in groups if group is not other]
        groups.append((marks, members))
    uses, named = Counter(members[0].dataset_name for _, members in groups), {}
    for place, (_, members) in enumerate(groups, 1):
        # Two files may both be called train.csv.
        name = members[0].dataset_name if uses[members[0].dataset_name] == 1 else members[0].title
        if members[0].combination:
            name = " + ".join(dict.fromkeys([name, *(each.dataset_name for each in members[1:])]))
        named[f"{name} ({place})" if name in named else name] = members
    return dict(sorted(named.items()))


def scores(results: Results) -> pd.Series:
    """Each column's mean over the rows in view that all columns have; NaN if there is none."""
    if results.shows_seconds:
        return timings.seconds(results)["total"]
    means = results.summary.pivot(index=results.row_keys, columns="method", values="mean")
    means = means.reindex(columns=results.columns).dropna()
    rows = means[means.index.get_level_values("setting") != AVERAGE]
    return (rows if len(rows) else means).mean()


@dataclass(frozen=True)
class Ranking:
    scores: pd.DataFrame
    """A row for each dataset, and a column for each method."""
    measure: Measure

    @cached_property
    def losses(self) -> pd.DataFrame:
        """The scores as a table shows them, so that equal figures tie; lower is better."""
        shown = self.scores.map(lambda score: float(number(score, self.measure)))
        return shown if self.measure.lower_is_better else -shown

    @cached_property
    def ranks(self) -> pd.Series:
        """The mean ranks, best first."""
        return statistics.mean_ranks(self.losses).sort_values(kind="stable")

    @cached_property
    def friedman(self) -> float:
        return statistics.friedman(self.losses)

    def pairs(self, against: str | None = None) -> list[Pair]:
        every = map(Pair, combinations(self.scores.columns, 2))
        return [pair for pair in every if against is None or against in pair]

    def p_values(self, pairs: list[Pair]) -> dict[Pair, float]:
        """Wilcoxon's test of each pair, with Holm's correction over these pairs."""
        raw = np.array([statistics.wilcoxon(self._differences(*pair)) for pair in pairs])
        return dict(zip(pairs, statistics.holm(raw), strict=True))

    def differing(self, p_values: dict[Pair, float]) -> set[Pair]:
        """No pair differs unless Friedman's test, where there is one, finds that some do."""
        passed = {pair for pair, p in p_values.items() if p < LEVEL}
        return set() if self.friedman >= LEVEL else passed

    def too_few(self, pairs: list[Pair]) -> str:
        """The sentence that says so, if no result on so few datasets could pass the tests."""
        needed = statistics.fewest_datasets(len(pairs))
        if len(self.scores) >= needed:
            return ""
        return (
            f"{len(self.scores)} datasets are too few for Wilcoxon's test: with "
            f"{counted(len(pairs), 'pair')} to test, it needs {needed}."
        )

    def _differences(self, one: str, other: str) -> np.ndarray:
        first, second = self.losses[one].to_numpy(), self.losses[other].to_numpy()
        # Unless it is a percentage, each dataset's metric has a scale of its own.
        scale = 1 if self.measure.is_bounded else abs(first) + abs(second) + np.finfo(float).tiny
        return np.round((first - second) / scale, 10)


def build(ranking: Ranking, against: str | None, digits: int | None) -> ResultTable:
    """The scores, and each column's record against one: by default, the one of best rank."""
    scores, measure, names = ranking.scores, ranking.measure, list(ranking.scores.columns)
    reference, pairs = against or ranking.ranks.index[0], ranking.pairs(against)
    table = ResultTable(f"{measure.label} on {len(scores)} datasets", ["dataset", *names], 1)
    table.caption = table.title[0].upper() + table.title[1:]
    for dataset, row in scores.iterrows():
        table.rows.append([Cell(dataset), *best_marked(list(row), measure, digits)])
    if measure.is_bounded:
        table.footer.append([Cell("mean"), *best_marked(list(scores.mean()), measure, digits)])
    rank = Measure(label="mean rank", lower_is_better=True)
    table.footer.append([Cell(rank.label), *best_marked(list(ranking.ranks[names]), rank)])

    def add(label: str, cells: dict[str, Cell]) -> None:
        table.footer.append([Cell(label), *(cells.get(name, Cell()) for name in names)])

    others = [name for name in names if name != reference]
    add("wins/ties/losses", {name: _record(ranking, name, reference) for name in others})
    picked = "" if against else ", which ranks best"
    table.notes = [f"Wins, ties and losses are a column's against {reference}{picked}."]
    if len(names) > 2:
        p = _show_p(ranking.friedman)
        table.notes.append(f"Friedman's test that all columns rank alike: p {_is(p)}.")
    if too_few := ranking.too_few(pairs):
        table.notes.append(too_few)
        return table
    p_values = ranking.p_values(pairs)
    add("p", {name: Cell(_show_p(p_values[Pair([name, reference])])) for name in others})
    differing = ranking.differing(p_values)
    unlike = ", ".join(name for name in others if Pair([name, reference]) in differing)
    table.notes.append(
        f"p is Wilcoxon's signed-rank test against {reference}, with Holm's correction for "
        f"{counted(len(pairs), 'pair')}. Different from it at the {LEVEL:.0%} level: "
        f"{unlike or 'none'}."
    )
    return table


def _record(ranking: Ranking, name: str, reference: str) -> Cell:
    signs = np.sign(ranking.losses[name] - ranking.losses[reference])
    return Cell("/".join(str((signs == sign).sum()) for sign in (-1, 0, 1)))


def _show_p(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _is(figure: str) -> str:
    return f"< {figure[1:]}" if figure.startswith("<") else f"= {figure}"
