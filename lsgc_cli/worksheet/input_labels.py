"""Bringing into an output the labels and disputes that its input has gained."""

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.tables.spelling import spelt_as
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.answers import Answer
from lsgc_cli.worksheet.sheet import Worksheet


def take_input_labels(
    sheet: Worksheet, source: Table, keys: Array, earlier: Array
) -> tuple[list[Answer], list[str]]:
    """Put the input's new disputes into the output's worksheet, and find its new labels.

    For each row of the input `source`, `keys` has its key in the output. `earlier` has the label
    that it had at the last start, or None if that is not known. A label is never removed just
    because the input lacks it, since the input may be an older copy.

    Return the answers, which the session applies once its journal is open, and warnings.
    """
    rows = pd.Index(sheet.table.keys).get_indexer(keys)
    is_in_output = rows >= 0
    rows = rows[is_in_output]
    earlier = earlier[is_in_output]
    theirs = source.labels[is_in_output]
    votes = source.record.votes[is_in_output]
    ours = sheet.record.given[rows]

    # A program that saves the input anew may respell all its labels, as pandas makes 1.0 of 1.
    has_changed = spelt_as(earlier[pd.notna(earlier)], theirs) != earlier
    theirs = spelt_as(ours, theirs)
    has_changed &= (theirs != "") & (theirs != ours)
    # Without the earlier label, nothing shows which of two different labels is the newer.
    is_ambiguous = has_changed & (ours != "") & pd.isna(earlier)
    is_taken = has_changed & ~is_ambiguous
    is_emptied = (theirs == "") & (ours != "") & (ours == earlier)
    has_new_votes = (theirs == "") & (votes != "") & (votes != sheet.record.votes[rows])
    is_disputed = has_new_votes & (is_emptied | (ours == ""))
    if is_disputed.any():
        _add_disputes(sheet, rows[is_disputed], votes[is_disputed])
    changed = np.flatnonzero(is_taken | (is_disputed & is_emptied))
    answers = [Answer(int(rows[index]), theirs[index]) for index in changed]

    masks = {
        f"new label(s) were taken from {source.path}": is_taken,
        f"label(s) in {source.path} differ, and were not taken": is_ambiguous,
        f"label(s) are gone from {source.path}, and stay": is_emptied & ~is_disputed,
        f"row(s) are in dispute in {source.path}, and are asked about first": is_disputed,
    }
    warnings = [f"warning: {mask.sum()} {what}" for what, mask in masks.items() if mask.any()]
    if source.record.audit.any() and not (sheet.keeper.is_auditing or sheet.keeper.audit):
        warnings.append(
            f"warning: {source.path} holds an audit that {sheet.table.path} lacks; to answer it, "
            "name a new output"
        )
    return answers, warnings


def _add_disputes(sheet: Worksheet, rows: Array, votes: Array) -> None:
    """Give these rows their votes, and number them together with the disputes that are open."""
    open_votes = np.where(sheet.record.given == "", sheet.record.votes, "")
    open_votes[rows] = votes
    disputed = np.flatnonzero(open_votes != "")
    sheet.keeper.number(disputed, open_votes[disputed].tolist())
