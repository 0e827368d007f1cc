"""Which experiments can be compared with which, and the tables that compare them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

import pandas as pd

from lsgc_cli.report import joint_notes, paired, ranking, timings
from lsgc_cli.report.cells import ResultTable, listed
from lsgc_cli.report.columns import family
from lsgc_cli.report.ranking import Ranking
from lsgc_cli.report.results import Results


@dataclass(frozen=True)
class Comparison:
    """Experiments of one task, each with the same columns and one metric in view."""

    experiments: list[Results]
    left_out: list[str]
    """The columns that not all of them have finished."""

    @cached_property
    def datasets(self) -> dict[str, list[Results]]:
        return ranking.by_dataset(self.experiments)

    @cached_property
    def ranking(self) -> Ranking:
        first = self.experiments[0]
        means = {
            name: pd.DataFrame(map(ranking.scores, members)).mean()
            for name, members in self.datasets.items()
        }
        return Ranking(pd.DataFrame(means).T[first.columns], first.measures[first.metrics[0]])

    @property
    def name(self) -> str:
        """The experiments, by the folder that holds them if there are several."""
        titles = [results.title for results in self.experiments]
        folders = {title.rpartition("/")[0] for title in titles}
        if len(titles) == 1:
            return titles[0]
        where = f" in {min(folders)}" if len(folders) == 1 and min(folders) else ""
        first = self.experiments[0]
        where += f" with {first.conditions}" if first.conditions else ""
        return f"{len(titles)} {first.config['task']} experiments{where}"

    def tables(self, against: str | None = None, digits: int | None = None) -> list[ResultTable]:
        """The ranks across datasets; and with one dataset or `against`, the paired differences."""
        tables, is_across = [], len(self.datasets) > 1
        if self.experiments[0].shows_seconds and digits is None:
            digits = timings.decimals(self.ranking.scores)
        if is_across:
            tables.append(ranking.build(self.ranking, against, digits))
            tables[0].title = f"{self.name}: {tables[0].title}"
            if conditions := self.experiments[0].conditions:
                tables[0].caption += f", with {conditions}"
            tables[0].notes += self._meaning()
        if self.experiments[0].shows_seconds:
            return self._noted(tables or [timings.build(r, digits) for r in self.experiments])
        if against or not is_across:
            reference = against or self.ranking.ranks.index[0]
            tables.append(paired.build(self.experiments, reference, bool(against), digits))
            if len(self.experiments) > 1:
                tables[-1].title = f"{self.name}: {tables[-1].title}"
            if len(self.experiments) > 1 and not is_across:
                tables[-1].notes.append("They are on one dataset, so none is tested across them.")
        return self._noted(tables)

    def _meaning(self) -> list[str]:
        """What a figure of the ranking is."""
        notes = []
        if self.experiments[0].shows_seconds:
            notes.append(timings.MEANING)
            older = [r.title for r in self.experiments if timings.seconds(r)["shared"].isna().any()]
            notes += [f"In {listed(older)}, some column has {timings.OLDER}."] if older else []
        elif len(rows := {row for r in self.experiments for row in r.rows}) > 1:
            notes.append("A figure is a mean over seeds and over the rows that all columns have.")
        else:
            row, setting = min(rows), self.experiments[0].layout.setting
            notes.append(f"A figure is a mean over seeds, at {row[-2]} {setting}.")
        if len(self.datasets) < len(self.experiments):
            notes.append("Experiments on one dataset are averaged, and count once.")
        return notes

    def _noted(self, tables: list[ResultTable]) -> list[ResultTable]:
        """Add what could make the comparison unfair."""
        notes, experiments = [], self.experiments
        if self.left_out:
            names = ", ".join(self.left_out)
            notes.append(f"Left out, as unfinished, blank or not in every experiment: {names}.")
        for name in experiments[0].columns:
            keys = [results.layout.methods[name] for results in experiments]
            kinds = {family(each) + " with steps" * ("steps" in each) for each in keys}
            if len(kinds) > 1:
                notes.append(f"{name} is not one method, but {' and '.join(sorted(kinds))}.")
        if not experiments[0].shows_seconds:
            if on_test := [results.title for results in experiments if results.is_chosen_on_test]:
                where = "" if len(on_test) == len(experiments) else f" in {listed(on_test)}"
                notes.append(
                    f"Dictionary sizes are chosen on TEST error{where}, which favours the "
                    "columns that have several."
                )
            if experiments[0].layout.rule == "point":
                notes += experiments[0].notes
            notes += joint_notes.joined(experiments, lambda results: results.cautions)
        for table in tables:
            table.notes += notes
        return tables


def arrange(
    experiments: list[Results], required: tuple[str, ...] = ()
) -> tuple[list[Comparison], list[str]]:
    """The comparisons among experiments that have the `required` columns, and remarks on them."""
    usable, reasons = [], defaultdict(list)
    for results in experiments:
        results = results.showing(results.view._replace(metrics=tuple(results.metrics[:1])))
        if reason := _unusable(results, required):
            reasons[reason].append(results.title)
        else:
            usable.append(results)
    remarks = [f"left out {listed(titles)}: {reason}" for reason, titles in reasons.items()]
    kinds = _grouped(usable, _kind)
    if len(kinds) > 1:
        unlike = "; ".join(_kind(group[0]) for group in kinds)
        one_task = len({group[0].config["task"] for group in kinds}) == 1
        remedy = ". --metric names one for all" if one_task else ""
        remarks.append(f"unlike tasks and metrics are compared apart: {unlike}{remedy}")
    comparisons = []
    for kind in (part for each in kinds for part in _grouped(each, lambda r: r.conditions)):
        parts = [_on_shared_columns(group) for group in _with_columns_in_common(kind)]
        if len(parts) > 1:
            remarks.append(
                f"too few columns are in every experiment of {_kind(kind[0])}, so these are "
                f"compared apart: {'; '.join(part.name for part in parts)}. --columns compares "
                "all that have certain columns"
            )
        comparisons += parts
    for comparison in [c for c in comparisons if c.ranking.scores.isna().any(axis=None)]:
        remarks.append(f"left out {comparison.name}: some dataset has no row with every column")
        comparisons = [other for other in comparisons if other is not comparison]
    return comparisons, remarks


def _unusable(results: Results, required: tuple[str, ...]) -> str:
    finished = _finished(results)
    if absent := [name for name in required if name not in finished]:
        return f"no finished column {', '.join(absent)}"
    if len(finished) < 2:
        return "fewer than two finished columns"
    return "" if results.rows or results.shows_seconds else "no row has that metric and setting"


def _kind(results: Results) -> str:
    measure = results.measures[results.metrics[0]]
    direction = "lower" if measure.lower_is_better else "higher"
    return f"{results.config['task']} by {direction} {measure.label}"


def _finished(results: Results) -> list[str]:
    names = [name for name in results.columns if name not in results.unfinished]
    return [name for name in names if not any(results.lacks(name, m) for m in results.metrics)]


def _shared(experiments: list[Results]) -> list[str]:
    first, *others = map(_finished, experiments)
    return [name for name in first if all(name in other for other in others)]


def _share_enough(experiments: list[Results]) -> bool:
    """One narrow experiment among wide ones must not cut all of them down to its own columns."""
    usual = median_low(len(_finished(results)) for results in experiments)
    return len(_shared(experiments)) >= max(2, usual / 2)


def _with_columns_in_common(experiments: list[Results]) -> Iterator[list[Results]]:
    """Divide experiments that share few columns: by folder, and failing that by columns."""
    if _share_enough(experiments):
        yield experiments
        return
    for neighbours in _grouped(experiments, lambda results: results.folder.resolve().parent):
        if _share_enough(neighbours):
            yield neighbours
        else:
            yield from _grouped(neighbours, lambda results: frozenset(_finished(results)))


def _on_shared_columns(experiments: list[Results]) -> Comparison:
    shared = tuple(_shared(experiments))
    every = dict.fromkeys(name for results in experiments for name in results.columns)
    narrowed = [results.showing(results.view._replace(columns=shared)) for results in experiments]
    return Comparison(narrowed, [name for name in every if name not in shared])


def _grouped(experiments: list[Results], key: Callable[[Results], Hashable]) -> list[list[Results]]:
    groups = defaultdict(list)
    for results in experiments:
        groups[key(results)].append(results)
    return list(groups.values())
