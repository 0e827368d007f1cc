"""`--where KEY=VALUE`: keeping the experiments and rows in which a key has certain values."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lsgc_cli.errors import InputError, unknown
from lsgc_cli.report.results import Results, key_among


def narrowed(experiments: list[Results], conditions: Iterable[str]) -> list[Results]:
    """A key that is given twice, or with commas between values, keeps each of its values."""
    offers = [_offered(results) for results in experiments]
    wanted: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, text = (part.strip() for part in condition.partition("="))
        if not equals:
            raise InputError(f"--where {condition:.60}: write KEY=VALUE")
        key = key_among(name, [key for offer in offers for key in offer])
        offered = list(dict.fromkeys(value for offer in offers for value in offer.get(key, ())))
        for value in [text] if text in offered else text.split(","):
            found = [each for each in offered if is_same_value(each, value.strip())]
            if not found:
                raise unknown(f"value of {name}", value.strip(), offered)
            wanted.setdefault(key, []).extend(found)
    kept = [
        _showing(results, wanted)
        for results, offer in zip(experiments, offers, strict=True)
        if all(set(values) & set(offer.get(key, ())) for key, values in wanted.items())
    ]
    if not kept:
        raise InputError("no experiment has all that was asked for")
    return kept


def is_same_value(value: Any, typed: str) -> bool:
    """Numbers count as equal however they are written."""
    with suppress(ValueError):
        if float(value) == float(typed):
            return True
    return str(value) == typed


def _offered(results: Results) -> dict[str, list[str]]:
    """The values of each key that tells one cell from another."""
    conditions = enumerate(results.layout.conditions)
    return {
        **{key: [str(value)] for key, value in results.keys.items()},
        **{key: [row[place] for row in results.rows] for place, key in conditions},
        "method": results.columns,
        "setting": [row[-2] for row in results.rows],
        "metric": results.metrics if results.view.metrics else list(results.measures),
    }


def _showing(results: Results, wanted: dict[str, list[str]]) -> Results:
    fields = {"metric": "metrics", "method": "columns", "setting": "settings"}
    chosen = {field: tuple(dict.fromkeys(wanted[k])) for k, field in fields.items() if k in wanted}
    of_rows = {key: wanted[key] for key in results.layout.conditions if key in wanted}
    return replace(results, view=results.view._replace(**chosen), row_values=of_rows)
