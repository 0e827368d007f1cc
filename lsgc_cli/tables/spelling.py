"""Telling when two spellings are one class."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import first_few

_CHANGES_NAMED = 3


def spelling_key(label: str) -> float | str:
    """What stays of a label when a program capitalises it, or saves its number another way."""
    try:
        return float(label.replace(",", ".")) if label[-1:].isdigit() else label.casefold()
    except ValueError:
        return label.casefold()


def spelt_as(labels: Array, others: Array) -> Array:
    """Other labels as these spell them, where a program has rewritten one of the two columns.

    pandas, for one, saves 1 as 1.0 in a column with gaps.
    """
    names, (index, distinct) = set(labels), pd.factorize(others)
    unmatched = {spelling_key(name): name for name in sorted(names - set(distinct))}
    spelt = [t if t in names else unmatched.get(spelling_key(t), t) for t in distinct]
    return np.array(spelt, object)[index]


def unified(known: Array, labels: Array) -> Array:
    """Labels from another source, each in the known spelling of its class, or else the commonest.

    Nothing says that a program changed them, so codes such as 1.1 and 1.10 stay apart.
    """
    names, (index, distinct) = Counter(known), pd.factorize(labels)
    spellings: dict[str, str] = {}
    for name, _ in [*names.most_common(), *Counter(labels).most_common()]:
        spellings.setdefault(_class_key(name), name)
    spelt = [text if text in names else spellings[_class_key(text)] for text in distinct]
    return np.array(spelt, object)[index]


def respellings(before: Array, after: Array) -> Iterator[str]:
    """A line that says how labels were respelt, if any was."""
    is_changed = before != after
    changes = list(dict.fromkeys(zip(before[is_changed], after[is_changed], strict=True)))
    if changes:
        named = first_few([f"{old!r} as {new!r}" for old, new in changes], _CHANGES_NAMED)
        yield f"{is_changed.sum():,} label(s) are taken in the spelling of others: {named}"


def _class_key(label: str) -> str:
    """Single letters may be classes that differ by case alone."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", label.casefold()) if len(label) > 1 else label
