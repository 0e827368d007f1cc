"""What reads well in a table, but is probably not meant as data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.encoding.cells import GAPS, as_text, cell_text
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.units import outlying_rows

_ID = re.compile(r"(?i:(.*[_ .-])?(id|no\.?|nr\.?)|index|row|#|unnamed: 0)|.*[a-z](Id|ID)")
_TOTAL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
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
    if column.dtype != np.float64 or (column.to_numpy() % 1 != 0).any() or not column.is_unique:
        return False
    consecutive = column.max() - column.min() == len(column) - 1 >= _LONG_RUN
    return bool(consecutive or _ID.fullmatch(str(column.name)))


def is_note(cells: pd.DataFrame, at: int) -> bool:
    """Whether a row with one filled cell is a remark under a table, such as "Source: ..."."""
    row = [cell_text(cell).strip() for cell in cells.iloc[at]]
    column = next(c for c, cell in enumerate(row) if cell)
    above = cells.iloc[max(0, at - 20) : at].map(lambda cell: bool(cell_text(cell).strip()))
    leftmost = not above.iloc[:, :column].any(axis=None)
    widths = above.astype(bool).sum(axis=1)
    return bool(leftmost and " " in row[column] and widths[widths > 1].median() > 2)


def refuse_named_total(last_row: pd.Series, features: dict[str, pd.Series]) -> None:
    """Refuse a last row that starts with "Total", in a feature where no other row has that."""
    for name, cell in last_row[last_row != ""].iloc[:1].items():
        if name in features and _TOTAL.fullmatch(cell) and sum(as_text(features[name]) == cell) < 2:
            raise _total_error(last_row)


def refuse_total(features: pd.DataFrame, last_row: pd.Series) -> None:
    """Refuse a last row that sums the others, exactly or rounded."""
    sums, stands_out = [], False
    for _, column in features.items():
        if column.dtype == np.float64 and not np.isnan(last := column.iloc[-1]):
            above = column.iloc[:-1].dropna().to_numpy()
            sums.append(abs(last - above.sum()) <= max(0.005 * abs(last), 0.5 * (last % 1 == 0)))
            large = np.count_nonzero(above) > 5 and abs(last) > 1.5 * np.abs(above).max()
            stands_out |= bool(sums[-1] and large)
    if stands_out and (all(sums) or any(map(_TOTAL.fullmatch, last_row))):
        raise _total_error(last_row)


def _total_error(row: pd.Series) -> InputError:
    return InputError(f"row {row.name}: the last row is the total of the others; remove it")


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


def doubtful_labels(labels: Array) -> Iterator[str]:
    """Warnings of labels that may mean none, be another's misspelling, or be no classes."""
    counts = Counter(labels[labels != ""])
    quantities = pd.to_numeric(pd.Series(list(counts), dtype=str).str.replace(",", "."), "coerce")
    if len(counts) >= _MANY_CLASSES and quantities.notna().all():
        numbered_classes = quantities.min() >= -1 and quantities.max() < 1.5 * len(counts)
        many = len(counts) > min(3 * _MANY_CLASSES, counts.total() / 3)
        if (quantities % 1 != 0).any() or (many and not numbered_classes):
            yield (
                f"the labels look like a quantity, not classes: {counts.total()} of them have "
                f"{len(counts)} values. For a quantity, see `lsgc init --task regression`"
            )
            return
    spellings: dict[str, str] = {}
    for name in sorted(counts)[:_MOST_COMPARED]:
        twin = spellings.setdefault(_bare(name), name)
        if twin == name and counts[name] <= _RARE and not re.search(r"\d", name):
            common = [other for other in counts if counts[other] > 2 * counts[name]]
            twin = next(iter(get_close_matches(name, common, 1, cutoff=0.8)), name)
        if twin != name:
            sizes = f"of {counts[twin]} and {counts[name]} rows"
            yield f"{twin!r} and {name!r} count as two classes, {sizes}"
        if name.casefold() in GAPS:
            yield f"{name!r} counts as a class; if it means none, name it as `blank`"


def _bare(label: str) -> str:
    """A label without what a slip adds: case, accents, spaces, stops, or zeros after the point."""
    if len(label) == 1:
        return label  # Single letters may well differ by case alone.
    bare = re.sub(r"[\u0300-\u036f\s]", "", unicodedata.normalize("NFKD", label.casefold()))
    return re.sub(r"(?<=\d)[.,]0*$", "", bare).strip(".,;:'\"")
