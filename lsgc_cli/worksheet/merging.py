"""Joining the labels that several people gave in copies of one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import first_few
from lsgc_cli.files import refuse_overwriting
from lsgc_cli.tables import writers
from lsgc_cli.tables.draft import RowChanges
from lsgc_cli.tables.keys import made_unique
from lsgc_cli.tables.matching import comparable_cells, rows_to_add, shared_columns
from lsgc_cli.worksheet.answers import Answer
from lsgc_cli.worksheet.merge_inputs import align_rows, unify_spelling
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.votes import (
    agreement_alpha,
    collect_votes,
    count_confusions,
    describe_disputes,
    open_disputes,
)

# Both keep the printed report short, and were set by judgement.
_MAX_CONFUSIONS_SHOWN = 5
"""The most pairs of classes, or tags, that are reported as confused."""
_MAX_COLUMNS_SHOWN = 5
"""The most columns that the warning about other differing columns names."""


@dataclass(frozen=True)
class Agreement:
    """How far the copies of a table agree on their labels."""

    n_labels: list[int]
    """The number of labels in each copy."""
    n_labelled: int
    """The number of rows that anyone labelled."""
    n_shared: int
    """The number of rows that two or more people labelled."""
    n_disputed: int
    """The number of rows whose labels differ between the copies."""
    n_unsettled: int
    """The number of rows that are disputed now, or that an earlier merge left disputed."""
    alpha: float
    """Krippendorff's alpha, or NaN if it is undefined."""
    confusions: list[tuple[tuple[str, ...], int]]
    """The most disputed pairs of classes, or single tags, each with its number of rows."""


def merge(sheets: Sequence[Worksheet], path: Path) -> tuple[Agreement, list[str]]:
    """Write the first copy to `path` with everyone's labels. Return their agreement, and messages.

    A row gets the label on which all its votes agree. A disputed row is left blank, and is numbered
    to be labelled next. Rows that only later copies have are added, if someone labelled them.
    """
    first = sheets[0]
    refuse_overwriting(path, [sheet.table.path for sheet in sheets])
    positions, added = align_rows(sheets)
    labels_by_copy, messages = unify_spelling(sheets)
    votes = collect_votes(sheets, positions, labels_by_copy)
    votes_by_row = votes.groupby("row")
    is_disputed = votes_by_row["value"].nunique() > 1
    disputed = is_disputed.index[is_disputed]
    disputes = describe_disputes(votes, disputed, open_disputes(sheets, positions))
    labels = votes_by_row["label"].first()
    labels = labels.mask(labels.index.isin(disputes.index), "")

    messages += _update_first_copy(first, labels, disputes, votes_by_row["is_drawn"].any())
    output = Output(first, path)
    messages += output.save(**_arguments_to_add_rows(sheets, added, labels, disputes, path))
    if added:
        messages.append(f"added {len(added)} labelled row(s) that {first.table.path} lacks")
    for sheet, rows in zip(sheets[1:], positions[1:], strict=True):
        count = np.sum(rows < 0)
        if count:
            messages.append(f"left out {count} unlabelled row(s) that only {sheet.table.path} has")
    messages += _other_column_warnings(sheets, positions, path)

    confusions = count_confusions(votes, disputed, first.target)
    agreement = Agreement(
        n_labels=[int(np.sum(sheet.table.labels != "")) for sheet in sheets],
        n_labelled=len(labels),
        n_shared=int(np.sum(votes_by_row.size() > 1)),
        n_disputed=len(disputed),
        n_unsettled=len(disputes),
        alpha=agreement_alpha(votes, first.target),
        confusions=confusions.most_common(_MAX_CONFUSIONS_SHOWN),
    )
    return agreement, messages


def _update_first_copy(
    first: Worksheet, labels: pd.Series, disputes: pd.Series, is_drawn: pd.Series
) -> list[str]:
    """Give the first copy's own rows their merged labels and their votes, and return messages.

    The three series are indexed by the row's position in the merged table. `is_drawn` says whether
    any vote for the row was an answer in an audit.
    """
    own_labels = labels[labels.index < len(first)]
    own_disputes = disputes[disputes.index < len(first)]
    changed = own_labels[own_labels.to_numpy(object) != first.record.given[own_labels.index]]
    first.keeper.adopt_labels([Answer(int(row), label) for row, label in changed.items()])
    has_new_votes = (own_disputes.to_numpy(object) != first.record.votes[own_disputes.index]).any()
    adds_disputed_rows = len(own_disputes) < len(disputes)
    if has_new_votes or adds_disputed_rows:
        first.keeper.number(own_disputes.index.to_numpy(int), own_disputes.tolist())
    labelled_outside_audit = changed.index[~is_drawn[changed.index].to_numpy(bool)]
    n_withheld = first.keeper.withhold_confirmed(labelled_outside_audit.to_numpy(int))
    if not n_withheld:
        return []
    return [
        f"{n_withheld} row(s) of the audit were labelled outside it, perhaps with the guess in "
        "view, and are asked anew"
    ]


def _arguments_to_add_rows(
    sheets: Sequence[Worksheet],
    added: list[tuple[Worksheet, int]],
    labels: pd.Series,
    disputes: pd.Series,
    path: Path,
) -> dict[str, Any]:
    """Return the keyword arguments with which `Output.save` appends the `added` rows."""
    if not added:
        return {}
    first = sheets[0].table
    n_own_rows = len(first.cells)
    parts = []
    for sheet in sheets[1:]:
        rows = [row for owner, row in added if owner is sheet]
        if rows:
            written = writers.cells_for(sheet.table, path)
            part = rows_to_add(first, sheet.table, written, np.array(rows))
            parts.append(part.assign(**{first.key_column: sheet.table.keys[rows]}))
    # The index is the position in the merged table, on which the series below are aligned.
    cells = pd.concat(parts).set_axis(n_own_rows + np.arange(len(added)))
    cells[first.key_column] = made_unique(cells[first.key_column].to_numpy(object), first.keys)
    cells[first.label] = labels
    more_columns = {}
    is_added = disputes.index >= n_own_rows
    if is_added.any():
        names = first.record_columns.names
        cells[names.votes] = disputes
        cells[names.next] = pd.Series(1 + np.arange(len(disputes)), disputes.index, object)
        if is_added.all():
            # None of the first copy's rows is disputed, so it may lack these two columns.
            more_columns = dict.fromkeys([names.next, names.votes], [None] * n_own_rows)
    return {"rows": RowChanges([], cells.replace("", None)), "more_columns": more_columns}


def _other_column_warnings(
    sheets: Sequence[Worksheet], positions: list[Array], path: Path
) -> list[str]:
    """Return a warning that names the other columns in which a later copy may differ, if any.

    Those are the columns in which some cell does differ, and those that are known to hold labels.
    """
    first = sheets[0].table
    names: set[str] = set()
    for sheet, rows in zip(sheets[1:], positions[1:], strict=True):
        our_name_for = shared_columns(first, sheet.table)
        names |= {our_name_for.get(name, name) for name in sheet.table.label_columns}
        names |= set(our_name_for.values()) & set(first.label_columns)
        is_in_first = (rows >= 0) & (rows < len(first.cells))
        our_hashes, their_hashes = comparable_cells(first, sheet.table)
        for name, hashes in our_hashes.items():
            if (hashes[rows[is_in_first]] != their_hashes[name][is_in_first]).any():
                names.add(name)
    names.discard(first.label)
    if not names:
        return []
    listed = first_few([repr(name) for name in sorted(names)], _MAX_COLUMNS_SHOWN)
    return [
        f"warning: the copies may differ in {listed}, where the output is as {first.path}. To join "
        f"another column of labels, merge again with that --label, and with {path} in place of "
        f"{first.path}"
    ]
