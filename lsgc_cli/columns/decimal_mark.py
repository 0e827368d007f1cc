"""Finding the decimal mark of a file."""

from collections import Counter
from collections.abc import Iterable

from lsgc_cli.columns.base import DecimalMark, Hints, prevailing
from lsgc_cli.columns.cells import cell_error
from lsgc_cli.columns.written_numbers import ENOUGH_VOTES, MARKS, WrittenNumbers

AMBIGUOUS = "may have a decimal or a thousands mark; name the decimal mark with --decimal"


def decimal_mark(
    columns: Iterable[WrittenNumbers], hints: Hints, earlier: DecimalMark | None = None
) -> DecimalMark | None:
    """The one decimal mark of a file's columns, or None if nothing shows it.

    `earlier` is the mark with which the file, or one like it, was read before.
    """
    if hints.decimal:
        return hints.decimal
    votes: Counter[DecimalMark | None] = Counter()
    ambiguous = []
    for written in columns:
        if sum(votes[mark] for mark in MARKS) > ENOUGH_VOTES:
            break
        votes.update(own := written.votes)
        if own[None]:
            ambiguous.append(written)
    if mark := prevailing(votes, earlier):
        return mark
    for written in ambiguous:
        if hints.presumes_point and "." in written.bare:
            continue
        unsettled = written.parts["digits"].str.contains("," if hints.presumes_point else "[.,]")
        if (cells := written.ambiguous & unsettled.to_numpy(bool)).any():
            raise cell_error(written.cells, cells, AMBIGUOUS)
    return "." if ambiguous else None
