"""What reads well in a table, but is probably not meant as data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import GAPS
from lsgc_cli.numerics.units import outlying_rows

_ID = re.compile(r"(?i:(.*[_ .-])?(id|no\.?|nr\.?)|index|row|#|unnamed: 0)|.*[a-z](Id|ID)")
_LARGEST_EXACT = 2**53
"""Above this, distinct whole numbers can be equal as floats."""
_LONG_RUN = 20
"""Fewer consecutive numbers than this may be a measurement."""
_RARE = 2
"""A class with no more rows than this may be a slip of the keyboard."""
_MANY_CLASSES = 10
"""Fewer distinct numbers than this are taken for classes without doubt."""
_MOST_COMPARED = 1000
"""Labels compared for spelling, which takes time in the square of their number."""
_ROWS_NAMED = 5


def counts_rows(column: pd.Series) -> bool:
    """Whether a column holds distinct whole numbers that are consecutive, or is called an id."""
    values = column.to_numpy()
    consecutive = np.ptp(values) == len(values) - 1 >= _LONG_RUN
    if not (consecutive or _ID.fullmatch(str(column.name))):
        return False
    are_rounded = values.min() > _LARGEST_EXACT
    return bool((values % 1 == 0).all() and (column.is_unique or are_rounded))


def outlying_in(columns: list[Array], row_numbers: Array) -> Iterator[str]:
    """As `outlying`, for columns with gaps."""
    X = np.empty((len(row_numbers), len(columns)), order="F")
    for at, values in enumerate(columns):
        X[:, at], gaps = values, np.isnan(values)
        if gaps.any():
            X[gaps, at] = 0 if gaps.all() else np.median(values[~gaps])
    return outlying(X, row_numbers)


def outlying(X: Array, row_numbers: Array) -> Iterator[str]:
    """A warning of the rows whose values are out of all scale, if there are any."""
    rows = row_numbers[outlying_rows(X)] if X.size else row_numbers[:0]
    if len(rows):
        more = f" and {len(rows) - _ROWS_NAMED} more" if len(rows) > _ROWS_NAMED else ""
        yield (
            f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:_ROWS_NAMED]))}{more}: a value "
            "lies far outside the rest of its column, and may spoil the scaling of all rows. If it "
            "is a slip, or marks a gap as -9999 does, correct or empty it"
        )


def label_warnings(labels: Array) -> Iterator[str]:
    """Warnings of labels that may mean none, be another's misspelling, or be no classes."""
    counts = Counter(labels[labels != ""])
    quantities = pd.to_numeric(pd.Series(list(counts), dtype=str).str.replace(",", "."), "coerce")
    if len(counts) >= _MANY_CLASSES and quantities.notna().all():
        numbered_classes = quantities.min() >= -1 and quantities.max() < 1.5 * len(counts)
        many = len(counts) > min(3 * _MANY_CLASSES, counts.total() / 3)
        if (quantities % 1 != 0).any() or (many and not numbered_classes):
            yield (
                f"the labels look like a quantity, not classes: {counts.total()} of them have "
                f"{len(counts)} values. For a quantity, give `lsgc label --as numbers`, or "
                "see `lsgc init --task regression`"
            )
            return
    yield from name_warnings(counts, "class", "classes")


def name_warnings(counts: Counter[str], noun: str, plural: str) -> Iterator[str]:
    """Warnings of classes or tags that may mean no label, or be another's misspelling."""
    spellings: dict[str, str] = {}
    named: list[set[str]] = []
    for name in sorted(counts)[:_MOST_COMPARED]:
        twin = spellings.setdefault(_bare(name), name)
        if twin == name and counts[name] <= _RARE:
            twin = near_miss(name, (n for n in counts if counts[n] > 2 * counts[name])) or name
        if twin != name and {twin, name} not in named:
            named.append({twin, name})
            sizes = f"of {counts[twin]} and {counts[name]} rows"
            yield f"{twin!r} and {name!r} count as two {plural}, {sizes}"
        if name.casefold() in GAPS:
            yield f"{name!r} counts as a {noun}; if it means none, name it as `blank`"


def near_miss(name: str, classes: Iterable[str]) -> str | None:
    """The class of which a new name may be a misspelling."""
    classes = list(classes)
    twins = [other for other in classes if _bare(other) == _bare(name)]
    if not twins and not re.search(r"\d", name):
        # A slip is a letter or two, however long the name.
        twins = get_close_matches(name, classes, 1, cutoff=1 - 2 / max(10, len(name)))
    return twins[0] if twins else None


def _bare(label: str) -> str:
    """A label without what a slip adds: case, accents, spaces, stops, or zeros after the point."""
    if len(label) == 1:
        return label  # Single letters may well differ by case alone.
    bare = re.sub(r"[\u0300-\u036f\s]", "", unicodedata.normalize("NFKD", label.casefold()))
    return re.sub(r"(?<=\d)[.,]0*$", "", bare).strip(".,;:'\"")
