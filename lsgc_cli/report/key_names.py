"""Abbreviating dotted keys, such as methods.LLC.steps, and resolving the abbreviations."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from lsgc_cli.errors import InputError, unknown_name_error


def short_names(keys: Iterable[str]) -> dict[str, str]:
    """Map each dotted key to its last part, or to itself if another key has the same last part."""
    last_parts = {key: key.rpartition(".")[2] for key in keys}
    uses = Counter(last_parts.values())
    return {key: name if uses[name] == 1 else key for key, name in last_parts.items()}


def find_key(name: str, keys: Iterable[str]) -> str | None:
    """Return the key that equals `name` or has it as its last parts, or None if there is none.

    Raise an error if several keys end that way.
    """
    keys = list(dict.fromkeys(keys))
    matches = [name] if name in keys else [key for key in keys if key.endswith(f".{name}")]
    if len(matches) > 1:
        raise InputError(f"{name!r} may be {' or '.join(matches)}; give the whole key")
    return matches[0] if matches else None


def require_key(name: str, keys: Iterable[str]) -> str:
    """Return the key that `find_key` finds, or raise an error if there is none."""
    keys = list(keys)
    if key := find_key(name, keys):
        return key
    raise unknown_name_error("key", name, short_names(keys).values())


def in_words(values: dict[str, Any]) -> str:
    """Return dotted keys and their values as a phrase, such as "steps 3, label_noise 0.2"."""
    return ", ".join(f"{name} {values[key]}" for key, name in short_names(values).items())
