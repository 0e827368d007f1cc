"""A config's `vary`: every combination of some keys' values, each an ordinary experiment.

An entry of `vary` is a list of values for one dotted key, or a mapping of named cases::

    vary:
      label_noise: [0, 0.2]
      data:
        pima: {dataset: pima, preprocess: [standardize]}
        digit: {dataset: digit}

The functions here handle a config twice over: as `values`, which YAML has parsed, and as `typed`,
the same tree with every scalar as the text that the user wrote. Names are taken from the second.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import PurePath
from typing import Any, NamedTuple

from lsgc_cli.errors import InputError
from lsgc_cli.experiment.units import digest
from lsgc_cli.result_files import run_columns

MAX_COMBINATIONS = 1000
"""The most experiments that one config may have. It was set by judgement."""
DATASET_KEYS = {"dataset", "dataset.name", "dataset.path"}
"""The config keys that choose the dataset."""

_MAX_FOLDER_BYTES = 100
"""The longest name of a combination's folder, well within the 255 that file systems allow."""
_UNSAFE_IN_FOLDER = re.compile(r"[^\w=,.+-]|^[.-]|\.$")
"""Matches what a folder's name must not have: a character such as a space or a slash, a leading dot
or hyphen, or a trailing dot."""
_FIXED_KEYS = ("name", "vary")
"""The config keys that cannot be varied."""
_RESERVED_COLUMNS = {*run_columns(()), "chosen", "experiment", "mean", "source", "std"}
"""A varied key becomes a column beside these when results are read, so it needs another name."""
_DATASET_OPTIONS = ("embed", "part", "prompt", "turns")
"""The keys that may be set on a dataset that the config gives by its name alone."""


@dataclass(frozen=True)
class Combination:
    """One experiment among those of a config with `vary`. vary.json stores these fields."""

    family: str
    """The config's name."""
    folder: str
    """The name of the experiment's own folder, within the config's."""
    values: dict[str, Any]
    """The value of each varied key: a number as it is, and anything else by a short name."""
    dataset_keys: list[str] = field(default_factory=list)
    """The varied keys that choose the dataset."""


class _Case(NamedTuple):
    """One of the alternatives that an entry of `vary` lists."""

    shown: Any
    """The number or name that stands for the case in tables."""
    folder: str
    """The case's part of a folder's name."""
    changes: dict[str, Any]
    """The dotted keys that the case sets, with their values."""
    typed: dict[str, Any]
    """The same keys, with the values as the text that was written."""


def combinations(
    values: dict[str, Any], typed: dict[str, Any], family: str
) -> Iterator[tuple[Combination, dict[str, Any], dict[str, Any]]]:
    """Yield each combination of the config named `family`, with its own `values` and `typed`."""
    vary = values["vary"]
    if not isinstance(vary, dict) or not vary:
        raise InputError("vary: write dotted keys, each with a list of values")
    cases = {
        key: _parse_entry(str(key), entry, typed_entry, list(typed["vary"]))
        for (key, typed_entry), entry in zip(typed["vary"].items(), vary.values(), strict=True)
    }
    count = math.prod(map(len, cases.values()))
    if count > MAX_COMBINATIONS:
        raise InputError(f"vary: {count:,} combinations are over the limit of {MAX_COMBINATIONS}")
    keys_set_by = {name: {key for case in cases[name] for key in case.changes} for name in cases}
    _check_varied_keys(list(keys_set_by.values()))
    dataset_keys = [name for name, keys in keys_set_by.items() if keys & DATASET_KEYS]
    taken = {"store"}  # The shared store lies beside the combinations' folders.
    for chosen in product(*cases.values()):
        own_values, own_typed = _apply_cases(chosen, values, typed)
        folder = _claim_folder_name(",".join(case.folder for case in chosen), taken)
        shown = {key: case.shown for key, case in zip(cases, chosen, strict=True)}
        yield Combination(family, folder, shown, dataset_keys), own_values, own_typed


def _check_varied_keys(keys_by_entry: list[set[str]]) -> None:
    """Raise an error if two entries of `vary` set the same key, or if one sets a fixed key."""
    seen: set[str] = set()
    for keys in keys_by_entry:
        if twice := keys & seen:
            raise InputError(f"vary: {min(twice)} is varied twice")
        if fixed := [key for key in keys if key.partition(".")[0] in _FIXED_KEYS]:
            raise InputError(f"vary: {fixed[0]} cannot be varied")
        seen |= keys


def _apply_cases(
    cases: tuple[_Case, ...], values: dict[str, Any], typed: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return copies of `values` and `typed` that have these cases' changes in place of `vary`."""
    values = {key: value for key, value in values.items() if key != "vary"}
    typed = {key: text for key, text in typed.items() if key != "vary"}
    changes = [(key, case) for case in cases for key in case.changes]
    # A whole section is set before any key within it.
    for key, case in sorted(changes, key=lambda change: change[0].count(".")):
        values = with_value(values, key, case.changes[key])
        typed = with_value(typed, key, case.typed[key])
    return values, typed


def with_value(values: Any, key: str, value: Any) -> dict[str, Any]:
    """Return a copy of a nested mapping with a dotted key, such as "dictionary.sizes", set.

    Nothing is changed in place, because a YAML alias may put one section in two places.
    """
    if key in _DATASET_OPTIONS and isinstance(values, str):
        values = {"name": values}  # Expand the short form `dataset: NAME`.
    if not isinstance(values, dict):
        raise InputError(f"{values!r:.40} has no keys; set it whole")
    # A method's name may itself hold dots, so prefer the longest existing name that fits.
    fitting = [name for name in values if f"{key}.".startswith(f"{name}.")]
    head = max(fitting, key=len, default=key.partition(".")[0])
    if head != key:
        section = values.get(head, {})
        if head == "query" and not isinstance(section, dict):
            section = {"strategy": section}  # Expand the short form `query: STRATEGY`.
        value = with_value(section, key[len(head) + 1 :], value)
    return values | {head: value}


def _parse_entry(key: str, entry: Any, typed: Any, all_keys: list[str]) -> list[_Case]:
    """Return the cases of the entry `key` of `vary`, whose entries are named in `all_keys`."""
    if key in _RESERVED_COLUMNS:
        raise InputError(f"vary: the results have a column {key!r} already; choose another name")
    if isinstance(entry, list) and entry:
        cases = _listed_cases(key, entry, typed, all_keys)
    elif isinstance(entry, dict) and entry and all(isinstance(c, dict) for c in entry.values()):
        cases = _named_cases(entry, typed)
    else:
        raise InputError(
            f"vary: {key}: write a list of values, or named cases that each map keys to values"
        )
    shown = [case.shown for case in cases]
    if twice := [name for name in shown if shown.count(name) > 1]:
        raise InputError(f"vary: {key}: two values are called {twice[0]!r}; write named cases")
    return cases


def _listed_cases(key: str, values: list[Any], typed: Any, all_keys: list[str]) -> list[_Case]:
    """Return a case for each value of a dotted key.

    Its folder is named like "steps=3", by the key's last part unless another key ends alike. A
    dataset's folder is just the dataset's name.
    """
    last_part = key.rpartition(".")[2]
    is_unique = sum(other.rpartition(".")[2] == last_part for other in all_keys) == 1
    short_key = last_part if is_unique else key
    cases = []
    for value, text in zip(values, typed, strict=True):
        name = _value_name(key, text)
        shown = value if type(value) in (int, float) and key not in DATASET_KEYS else name
        folder = name if key in DATASET_KEYS else f"{short_key}={name}"
        cases.append(_Case(shown, folder, {key: value}, {key: text}))
    return cases


def _named_cases(entry: dict[Any, Any], typed: Any) -> list[_Case]:
    """Return the cases of an entry that maps each case's name to the keys that the case sets."""
    cases = []
    for (name, typed_changes), changes in zip(typed.items(), entry.values(), strict=True):
        by_typed_key = dict(zip(typed_changes, changes.values(), strict=True))
        cases.append(_Case(str(name), str(name), by_typed_key, typed_changes))
    return cases


def _value_name(key: str, value: Any) -> str:
    """Return a short name for a key's value: "pca 50" for {pca: 50}, or "birds" for birds.csv."""
    if key == "dataset" and isinstance(value, dict):
        return str(value.get("name") or _stem(value.get("path")))
    if isinstance(value, dict):
        return " ".join(f"{inner} {_value_name('', part)}" for inner, part in value.items())
    if isinstance(value, list):
        return " ".join(_value_name("", part) for part in value) or "none"
    return _stem(value) if key in ("dataset.path", "splits") else str(value)


def _stem(path: Any) -> str:
    return PurePath(str(path).removesuffix(".gz")).stem


def _claim_folder_name(name: str, taken: set[str]) -> str:
    """Return a form of the name that is safe on any system and in a job script, and mark it taken.

    A name that is too long, empty or in `taken` is cut short and given a hash. Names are compared
    without case, as some file systems do.
    """
    safe = _UNSAFE_IN_FOLDER.sub("_", name)
    if len(safe.encode()) > _MAX_FOLDER_BYTES or safe.casefold() in taken or not safe:
        safe = f"{safe[:20]}-{digest(name)[:8]}"
    taken.add(safe.casefold())
    return safe
