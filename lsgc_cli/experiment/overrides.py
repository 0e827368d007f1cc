"""`--set KEY=VALUE`: changing a config's values, without its `vary` undoing the change."""

from contextlib import suppress
from typing import Any

from lsgc_cli import yaml_file
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.experiment.vary import DATASET_KEYS, with_value


def overridden(values: dict[str, Any], override: str, as_text: bool) -> dict[str, Any]:
    """The values with one override applied. `as_text` is as for `yaml_file.parse`."""
    key, equals, text = override.partition("=")
    try:
        if not equals or not key or key.count(".") > yaml_file.MAX_DEPTH:
            raise InputError("write KEY=VALUE")
        return _with_override(values, key.strip(), yaml_file.parse(text, as_text))
    except InputError as error:
        raise InputError(f"--set {override:.60}: {error}") from None


def _with_override(values: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    varied = values.get("vary")
    if not isinstance(varied, dict) or key.startswith("vary"):
        return with_value(values, key, value)
    if isinstance(varied.get(key), list):
        values = values | {"vary": varied | {key: [value]}}
        with suppress(InputError):  # Its section may be one that `vary` sets.
            values = with_value(values, key, value)
        return values
    if isinstance(cases := varied.get(key), dict):
        if value in list(cases):
            return values | {"vary": varied | {key: {value: cases[value]}}}
        if key not in values and not any(_sets(changes, key) for changes in cases.values()):
            raise unknown("case", value, map(str, cases))
    varied = {
        name: _cases_under(name, cases, key, value) if isinstance(cases, dict) else cases
        for name, cases in varied.items()
    }
    return with_value(values | {"vary": varied}, key, value)


def _cases_under(name: str, cases: dict[Any, Any], key: str, value: Any) -> dict[Any, Any]:
    """Named cases that no longer undo an override. It is refused if it would belie their names."""
    changed = {case: _changes_under(changes, key, value) for case, changes in cases.items()}
    touched = [case for case in cases if changed[case] != cases[case]]
    replaces_data = key in DATASET_KEYS and any(
        _sets(cases[case], each) for case in touched for each in DATASET_KEYS
    )
    become_alike = any(
        changed[case] == changed[other] and cases[case] != cases[other]
        for case in touched
        for other in cases
    )
    if replaces_data or become_alike:
        example = value if value in list(cases) else touched[0]
        raise InputError(
            f"the cases of vary.{name} set {key} themselves, and would keep names that no longer "
            f"fit; to run one case, write --set {name}={example}"
        )
    return changed


def _changes_under(changes: Any, key: str, value: Any) -> Any:
    if not isinstance(changes, dict):
        return changes
    kept = {own: v for own, v in changes.items() if not f"{own}.".startswith(f"{key}.")}
    return kept | {key: value} if any(key.startswith(f"{own}.") for own in kept) else kept


def _sets(changes: Any, key: str) -> bool:
    return isinstance(changes, dict) and key in changes
