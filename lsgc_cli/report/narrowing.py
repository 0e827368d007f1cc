"""`--where KEY=VALUE`: keeping the experiments and rows in which a key has certain values."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.report.key_names import require_key
from lsgc_cli.report.results import Results
from lsgc_cli.report.view import setting_of

_Values = dict[str, list[str]]
"""Some values, as text, of each of some keys."""


def narrowed(experiments: list[Results], clauses: Iterable[str]) -> list[Results]:
    """Return the experiments that meet the ``KEY=VALUE`` clauses, with only such cells in view.

    A key that is given twice, or with commas between values, keeps each of those values.
    """
    available = [_available_values(results) for results in experiments]
    wanted: _Values = {}
    for clause in clauses:
        key, values = _parse_clause(clause, available)
        wanted.setdefault(key, []).extend(values)
    kept = [
        _showing_only(results, wanted)
        for results, own in zip(experiments, available, strict=True)
        if all(set(values) & set(own.get(key, ())) for key, values in wanted.items())
    ]
    if not kept:
        raise InputError("no experiment has all that was asked for")
    return kept


def _parse_clause(clause: str, available: list[_Values]) -> tuple[str, list[str]]:
    """Return the key that a clause names, and its values as the experiments spell them."""
    name, equals, text = (part.strip() for part in clause.partition("="))
    if not equals:
        raise InputError(f"--where {clause:.60}: write KEY=VALUE")
    key = require_key(name, [key for own in available for key in own])
    choices = list(dict.fromkeys(value for own in available for value in own.get(key, ())))
    typed_values = [text] if text in choices else [part.strip() for part in text.split(",")]
    values = []
    for typed in typed_values:
        matches = [choice for choice in choices if is_same_value(choice, typed)]
        if not matches:
            raise unknown_name_error(f"value of {name}", typed, choices)
        values += matches
    return key, values


def is_same_value(value: Any, typed: str) -> bool:
    """Return whether the user's text means this value. "0.10" and 0.1 count as the same."""
    with suppress(ValueError):
        if float(value) == float(typed):
            return True
    return str(value) == typed


def _available_values(results: Results) -> _Values:
    """Return an experiment's values of each key that a clause may name."""
    conditions = enumerate(results.layout.conditions)
    return {
        **{key: [str(value)] for key, value in results.identifiers.items()},
        **{key: [row[index] for row in results.rows] for index, key in conditions},
        "method": results.columns,
        "setting": [setting_of(row) for row in results.rows],
        "metric": results.metrics if results.view.metrics else list(results.measures),
    }


def _showing_only(results: Results, wanted: _Values) -> Results:
    """Return the experiment with only the wanted metrics, methods and rows in view."""
    fields = {"metric": "metrics", "method": "columns", "setting": "settings"}
    changes = {
        field: tuple(dict.fromkeys(wanted[key])) for key, field in fields.items() if key in wanted
    }
    row_values = {key: wanted[key] for key in results.layout.conditions if key in wanted}
    return replace(results, view=results.view._replace(**changes), row_values=row_values)
