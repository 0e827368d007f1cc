"""Deciding which experiments can be compared with which, and building the tables that do so."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

import pandas as pd

from lsgc_cli.report import joint_notes, paired, ranking, timings
from lsgc_cli.report.cells import ResultTable, listed
from lsgc_cli.report.columns import Keys, coder_or_estimator
from lsgc_cli.report.ranking import Ranking
from lsgc_cli.report.results import Results
from lsgc_cli.report.view import setting_of


@dataclass(frozen=True)
class Comparison:
    """Experiments of one task, each with the same columns and the same single metric in view."""

    experiments: list[Results]
    left_out: list[str]
    """The columns that are out of view, because not every experiment has finished them."""

    @cached_property
    def datasets(self) -> dict[str, list[Results]]:
        """The experiments on each dataset, by the dataset's name."""
        return ranking.by_dataset(self.experiments)

    @cached_property
    def ranking(self) -> Ranking:
        """Each column's score on each dataset, which is a mean over the dataset's experiments."""
        first = self.experiments[0]
        means = {
            name: pd.DataFrame(map(ranking.mean_scores, members)).mean()
            for name, members in self.datasets.items()
        }
        return Ranking(pd.DataFrame(means).T[first.columns], first.measures[first.metrics[0]])

    @property
    def name(self) -> str:
        """The only experiment's title, or a phrase like "5 classification experiments in peers"."""
        first = self.experiments[0]
        if len(self.experiments) == 1:
            return first.title
        name = f"{len(self.experiments)} {first.config['task']} experiments"
        folder, *other_folders = {results.title.rpartition("/")[0] for results in self.experiments}
        if folder and not other_folders:
            name += f" in {folder}"
        if first.varied_in_words:
            name += f" with {first.varied_in_words}"
        return name

    def tables(self, against: str | None = None, digits: int | None = None) -> list[ResultTable]:
        """Return the tables that compare the columns, with `against` or else with the best one.

        Several datasets give a table of ranks. One dataset, or `against`, gives a table of paired
        differences. Times cannot be paired by seed, so on one dataset they are just listed.
        """
        has_several_datasets = len(self.datasets) > 1
        shows_seconds = self.experiments[0].shows_seconds
        if shows_seconds and digits is None:
            digits = timings.decimals(self.ranking.scores)
        tables = []
        if has_several_datasets:
            tables.append(self._table_of_ranks(against, digits))
        elif shows_seconds:
            tables += [timings.build(results, digits) for results in self.experiments]
        if not shows_seconds and (against or not has_several_datasets):
            tables.append(self._table_of_differences(against, digits))
        notes = self._notes_on_fairness()
        for table in tables:
            table.notes += notes
        return tables

    def _table_of_ranks(self, against: str | None, digits: int | None) -> ResultTable:
        table = ranking.build(self.ranking, against, digits)
        table.title = f"{self.name}: {table.title}"
        if varied := self.experiments[0].varied_in_words:
            table.caption += f", with {varied}"
        table.notes += self._notes_on_scores()
        return table

    def _table_of_differences(self, against: str | None, digits: int | None) -> ResultTable:
        reference = against or self.ranking.ranks.index[0]
        table = paired.build(self.experiments, reference, bool(against), digits)
        if len(self.experiments) > 1:
            table.title = f"{self.name}: {table.title}"
            if len(self.datasets) == 1:
                table.notes.append("They are on one dataset, so none is tested across them.")
        return table

    def _notes_on_scores(self) -> list[str]:
        """Return the notes that say what a figure in the table of ranks is."""
        notes = []
        rows = {row for results in self.experiments for row in results.rows}
        if self.experiments[0].shows_seconds:
            notes.append(timings.MEANING)
            if older := [r.title for r in self.experiments if timings.has_format_1_times(r)]:
                notes.append(f"In {listed(older)}, some column has {timings.FORMAT_1_TIME}.")
        elif len(rows) > 1:
            notes.append("A figure is a mean over seeds and over the rows that all columns have.")
        else:
            (row,) = rows
            setting_noun = self.experiments[0].layout.setting
            notes.append(f"A figure is a mean over seeds, at {setting_of(row)} {setting_noun}.")
        if len(self.datasets) < len(self.experiments):
            notes.append("Experiments on one dataset are averaged, and count once.")
        return notes

    def _notes_on_fairness(self) -> list[str]:
        """Return a note on each thing that could make the comparison unfair."""
        experiments = self.experiments
        first = experiments[0]
        notes = []
        if self.left_out:
            names = ", ".join(self.left_out)
            notes.append(f"Left out, as unfinished, blank or not in every experiment: {names}.")
        for name in first.columns:
            kinds = {_describe_method(results.layout.methods[name]) for results in experiments}
            if len(kinds) > 1:
                notes.append(f"{name} is not one method, but {' and '.join(sorted(kinds))}.")
        if first.shows_seconds:
            return notes
        if on_test := [results.title for results in experiments if results.is_chosen_on_test]:
            where = "" if len(on_test) == len(experiments) else f" in {listed(on_test)}"
            notes.append(
                f"Dictionary sizes are chosen on TEST error{where}, which favours the "
                "columns that have several."
            )
        if first.layout.rule == "point":  # Clustering chooses each grid point by its results.
            notes += first.notes
        return notes + joint_notes.merge(experiments, lambda results: results.cautions)


def _describe_method(keys: Keys) -> str:
    name = coder_or_estimator(keys)
    return f"{name} with steps" if "steps" in keys else name


def arrange(
    experiments: list[Results], required: tuple[str, ...] = ()
) -> tuple[list[Comparison], list[str]]:
    """Sort experiments into groups that can be compared, each by its first metric in view.

    A group has one task and metric, the same values of the varied keys that do not choose the
    dataset, and enough columns in common. An experiment must have finished the `required` columns.
    Return the comparisons, and remarks on what was left out or compared apart.
    """
    usable, remarks = _usable_experiments(experiments, required)
    groups = _grouped(usable, _task_and_metric)
    if len(groups) > 1:
        kinds = "; ".join(_task_and_metric(group[0]) for group in groups)
        is_one_task = len({group[0].config["task"] for group in groups}) == 1
        remedy = ". --metric names one for all" if is_one_task else ""
        remarks.append(f"unlike tasks and metrics are compared apart: {kinds}{remedy}")

    candidates = []
    for group in groups:
        for alike in _grouped(group, lambda results: results.varied_in_words):
            parts = [_compare_shared_columns(part) for part in _split_by_shared_columns(alike)]
            if len(parts) > 1:
                remarks.append(
                    f"too few columns are in every experiment of {_task_and_metric(alike[0])}, so "
                    f"these are compared apart: {'; '.join(part.name for part in parts)}. "
                    "--columns compares all that have certain columns"
                )
            candidates += parts

    comparisons = []
    for comparison in candidates:
        if comparison.ranking.scores.isna().any(axis=None):
            remarks.append(f"left out {comparison.name}: some dataset has no row with every column")
        else:
            comparisons.append(comparison)
    return comparisons, remarks


def _usable_experiments(
    experiments: list[Results], required: tuple[str, ...]
) -> tuple[list[Results], list[str]]:
    """Return the usable experiments, each narrowed to one metric, and remarks on the others."""
    usable = []
    titles_by_reason = defaultdict(list)
    for results in experiments:
        results = results.showing(results.view._replace(metrics=tuple(results.metrics[:1])))
        if reason := _why_unusable(results, required):
            titles_by_reason[reason].append(results.title)
        else:
            usable.append(results)
    remarks = [f"left out {listed(titles)}: {why}" for why, titles in titles_by_reason.items()]
    return usable, remarks


def _why_unusable(results: Results, required: tuple[str, ...]) -> str:
    """Return why an experiment can be in no comparison, or "" if it can."""
    finished = _finished_columns(results)
    if absent := [name for name in required if name not in finished]:
        return f"no finished column {', '.join(absent)}"
    if len(finished) < 2:
        return "fewer than two finished columns"
    return "" if results.rows or results.shows_seconds else "no row has that metric and setting"


def _task_and_metric(results: Results) -> str:
    """Return a phrase such as "classification by lower error (%)"."""
    measure = results.measures[results.metrics[0]]
    direction = "lower" if measure.lower_is_better else "higher"
    return f"{results.config['task']} by {direction} {measure.label}"


def _finished_columns(results: Results) -> list[str]:
    """Return the columns in view that are finished, and not blank for lack of scores."""
    names = [name for name in results.columns if name not in results.unfinished]
    return [name for name in names if not any(results.lacks(name, m) for m in results.metrics)]


def _shared_columns(experiments: list[Results]) -> list[str]:
    """Return the columns that every one of the experiments has finished."""
    first, *others = map(_finished_columns, experiments)
    return [name for name in first if all(name in other for other in others)]


def _share_enough_columns(experiments: list[Results]) -> bool:
    """Return whether the experiments share two columns, and half of a typical experiment's.

    The second test keeps one narrow experiment from cutting wide ones down to its own columns.
    """
    typical = median_low(len(_finished_columns(results)) for results in experiments)
    return len(_shared_columns(experiments)) >= max(2, typical / 2)


def _split_by_shared_columns(experiments: list[Results]) -> Iterator[list[Results]]:
    """Yield groups that share enough columns: all experiments, else by folder, else by columns."""
    if _share_enough_columns(experiments):
        yield experiments
        return
    for neighbours in _grouped(experiments, lambda results: results.folder.resolve().parent):
        if _share_enough_columns(neighbours):
            yield neighbours
        else:
            yield from _grouped(neighbours, lambda results: frozenset(_finished_columns(results)))


def _compare_shared_columns(experiments: list[Results]) -> Comparison:
    shared = _shared_columns(experiments)
    all_columns = dict.fromkeys(name for results in experiments for name in results.columns)
    narrowed = [results.showing_columns(shared) for results in experiments]
    return Comparison(narrowed, left_out=[name for name in all_columns if name not in shared])


def _grouped(experiments: list[Results], key: Callable[[Results], Hashable]) -> list[list[Results]]:
    groups = defaultdict(list)
    for results in experiments:
        groups[key(results)].append(results)
    return list(groups.values())
