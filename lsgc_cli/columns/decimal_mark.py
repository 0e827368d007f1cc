"""Finding the decimal mark of a file."""

from collections import Counter
from collections.abc import Iterable

from lsgc_cli.columns.base import DecimalMark, Hints, prevailing_convention
from lsgc_cli.columns.cells import cell_error
from lsgc_cli.columns.written_numbers import ENOUGH_VOTES, MARKS, WrittenNumbers

AMBIGUOUS = "may have a decimal or a thousands mark; name the decimal mark with --decimal"
"""The end of the error message for a cell such as "1,234", if nothing shows the decimal mark."""


def find_decimal_mark(
    columns: Iterable[WrittenNumbers], hints: Hints, earlier: DecimalMark | None = None
) -> DecimalMark | None:
    """Return the decimal mark of a file's columns of numbers, or None if no number has a mark.

    A cell such as "2.5" or "1.500,25" shows the mark, whereas "1,234" is ambiguous. `earlier` is
    the mark with which the file, or one like it, was read before. If only ambiguous cells have
    marks, a point is taken as decimal where `hints` allow that, and otherwise an error is raised.
    """
    if hints.decimal:
        return hints.decimal
    votes: Counter[DecimalMark | None] = Counter()
    ambiguous_columns = []
    for written in columns:
        if sum(votes[mark] for mark in MARKS) > ENOUGH_VOTES:
            break
        votes.update(written.votes)
        if written.votes[None]:
            ambiguous_columns.append(written)
    if mark := prevailing_convention(votes, earlier):
        return mark
    for written in ambiguous_columns:
        _refuse_ambiguous_cells(written, hints)
    return "." if ambiguous_columns else None


def _refuse_ambiguous_cells(written: WrittenNumbers, hints: Hints) -> None:
    """Raise an error for a cell like "1,234", or like "1.234" if no decimal point is presumed."""
    if hints.presumes_point and "." in written.bare:
        return
    has_mark = written.parts["digits"].str.contains("," if hints.presumes_point else "[.,]")
    faulty = written.ambiguous & has_mark.to_numpy(bool)
    if faulty.any():
        raise cell_error(written.cells, faulty, AMBIGUOUS)
