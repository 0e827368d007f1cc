"""`--by KEY`: merging experiments that differ in one varied key, so its values become columns.

The merged experiment is a `Results` like any other, so the code that plots and compares methods
then plots and compares the key's values.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from lsgc_cli.errors import InputError
from lsgc_cli.experiment.vary import Combination
from lsgc_cli.protocols.layout import Layout
from lsgc_cli.report import joint_notes
from lsgc_cli.report.columns import is_number
from lsgc_cli.report.key_names import in_words, require_key, short_names
from lsgc_cli.report.narrowing import is_same_value
from lsgc_cli.report.results import Results

_PER_METHOD_ENTRIES = ("unfinished", "seconds_by_method", "shared_seconds_by_method")
"""The entries of the provenance that have a value for each method."""

_Group = dict[str, list[Results]]
"""Experiments that differ only in the key: for each method, the ones that have that method."""


class _Source(NamedTuple):
    """Where a merged column comes from: an experiment, and the method's name in that experiment."""

    results: Results
    method: str


@dataclass(frozen=True, kw_only=True)
class Merged(Results):
    """An experiment whose columns come from several.

    Each column keeps the runs that its own experiment's table would choose.
    """

    sources: dict[str, _Source]
    remaining: Combination
    """The values of the varied keys that were not merged."""

    @property
    def combination(self) -> Combination:
        return self.remaining

    @property
    def title(self) -> str:
        family = super().title.rpartition("/")[0] or self.remaining.family
        return ", ".join(filter(None, [family, self.remaining.folder]))

    @property
    def cautions(self) -> list[str]:
        sources = [self.sources[name] for name in self.columns]
        # Results cannot be hashed, so the distinct experiments are found by identity.
        experiments = {id(source.results): source.results for source in sources}
        narrowed = [
            results.showing_columns(s.method for s in sources if s.results is results)
            for results in experiments.values()
        ]
        return joint_notes.merge(narrowed, lambda results: results.cautions)

    def choose(self, runs: pd.DataFrame) -> pd.DataFrame:
        view = self.view._replace(columns=())
        parts = []
        for name in self.columns:
            results, method = self.sources[name]
            own_runs = runs[runs["method"] == name].assign(method=method)
            parts.append(results.showing(view).choose(own_runs).assign(method=name))
        return pd.concat(parts)


def varied_key(experiments: list[Results], name: str) -> str:
    """Return the varied key that `--by NAME` means.

    "dataset" stands for whichever key chooses the dataset, even one with named cases.
    """
    combinations = [results.combination for results in experiments if results.combination]
    keys = [key for combination in combinations for key in combination.values]
    if not keys:
        raise InputError("--by needs the results of a config with `vary`")
    dataset_keys = [key for combination in combinations for key in combination.dataset_keys]
    return dataset_keys[0] if name == "dataset" and dataset_keys else require_key(name, keys)


def in_one_panel(experiments: list[Results], key: str) -> list[Results]:
    """Merge the experiments for plotting, with a column for each method and value of the key.

    A method that the key does not affect has just one column.
    """
    groups = _groups_differing_in(key, experiments)
    unaffected = _unaffected_methods(groups)
    merged: list[Results] = []
    for group in groups:
        sources = {}
        for method, members in group.items():
            if method in unaffected:
                sources[method] = _Source(members[0], method)
                continue
            for results in members:
                value = _value_name(results, key)
                name = f"{method}, {value}" if len(group) > 1 else value
                sources[name] = _Source(results, method)
        merged.append(_merge(sources, key))
    return merged


def method_by_method(experiments: list[Results], key: str) -> tuple[list[Results], list[str]]:
    """Merge the experiments for comparing: one for each method, with a column for each value.

    Return those experiments, and the methods that are left out as the key does not affect them.
    """
    if any(key in r.combination.dataset_keys for r in experiments if r.combination):
        raise InputError(f"--by {key}: seeds cannot be paired across datasets")
    groups = _groups_differing_in(key, experiments)
    unaffected = _unaffected_methods(groups)
    merged: list[Results] = []
    for group in groups:
        for method, members in group.items():
            if method not in unaffected:
                sources = {_value_name(r, key): _Source(r, method) for r in members}
                merged.append(_merge(sources, key, method=method))
    return merged, unaffected


def column_for(typed: str, experiments: list[Results], key: str) -> str:
    """Return the merged column's name for a value that the user typed, or the text if none fits."""
    for results in experiments:
        if key in results.varied and is_same_value(results.varied[key], typed):
            return _value_name(results, key)
    return typed


def _groups_differing_in(key: str, experiments: list[Results]) -> list[_Group]:
    """Group the experiments of each config by their values of all varied keys but this one."""
    groups: dict[Any, list[Results]] = {}
    for results in experiments:
        if key not in results.varied:
            raise InputError(f"--by: {results.title} does not vary {key}; name fewer folders")
        others = tuple(value for name, value in results.varied.items() if name != key)
        groups.setdefault((results.folder.resolve().parent, others), []).append(results)
    for members in groups.values():
        kinds = {
            (r.config["task"], r.layout.setting, r.layout.repeats, *r.metrics) for r in members
        }
        if len(kinds) > 1:
            raise InputError(
                f"--by {key}: its values change the task, the metric, the repeats or what the rows "
                "count, so they cannot stand side by side"
            )
    return [_by_method(members) for members in groups.values()]


def _by_method(members: list[Results]) -> _Group:
    group: _Group = {}
    for results in members:
        for method in results.columns:
            group.setdefault(method, []).append(results)
    return group


def _unaffected_methods(groups: list[_Group]) -> list[str]:
    """Return the methods that the key changes in no group.

    A method that the key changes in any group counts as affected in all of them.
    """
    verdicts: dict[str, list[bool]] = {}
    for group in groups:
        for method, members in group.items():
            verdicts.setdefault(method, []).append(_is_unaffected(method, members))
    return [method for method, by_group in verdicts.items() if all(by_group)]


def _is_unaffected(method: str, members: list[Results]) -> bool:
    """Return whether several experiments have the method, all with the same keys and runs."""
    keys = [results.layout.methods[method] for results in members]
    runs = [r.chosen[r.chosen["method"] == method].reset_index(drop=True) for r in members]
    are_alike = all(other == keys[0] for other in keys) and all(map(runs[0].equals, runs))
    return len(members) > 1 and len(runs[0]) > 0 and are_alike


def _value_name(results: Results, key: str) -> str:
    """Return the name of an experiment's value of the key. A number is named like "steps 3"."""
    value = results.varied[key]
    return f"{short_names(results.varied)[key]} {value}" if is_number(value) else str(value)


def _merge(sources: dict[str, _Source], key: str, **fixed: str) -> Merged:
    """Return an experiment with these columns, by name, in which `key` is no longer varied.

    `fixed` are further keys and values that tell it from other merged experiments.
    """
    first = next(iter(sources.values())).results
    assert first.combination
    values = {name: value for name, value in first.varied.items() if name != key} | fixed
    dataset_keys = [name for name in first.combination.dataset_keys if name != key]
    remaining = Combination(first.combination.family, in_words(values), values, dataset_keys)
    runs = [
        results.runs[results.runs["method"] == method].assign(method=name)
        for name, (results, method) in sources.items()
    ]
    return Merged(
        folder=first.folder,
        config=first.config | {"name": remaining.folder or remaining.family},
        layout=_merged_layout(sources),
        runs=pd.concat(runs, ignore_index=True),
        provenance=first.provenance | _merged_provenance(sources),
        select=first.select,
        view=first.view._replace(columns=()),
        title_root=first.title_root,
        row_values=first.row_values,
        sources=sources,
        remaining=remaining,
    )


def _merged_layout(sources: dict[str, _Source]) -> Layout:
    """Return the first source's layout, with the new columns and every source's rows."""
    layouts = [source.results.layout for source in sources.values()]
    methods = {name: results.layout.methods[method] for name, (results, method) in sources.items()}
    return layouts[0].model_copy(
        update={
            "methods": methods,
            "rows": list(dict.fromkeys(row for layout in layouts for row in layout.rows)),
            "counts": {row: count for layout in layouts for row, count in layout.counts.items()},
            "metrics": {name: m for layout in layouts for name, m in layout.metrics.items()},
        }
    )


def _merged_provenance(sources: dict[str, _Source]) -> dict[str, dict[str, Any]]:
    """Return the provenance's per-method entries, under the names of the new columns."""
    entries: dict[str, dict[str, Any]] = {entry: {} for entry in _PER_METHOD_ENTRIES}
    for entry, by_column in entries.items():
        for name, (results, method) in sources.items():
            value = results.provenance.get(entry, {}).get(method)
            if value is not None:
                by_column[name] = value
    return entries
