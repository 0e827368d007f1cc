"""Taking into an output the labels and disputes that its input has gained since the last start."""

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.tables.spelling import spelt_as
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.keeper import Answer
from lsgc_cli.worksheet.sheet import Worksheet


def take_labels(
    sheet: Worksheet, source: Table, keys: Array, earlier: Array
) -> tuple[list[Answer], list[str]]:
    """The answers to give to the output's rows, and warnings. New votes are put in at once.

    For each of the input's rows, `keys` has its key in the output, and `earlier` the label that it
    had at the last start, or None if that is not known. A label is never taken away just because
    the input lacks it, since the input may be an older copy.
    """
    rows = pd.Index(sheet.table.keys).get_indexer(keys)
    is_there = rows >= 0
    rows, earlier = rows[is_there], earlier[is_there]
    theirs, votes = source.labels[is_there], source.record.votes[is_there]
    ours = sheet.record.given[rows]
    # A program that saves the input anew may respell all its labels, as pandas makes 1.0 of 1.
    has_changed = spelt_as(earlier[pd.notna(earlier)], theirs) != earlier
    theirs = spelt_as(ours, theirs)
    has_changed &= (theirs != "") & (theirs != ours)
    # Nothing shows which of the two is the newer.
    is_in_doubt = has_changed & (ours != "") & pd.isna(earlier)
    is_taken = has_changed & ~is_in_doubt
    is_emptied = (theirs == "") & (ours != "") & (ours == earlier)
    has_new_votes = (theirs == "") & (votes != "") & (votes != sheet.record.votes[rows])
    is_disputed = has_new_votes & (is_emptied | (ours == ""))
    if is_disputed.any():
        all_votes = np.where(sheet.record.given == "", sheet.record.votes, "")
        all_votes[rows[is_disputed]] = votes[is_disputed]
        open_rows = np.flatnonzero(all_votes != "")
        sheet.keeper.number(open_rows, all_votes[open_rows].tolist())
    changed = np.flatnonzero(is_taken | (is_disputed & is_emptied))
    answers = [Answer(int(rows[at]), theirs[at]) for at in changed]
    counts = {
        f"new label(s) were taken from {source.path}": is_taken,
        f"label(s) in {source.path} differ, and were not taken": is_in_doubt,
        f"label(s) are gone from {source.path}, and stay": is_emptied & ~is_disputed,
        f"row(s) are in dispute in {source.path}, and are asked about first": is_disputed,
    }
    warnings = [f"warning: {mask.sum()} {what}" for what, mask in counts.items() if mask.any()]
    if source.record.audit.any() and not (sheet.keeper.is_auditing or sheet.keeper.audit):
        warnings.append(
            f"warning: {source.path} holds an audit that {sheet.table.path} lacks; to answer it, "
            "name a new output"
        )
    return answers, warnings
