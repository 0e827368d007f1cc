"""An answer that a person gives for one row, and the checks that it must pass to be kept."""

from collections.abc import Collection
from typing import NamedTuple

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import is_printable
from lsgc_cli.errors import InputError
from lsgc_cli.tables.journal import ASKED, GROUPED, REVIEWED
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.table import Table

_MAX_NAME_LENGTH = 200
"""The most characters in one class, tag or number. It was set by judgement."""
_WAYS_WITH_GUESS_IN_VIEW = (ASKED, REVIEWED, GROUPED)
"""The ways of answering in which the person may have seen the model's guess for the row."""


class Conflict(Exception):
    """An answer was refused because its row is no longer as the person saw it.

    It is also raised for an answer that comes while lsgc is stopping.
    """


class Answer(NamedTuple):
    """A change to the label of one row."""

    row: int
    """The row's position in the worksheet."""
    label: str
    """The new label. An empty string removes the row's label."""
    skipped: bool = False
    """Whether the person does not want to be asked about this row again."""
    was: str | None = None
    """The label that the person saw on the row, or None if that need not be checked.

    It reveals a change that another browser tab, or an edit of the file, has made meanwhile.
    """


def check_storable(text: str, blanks: Collection[str], encoding: str) -> None:
    """Raise an `InputError` if the output cannot hold `text` as a label of any kind.

    `blanks` are the words that the user named as meaning "no label", and `encoding` is the
    character encoding of the output.
    """
    if len(text) > _MAX_NAME_LENGTH or not is_printable(text):
        raise InputError(f"a label has at most {_MAX_NAME_LENGTH} printable characters")
    if text in blanks:
        raise InputError(f"{text!r} was named as meaning no label; skip the row instead")
    if text.encode(encoding, "ignore").decode(encoding) != text:
        raise InputError(f"the output's encoding cannot hold {text!r}; spell it another way")


def check_row(answer: Answer, how: str, table: Table, record: Record, is_deleted: Array) -> None:
    """Raise a `Conflict` if the row cannot take the answer, or an `InputError` if it is no row.

    `how` says how the answer was given, as in the journal. `record` holds the table's current
    labels, and `is_deleted` is a mask of the rows that were deleted from the output.
    """
    row = answer.row
    if not 0 <= row < len(record.given):
        raise InputError(f"there is no row {row}")
    title = table.title(row)
    if is_deleted[row]:
        raise Conflict(f"{title} has been deleted from the output")
    if answer.was is not None and record.given[row] not in (answer.was, answer.label):
        current = repr(record.given[row]) if record.given[row] else "no label"
        raise Conflict(f"{title} has got {current} in another tab, or in the file")
    if how in _WAYS_WITH_GUESS_IN_VIEW and record.audit[row] and not record.given[row]:
        raise Conflict(f"{title} has been drawn for the audit, which asks without the guess")
