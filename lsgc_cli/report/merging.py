"""`--by KEY`: experiments that differ in one varied key, as one with its values for columns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from lsgc_cli.errors import InputError
from lsgc_cli.experiment.vary import Combination
from lsgc_cli.report import joint_notes
from lsgc_cli.report.columns import is_number
from lsgc_cli.report.narrowing import is_same_value
from lsgc_cli.report.results import Results, in_words, key_among, short_names

_OF_METHODS = ("unfinished", "seconds_by_method", "shared_seconds_by_method")
"""The entries of the provenance that have a value for each method."""


class _Column(NamedTuple):
    source: Results
    method: str
    """Its name there."""


@dataclass(frozen=True, kw_only=True)
class Merged(Results):
    """Each column still has the runs that its own experiment's table would choose."""

    sources: dict[str, _Column]
    place: Combination
    """The values of the keys that it has not merged."""

    @property
    def combination(self) -> Combination:
        return self.place

    @property
    def title(self) -> str:
        family = super().title.rpartition("/")[0] or self.place.family
        return ", ".join(filter(None, [family, self.place.folder]))

    @property
    def cautions(self) -> list[str]:
        columns = [self.sources[name] for name in self.columns]
        parts = {id(column.source): column.source for column in columns}
        shown = [
            _with_columns(part, [column.method for column in columns if column.source is part])
            for part in parts.values()
        ]
        return joint_notes.joined(shown, lambda results: results.cautions)

    def choose(self, runs: pd.DataFrame) -> pd.DataFrame:
        parts = []
        for name in self.columns:
            source, method = self.sources[name]
            own = runs[runs["method"] == name].assign(method=method)
            parts.append(
                source.showing(self.view._replace(columns=())).choose(own).assign(method=name)
            )
        return pd.concat(parts)


def varied_key(experiments: list[Results], name: str) -> str:
    """The key that `--by` names. `dataset` also stands for named cases that choose the dataset."""
    combinations = [results.combination for results in experiments if results.combination]
    keys = [key for combination in combinations for key in combination.values]
    if not keys:
        raise InputError("--by needs the results of a config with `vary`")
    of_data = [key for combination in combinations for key in combination.dataset_keys]
    return of_data[0] if name == "dataset" and of_data else key_among(name, keys)


def in_one_panel(experiments: list[Results], key: str) -> list[Results]:
    """A column for each method and value. A method that the key does not touch has just one."""
    groups, merged = _alike_but_for(key, experiments), list[Results]()
    untouched = _untouched(groups)
    for methods in groups:
        columns = {}
        for method, having in methods.items():
            if method in untouched:
                columns[method] = _Column(having[0], method)
                continue
            for results in having:
                words = [*([method] if len(methods) > 1 else []), _value_name(results, key)]
                columns[", ".join(words)] = _Column(results, method)
        merged.append(_merge(columns, key))
    return merged


def method_by_method(experiments: list[Results], key: str) -> tuple[list[Results], list[str]]:
    """For each method, an experiment with a column for each value; and the untouched methods."""
    if any(key in r.combination.dataset_keys for r in experiments if r.combination):
        raise InputError(f"--by {key}: seeds cannot be paired across datasets")
    groups = _alike_but_for(key, experiments)
    untouched = _untouched(groups)
    merged: list[Results] = [
        _merge({_value_name(r, key): _Column(r, method) for r in having}, key, method=method)
        for methods in groups
        for method, having in methods.items()
        if method not in untouched
    ]
    return merged, untouched


def column_for(typed: str, experiments: list[Results], key: str) -> str:
    """The name of the column for a value of the key, or else the text as it is."""
    having = (r for r in experiments if key in r.varied and is_same_value(r.varied[key], typed))
    return next((_value_name(results, key) for results in having), typed)


def _alike_but_for(key: str, experiments: list[Results]) -> list[dict[str, list[Results]]]:
    """For each group of experiments that differ only in the key: those that have each method."""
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
    return [_methods_of(members) for members in groups.values()]


def _methods_of(members: list[Results]) -> dict[str, list[Results]]:
    methods: dict[str, list[Results]] = {}
    for results in members:
        for method in results.columns:
            methods.setdefault(method, []).append(results)
    return methods


def _untouched(groups: list[dict[str, list[Results]]]) -> list[str]:
    """The methods that the key changes in no group. A tie in only some groups is a result."""
    verdicts: dict[str, list[bool]] = {}
    for methods in groups:
        for method, having in methods.items():
            verdicts.setdefault(method, []).append(_is_untouched(method, having))
    return [method for method, each in verdicts.items() if all(each)]


def _is_untouched(method: str, having: list[Results]) -> bool:
    """Whether it has the same keys and the same runs under several values."""
    keys = [results.layout.methods[method] for results in having]
    runs = [r.chosen[r.chosen["method"] == method].reset_index(drop=True) for r in having]
    are_alike = all(each == keys[0] for each in keys) and all(map(runs[0].equals, runs))
    return len(having) > 1 and len(runs[0]) > 0 and are_alike


def _value_name(results: Results, key: str) -> str:
    value = results.varied[key]
    return f"{short_names(results.varied)[key]} {value}" if is_number(value) else str(value)


def _with_columns(results: Results, methods: list[str]) -> Results:
    return results.showing(results.view._replace(columns=tuple(methods)))


def _merge(columns: dict[str, _Column], key: str, **fixed: str) -> Merged:
    """`fixed` are further keys and values that tell it from other merged experiments."""
    sources = [column.source for column in columns.values()]
    first = sources[0]
    assert first.combination
    values = {name: value for name, value in first.varied.items() if name != key} | fixed
    of_data = [name for name in first.combination.dataset_keys if name != key]
    place = Combination(first.combination.family, in_words(values), values, of_data)
    layout = first.layout.model_copy(
        update={
            "methods": {name: r.layout.methods[method] for name, (r, method) in columns.items()},
            "rows": list(dict.fromkeys(row for r in sources for row in r.layout.rows)),
            "counts": {row: count for r in sources for row, count in r.layout.counts.items()},
            "metrics": {name: each for r in sources for name, each in r.layout.metrics.items()},
        }
    )
    runs = [r.runs[r.runs["method"] == own].assign(method=n) for n, (r, own) in columns.items()]
    provenance = dict(first.provenance)
    for entry in _OF_METHODS:
        recorded = {
            name: r.provenance.get(entry, {}).get(own) for name, (r, own) in columns.items()
        }
        provenance[entry] = {name: value for name, value in recorded.items() if value is not None}
    return Merged(
        first.folder,
        first.config | {"name": place.folder or place.family},
        layout,
        pd.concat(runs, ignore_index=True),
        provenance,
        first.select,
        first.view._replace(columns=()),
        first.within,
        first.row_values,
        sources=columns,
        place=place,
    )
