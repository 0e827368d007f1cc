"""Notes and warnings about the labels that a worksheet finds in its tables when it reads them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from lsgc_cli.tables.table import Table

_MANY_CHANGES = 10
"""Fewer changed guesses than this are never taken for an accident. It was set by judgement."""


def changed_guess_notes(table: Table) -> Iterator[str]:
    """Yield a note on the guesses that were confirmed or corrected since the table was written.

    A warning follows if a program rather than a person may have changed them, since lsgc would
    then learn from its own guesses.
    """
    own = table.record_columns
    is_changed = own.confirmed | own.corrected
    if not is_changed.any():
        return
    n_confirmed = own.confirmed.sum()
    yield (
        f"{table.path}: {n_confirmed} guess(es) were confirmed and {own.corrected.sum()} "
        "corrected; these count as your labels"
    )
    has_guess = own.record.guess != ""
    if is_changed.sum() > max(_MANY_CHANGES, np.sum(has_guess) / 2):
        cause = f"rounded or emptied {own.confidence}" if n_confirmed else "changed the labels"
        yield (
            f"warning: that is most of the guesses. If you did not check them, a program "
            f"may have {cause}, and lsgc would learn from its own guesses"
        )
        return
    corrected_by_guess = pd.Series(own.corrected[has_guess]).groupby(own.record.guess[has_guess])
    seems_renamed = corrected_by_guess.all() & (corrected_by_guess.size() >= _MANY_CHANGES)
    if seems_renamed.any():
        yield (
            f"warning: every guess of {seems_renamed.idxmax()!r} was changed. If you renamed "
            f"that class, rename it in {own.names.guess} too, or lsgc learns from its own "
            "guesses"
        )


def labelled_twice_warnings(tables: Sequence[Table]) -> Iterator[str]:
    """Yield a warning for each two tables that have a label on the same row.

    Such a row vouches for itself when it is held out, so the validated error is too low.
    """
    with_keys = [table for table in tables if table.key_column in table.cells]
    for one, other in combinations(with_keys, 2):
        shared = set(one.keys[one.labels != ""]) & set(other.keys[other.labels != ""])
        if shared:
            yield (
                f"{len(shared)} row(s) are labelled in both {one.path} and {other.path}, and count "
                "twice. If those are rounds of one table, use only the later"
            )


def interval_column_warnings(table: Table) -> Iterator[str]:
    """Yield a warning if a user's column has the name that an end of lsgc's intervals needs."""
    own = table.record_columns
    users_columns = {own.names.low, own.names.high} & (set(own.present) - set(own.bounds))
    if users_columns:
        yield f"{table.path}: {min(users_columns)} is yours; rename it to get whole intervals"
