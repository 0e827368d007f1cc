"""A config's `vary`: every combination of some keys' values, each an ordinary experiment."""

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
_LONGEST_FOLDER = 100
DATASET_KEYS = {"dataset", "dataset.name", "dataset.path"}
_FIXED_KEYS = ("name", "vary")
_OWN_COLUMNS = {*run_columns(()), "chosen", "experiment", "mean", "source", "std"}


@dataclass(frozen=True)
class Combination:
    """One experiment's place among those of a config."""

    family: str
    """The config's name."""
    folder: str
    values: dict[str, Any]
    """For each varied key: a number, or else the name of its value."""
    dataset_keys: list[str] = field(default_factory=list)
    """The keys that choose the dataset."""


class _Case(NamedTuple):
    shown: Any
    folder: str
    changes: dict[str, Any]
    typed: dict[str, Any]


def combinations(
    values: dict[str, Any], typed: dict[str, Any], family: str
) -> Iterator[tuple[Combination, dict[str, Any], dict[str, Any]]]:
    """Each with its values, and with the same as the text that was typed."""
    vary = values["vary"]
    if not isinstance(vary, dict) or not vary:
        raise InputError("vary: write dotted keys, each with a list of values")
    cases = {
        key: _cases(str(key), given, text, list(typed["vary"]))
        for (key, text), given in zip(typed["vary"].items(), vary.values(), strict=True)
    }
    if (count := math.prod(map(len, cases.values()))) > MAX_COMBINATIONS:
        raise InputError(f"vary: {count:,} combinations are over the limit of {MAX_COMBINATIONS}")
    changed = [{key for case in each for key in case.changes} for each in cases.values()]
    for number, keys in enumerate(changed):
        if twice := keys & set().union(*changed[:number]):
            raise InputError(f"vary: {min(twice)} is varied twice")
        if fixed := [key for key in keys if key.partition(".")[0] in _FIXED_KEYS]:
            raise InputError(f"vary: {fixed[0]} cannot be varied")
    dataset_keys = [key for key, keys in zip(cases, changed, strict=True) if keys & DATASET_KEYS]
    taken = {"store"}
    for chosen in product(*cases.values()):
        trees = [{k: v for k, v in tree.items() if k != "vary"} for tree in (values, typed)]
        changes = [(key, c.changes[key], c.typed[key]) for c in chosen for key in c.changes]
        # A whole section is set before any key within it.
        for key, *both in sorted(changes, key=lambda change: change[0].count(".")):
            trees = [with_value(tree, key, new) for tree, new in zip(trees, both, strict=True)]
        folder = _folder(",".join(case.folder for case in chosen), taken)
        shown = {key: case.shown for key, case in zip(cases, chosen, strict=True)}
        yield Combination(family, folder, shown, dataset_keys), trees[0], trees[1]


def with_value(values: Any, key: str, value: Any) -> dict[str, Any]:
    """A copy with a dotted key set. Copying keeps an alias from changing in two places."""
    if key in ("embed", "part", "prompt", "turns") and isinstance(values, str):
        values = {"name": values}  # The short form of a dataset.
    if not isinstance(values, dict):
        raise InputError(f"{values!r:.40} has no keys; set it whole")
    # A method's name may itself hold dots.
    known = [name for name in values if f"{key}.".startswith(f"{name}.")]
    head = max(known, key=len, default=key.partition(".")[0])
    if head != key:
        section = values.get(head, {})
        if head == "query" and not isinstance(section, dict):
            section = {"strategy": section}  # Its short form.
        value = with_value(section, key[len(head) + 1 :], value)
    return values | {head: value}


def _cases(key: str, given: Any, typed: Any, keys: list[str]) -> list[_Case]:
    if key in _OWN_COLUMNS:
        raise InputError(f"vary: the results have a column {key!r} already; choose another name")
    if isinstance(given, list) and given:
        last = key.rpartition(".")[2]
        short = last if sum(other.rpartition(".")[2] == last for other in keys) == 1 else key
        cases = []
        for value, text in zip(given, typed, strict=True):
            name = _name(key, text)
            shown = value if type(value) in (int, float) and key not in DATASET_KEYS else name
            folder = name if key in DATASET_KEYS else f"{short}={name}"
            cases.append(_Case(shown, folder, {key: value}, {key: text}))
    elif isinstance(given, dict) and given and all(isinstance(c, dict) for c in given.values()):
        cases = [
            _Case(str(name), str(name), dict(zip(text, changes.values(), strict=True)), text)
            for (name, text), changes in zip(typed.items(), given.values(), strict=True)
        ]
    else:
        raise InputError(
            f"vary: {key}: write a list of values, or named cases that each map keys to values"
        )
    shown = [case.shown for case in cases]
    if twice := [name for name in shown if shown.count(name) > 1]:
        raise InputError(f"vary: {key}: two values are called {twice[0]!r}; write named cases")
    return cases


def _name(key: str, value: Any) -> str:
    """A value in few words. A file goes by its stem."""
    if key == "dataset" and isinstance(value, dict):
        return str(value.get("name") or _stem(value.get("path")))
    if isinstance(value, dict):
        return " ".join(f"{inner} {_name('', part)}" for inner, part in value.items())
    if isinstance(value, list):
        return " ".join(_name("", part) for part in value) or "none"
    return _stem(value) if key in ("dataset.path", "splits") else str(value)


def _stem(path: Any) -> str:
    return PurePath(str(path).removesuffix(".gz")).stem


def _folder(name: str, taken: set[str]) -> str:
    """A name that is safe on any system, and in a job script."""
    safe = re.sub(r"[^\w=,.+-]|^[.-]|\.$", "_", name)
    if len(safe.encode()) > _LONGEST_FOLDER or safe.casefold() in taken or not safe:
        safe = f"{safe[:20]}-{digest(name)[:8]}"
    taken.add(safe.casefold())
    return safe
