"""`--set KEY=VALUE`: changing a config's values, without its `vary` undoing the change."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lsgc_cli import yaml_file
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.experiment.vary import DATASET_KEYS, with_value


def overridden(values: dict[str, Any], overrides: Sequence[str], as_text: bool) -> dict[str, Any]:
    """The values with the overrides applied. `as_text` is as for `yaml_file.parse`.

    Those that pick a named case come last, so that the others are checked against every case.
    """

    def picks_case(override: str) -> bool:
        return isinstance(_varied(values).get(override.partition("=")[0].strip()), dict)

    for override in sorted(overrides, key=picks_case):
        key, equals, text = override.partition("=")
        try:
            if not equals or not key or key.count(".") > yaml_file.MAX_DEPTH:
                raise InputError("write KEY=VALUE")
            values = _with_override(values, key.strip(), yaml_file.parse(text, as_text))
        except InputError as error:
            raise InputError(f"--set {override:.60}: {error}") from None
    return values


def _varied(values: dict[str, Any]) -> dict[Any, Any]:
    return values["vary"] if isinstance(values.get("vary"), dict) else {}


def _with_override(values: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    varied = dict(_varied(values))
    section, _, inner = key.removeprefix("vary.").partition(".")
    is_new_axis = key.startswith("vary.") and inner and isinstance(value, list)
    if is_new_axis and section in values and section not in varied:
        return values | {"vary": varied | {key.removeprefix("vary."): value}}
    if not varied or key.startswith("vary"):
        return with_value(values, key, value)
    if isinstance(cases := varied.get(key), dict):
        if picked := {case: cases[case] for case in cases if str(case) == str(value)}:
            return values | {"vary": varied | {key: picked}}
        if key not in values and not any(_sets(changes, key) for changes in cases.values()):
            raise unknown("case", value, map(str, cases))
    for name, given in varied.items():
        if isinstance(given, dict):
            varied[name] = _cases_under(name, given, key, value)
        elif isinstance(given, list) and name == key:
            varied[name] = [value]
        elif isinstance(given, list) and key.startswith(f"{name}."):
            varied[name] = [with_value({name: each}, key, value)[name] for each in given]
    values = values | {"vary": varied}
    if not isinstance(varied.get(key), list):
        return with_value(values, key, value)
    with suppress(InputError):  # Its section may be one that `vary` sets.
        values = with_value(values, key, value)
    return values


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
