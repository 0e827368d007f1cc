"""Telling when two spellings are one class."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import first_few

_CHANGES_NAMED = 3
"""The most changes of spelling that a note lists."""


def spelling_key(label: str) -> float | str:
    """Return what stays of a label when a program changes its case or respells its number.

    "Cat" and "cat" have the same key, as have "1", "1.0" and "1,0".
    """
    try:
        return float(label.replace(",", ".")) if label[-1:].isdigit() else label.casefold()
    except ValueError:
        return label.casefold()


def spelt_as(labels: Array, others: Array) -> Array:
    """Return `others` in the spelling of `labels`, where a program has rewritten either column.

    pandas, for one, saves 1 as 1.0 in a column with gaps. A name is respelt only if it is absent
    from `labels`, and only to a spelling that is absent from `others`.
    """
    names = set(labels)
    index, distinct = pd.factorize(others)
    unmatched = {spelling_key(name): name for name in sorted(names - set(distinct))}
    spelt = [
        text if text in names else unmatched.get(spelling_key(text), text) for text in distinct
    ]
    return np.array(spelt, object)[index]


def unified(known: Array, labels: Array) -> Array:
    """Return labels from another source with one spelling for each class.

    A label that is among the `known` ones stays. Any other takes the commonest known spelling of
    its class, or else the commonest in `labels`. Nothing says that a program changed these labels,
    so codes such as "1.1" and "1.10" stay apart.
    """
    known_counts = Counter(known)
    spellings: dict[str, str] = {}
    for name, _ in [*known_counts.most_common(), *Counter(labels).most_common()]:
        spellings.setdefault(_class_key(name), name)
    index, distinct = pd.factorize(labels)
    spelt = [text if text in known_counts else spellings[_class_key(text)] for text in distinct]
    return np.array(spelt, object)[index]


def respellings(before: Array, after: Array) -> Iterator[str]:
    """Yield one note on how the labels `before` were respelt to give `after`, if any was."""
    is_changed = before != after
    changes = list(dict.fromkeys(zip(before[is_changed], after[is_changed], strict=True)))
    if changes:
        named = first_few([f"{old!r} as {new!r}" for old, new in changes], _CHANGES_NAMED)
        yield f"{is_changed.sum():,} label(s) are taken in the spelling of others: {named}"


def _class_key(label: str) -> str:
    """Return a label without its letter case, and with "3" in place of "3.0"."""
    if len(label) <= 1:
        return label  # Single letters may be classes that differ by case alone.
    return re.sub(r"^(-?\d+)\.0$", r"\1", label.casefold())
