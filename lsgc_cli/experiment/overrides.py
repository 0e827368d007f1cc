"""`--set KEY=VALUE`: changing a config's values, without its `vary` undoing the change.

An entry of `vary` is either a list of values for one dotted key, or a mapping of *named cases*,
each of which sets several keys.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lsgc_cli import yaml_file
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.experiment.vary import DATASET_KEYS, with_value


def apply_overrides(
    values: dict[str, Any], overrides: Sequence[str], as_text: bool
) -> dict[str, Any]:
    """Return a config's values with ``KEY=VALUE`` overrides applied.

    With `as_text`, each VALUE's scalars stay text, as in `yaml_file.parse`. Overrides that pick a
    named case are applied last, so that the others are checked against every case.
    """

    def picks_case(override: str) -> bool:
        key = override.partition("=")[0].strip()
        return isinstance(_vary_section(values).get(key), dict)

    for override in sorted(overrides, key=picks_case):
        key, equals, text = override.partition("=")
        try:
            if not equals or not key or key.count(".") > yaml_file.MAX_DEPTH:
                raise InputError("write KEY=VALUE")
            values = _with_override(values, key.strip(), yaml_file.parse(text, as_text))
        except InputError as error:
            raise InputError(f"--set {override:.60}: {error}") from None
    return values


def _vary_section(values: dict[str, Any]) -> dict[Any, Any]:
    """Return the config's `vary`, or an empty dict if that is absent or not a mapping."""
    return values["vary"] if isinstance(values.get("vary"), dict) else {}


def _with_override(values: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """Return the values with one dotted key set, both in the config itself and in its `vary`."""
    vary = _vary_section(values)
    if _varies_dotted_key(values, key, value):
        return values | {"vary": vary | {key.removeprefix("vary."): value}}
    if not vary or key.startswith("vary"):
        return with_value(values, key, value)

    cases = vary.get(key)
    if isinstance(cases, dict):
        picked = {case: changes for case, changes in cases.items() if str(case) == str(value)}
        if picked:
            return values | {"vary": vary | {key: picked}}
        # The value names no case. That is a mistake, unless the key is also one of the config's.
        if key not in values and not any(_sets(changes, key) for changes in cases.values()):
            raise unknown_name_error("case", value, map(str, cases))

    vary = {name: _entry_with_override(name, entry, key, value) for name, entry in vary.items()}
    values = values | {"vary": vary}
    if not isinstance(vary.get(key), list):
        return with_value(values, key, value)
    # `vary` sets the key anyway, so it does not matter if only `vary` supplies the key's section.
    with suppress(InputError):
        values = with_value(values, key, value)
    return values


def _varies_dotted_key(values: dict[str, Any], key: str, value: Any) -> bool:
    """Return whether the override is like ``vary.methods.LLC.steps=[1, 3]``.

    All that follows "vary." is then one key of `vary`, and not a path into a named case.
    """
    section, _, inner = key.removeprefix("vary.").partition(".")
    if not (key.startswith("vary.") and inner and isinstance(value, list)):
        return False
    return section in values and section not in _vary_section(values)


def _entry_with_override(name: str, entry: Any, key: str, value: Any) -> Any:
    """Return the entry `name` of `vary`, changed so that it does not undo the override."""
    if isinstance(entry, dict):
        return _cases_with_override(name, entry, key, value)
    if isinstance(entry, list) and name == key:
        return [value]
    if isinstance(entry, list) and key.startswith(f"{name}."):
        return [with_value({name: section}, key, value)[name] for section in entry]
    return entry


def _cases_with_override(name: str, cases: dict[Any, Any], key: str, value: Any) -> dict[Any, Any]:
    """Return named cases that do not undo the override.

    Raise an error if the cases' names would then mislead: because the override replaces a case's
    dataset, or because it makes two cases the same.
    """
    changed = {case: _changes_with_override(changes, key, value) for case, changes in cases.items()}
    affected = [case for case in cases if changed[case] != cases[case]]
    replaces_data = key in DATASET_KEYS and any(
        _sets(cases[case], dataset_key) for case in affected for dataset_key in DATASET_KEYS
    )
    become_alike = any(
        changed[case] == changed[other] and cases[case] != cases[other]
        for case in affected
        for other in cases
    )
    if replaces_data or become_alike:
        example = value if value in list(cases) else affected[0]
        raise InputError(
            f"the cases of vary.{name} set {key} themselves, and would keep names that no longer "
            f"fit; to run one case, write --set {name}={example}"
        )
    return changed


def _changes_with_override(changes: Any, key: str, value: Any) -> Any:
    """Return one case's changes, without any to the overridden key or to keys within it.

    If the case replaces a whole section that contains the key, it gets the override as well.
    """
    if not isinstance(changes, dict):
        return changes
    kept = {own: new for own, new in changes.items() if not f"{own}.".startswith(f"{key}.")}
    replaces_section = any(key.startswith(f"{own}.") for own in kept)
    return kept | {key: value} if replaces_section else kept


def _sets(changes: Any, key: str) -> bool:
    """Return whether a case, which is not yet validated, sets this key."""
    return isinstance(changes, dict) and key in changes
