"""Finding what can be read in a table but is probably not meant: ids, outliers and typos."""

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
"""Matches the name of a column of ids, such as "id", "order no.", "#" or "customerId".

It also matches "Unnamed: 0", which is what pandas calls an index that was saved without a name.
"""
_LARGEST_EXACT = 2**53
"""Above this size, distinct whole numbers can be equal as floats."""
_LONG_RUN = 20
"""Consecutive numbers are taken to count the rows only if they span at least this range."""
_RARE = 2
"""A class with up to this many rows may be a misspelling of another."""
_MANY_CLASSES = 10
"""Numeric labels with fewer distinct values than this are taken for classes without a warning."""
_MAX_COMPARED = 1000
"""The most names whose spelling is checked, as that takes time in the square of their number."""
_ROWS_NAMED = 5
"""The most rows that a warning lists."""


def counts_rows(column: pd.Series) -> bool:
    """Return whether a column holds distinct whole numbers that are consecutive or called an id."""
    values = column.to_numpy()
    span = np.ptp(values)
    are_consecutive = span == len(values) - 1 and span >= _LONG_RUN
    if not (are_consecutive or _ID.fullmatch(str(column.name))):
        return False
    are_rounded = values.min() > _LARGEST_EXACT
    return bool((values % 1 == 0).all() and (column.is_unique or are_rounded))


def outlier_warnings_with_gaps(columns: list[Array], row_numbers: Array) -> Iterator[str]:
    """Yield the `outlier_warnings` of a list of columns, whose gaps count as their median."""
    X = np.empty((len(row_numbers), len(columns)), order="F")
    for at, values in enumerate(columns):
        X[:, at] = values
        gaps = np.isnan(values)
        if gaps.any():
            X[gaps, at] = 0 if gaps.all() else np.median(values[~gaps])
    return outlier_warnings(X, row_numbers)


def outlier_warnings(X: Array, row_numbers: Array) -> Iterator[str]:
    """Yield one warning if any rows of X have a value far outside the rest of its column.

    X has shape (rows, features). The warning names the rows by their entries in `row_numbers`.
    """
    if not X.size:
        return
    rows = row_numbers[outlying_rows(X)]
    if len(rows):
        noun = "rows" if len(rows) > 1 else "row"
        more = f" and {len(rows) - _ROWS_NAMED} more" if len(rows) > _ROWS_NAMED else ""
        yield (
            f"{noun} {', '.join(map(str, rows[:_ROWS_NAMED]))}{more}: a value "
            "lies far outside the rest of its column, and may spoil the scaling of all rows. If it "
            "is a slip, or marks a gap as -9999 does, correct or empty it"
        )


def label_warnings(labels: Array) -> Iterator[str]:
    """Yield warnings of labels that may be quantities, mean no label, or be misspelt."""
    counts = Counter(labels[labels != ""])
    if _look_like_quantities(counts):
        yield (
            f"the labels look like a quantity, not classes: {counts.total()} of them have "
            f"{len(counts)} values. For a quantity, give `lsgc label --as numbers`, or "
            "see `lsgc init --task regression`"
        )
    else:
        yield from name_warnings(counts, "class", "classes")


def _look_like_quantities(counts: Counter[str]) -> bool:
    """Return whether the counted labels are numbers with fractions, or too varied for classes."""
    values = pd.to_numeric(pd.Series(list(counts), dtype=str).str.replace(",", "."), "coerce")
    if len(counts) < _MANY_CLASSES or values.isna().any():
        return False
    if (values % 1 != 0).any():
        return True
    # Classes are often numbered from -1, 0 or 1 upwards, with few numbers left out.
    are_numbered_classes = values.min() >= -1 and values.max() < 1.5 * len(counts)
    are_many = len(counts) > min(3 * _MANY_CLASSES, counts.total() / 3)
    return are_many and not are_numbered_classes


def name_warnings(counts: Counter[str], noun: str, plural: str) -> Iterator[str]:
    """Yield warnings of classes or tags that may mean no label, or be another's misspelling.

    `counts` has the number of rows with each name. `noun` and `plural` say what the names are.
    """
    first_with_core: dict[str, str] = {}
    reported: list[set[str]] = []
    for name in sorted(counts)[:_MAX_COMPARED]:
        twin = first_with_core.setdefault(_spelling_core(name), name)
        if twin == name and counts[name] <= _RARE:
            commoner = (other for other in counts if counts[other] > 2 * counts[name])
            twin = near_miss(name, commoner) or name
        if twin != name and {twin, name} not in reported:
            reported.append({twin, name})
            sizes = f"of {counts[twin]} and {counts[name]} rows"
            yield f"{twin!r} and {name!r} count as two {plural}, {sizes}"
        if name.casefold() in GAPS:
            yield f"{name!r} counts as a {noun}; if it means none, name it as `blank`"


def near_miss(name: str, classes: Iterable[str]) -> str | None:
    """Return the class of which a new name may be a misspelling, or None.

    A name with a digit must match in its `_spelling_core`, since "type 1" and "type 2" are meant.
    """
    classes = list(classes)
    twins = [other for other in classes if _spelling_core(other) == _spelling_core(name)]
    if not twins and not re.search(r"\d", name):
        # A typing error is a letter or two, however long the name.
        twins = get_close_matches(name, classes, 1, cutoff=1 - 2 / max(10, len(name)))
    return twins[0] if twins else None


def _spelling_core(label: str) -> str:
    """Return a label without case, accents, spaces, outer punctuation or a zero fraction.

    So "Café." and "cafe" have the same core, as have "3.0" and "3".
    """
    if len(label) == 1:
        return label  # Single letters may well differ by case alone.
    # NFKD splits accents from their letters, as the combining marks U+0300 to U+036F.
    core = re.sub(r"[\u0300-\u036f\s]", "", unicodedata.normalize("NFKD", label.casefold()))
    without_zero_fraction = re.sub(r"(?<=\d)[.,]0*$", "", core)
    return without_zero_fraction.strip(".,;:'\"")
