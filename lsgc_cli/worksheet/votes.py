"""Comparing the labels that several copies of a table have on the same rows.

A *vote* is one copy's label for one row. A row whose votes differ is *disputed*, and its votes are
kept as text in the column `label_votes`, such as "a.csv: cat; b.csv: dog".

Rows are given by their position in the merged table. `positions` maps each copy's rows to those,
as `merge_inputs.align_rows` returns it.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.audit.agreement import krippendorff_alpha
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Target, count_names

_VOTE_SEPARATOR = "; "
"""The text between two votes in a cell of `label_votes`."""


def collect_votes(
    sheets: Sequence[Worksheet], positions: list[Array], labels_by_copy: list[Array]
) -> pd.DataFrame:
    """Return a line for each vote, leaving out those that someone has overruled already.

    `labels_by_copy` has each copy's labels in one common spelling. The result has these columns:

    - `row`: the row's position in the merged table.
    - `label`: the label as text.
    - `value`: what is compared, which is the label or, for numbers, its value.
    - `name`: the name of the copy.
    - `is_drawn`: whether the label answers an audit in that copy.
    - `settles`: whether the row has votes in that copy, so that the label settles a dispute.
    """
    are_numbers = sheets[0].target.kind == "numbers"
    frames = []
    copies = zip(sheets, positions, labels_by_copy, _copy_names(sheets), strict=True)
    for sheet, rows, labels, name in copies:
        columns = {
            "row": rows,
            "label": labels,
            "name": name,
            "is_drawn": sheet.record.audit > 0,
            "settles": sheet.record.votes != "",
            "value": sheet.target.values(sheet.table.labels) if are_numbers else labels,
        }
        frames.append(pd.DataFrame(columns)[labels != ""])
    votes = pd.concat(frames, ignore_index=True)
    return votes[~_are_overruled(votes, sheets, positions)]


def open_disputes(sheets: Sequence[Worksheet], positions: list[Array]) -> dict[int, str]:
    """Return the votes of each row that an earlier merge left disputed, and that is not settled.

    A dispute is settled only by a label in a copy that shows the votes.
    """
    disputes = {}
    settled = set()
    for sheet, rows in zip(sheets, positions, strict=True):
        for index in np.flatnonzero((sheet.record.votes != "") & (rows >= 0)):
            row = int(rows[index])
            disputes[row] = sheet.record.votes[index]
            if sheet.record.given[index]:
                settled.add(row)
    return {row: text for row, text in disputes.items() if row not in settled}


def describe_disputes(
    votes: pd.DataFrame, disputed: pd.Index, earlier: dict[int, str]
) -> pd.Series:
    """Return the cell of `label_votes` for each row that is disputed now or still, indexed by row.

    `disputed` holds the rows whose `votes` differ, and `earlier` is the result of `open_disputes`.
    """
    texts_by_row = {row: text.split(_VOTE_SEPARATOR) for row, text in earlier.items()}
    for vote in votes[votes["row"].isin([*disputed, *earlier])].itertuples():
        texts_by_row.setdefault(vote.row, []).append(f"{vote.name}: {vote.label}")
    rows = pd.Index(sorted(texts_by_row), dtype=int)
    cells = [_VOTE_SEPARATOR.join(dict.fromkeys(texts_by_row[row])) for row in rows]
    return pd.Series(cells, rows, object)


def count_confusions(
    votes: pd.DataFrame, disputed: pd.Index, target: Target
) -> Counter[tuple[str, ...]]:
    """Count the disputed rows for each pair of classes, or each single tag, that people differ on.

    A tag counts on a row if some votes have it and others lack it. For numbers, nothing is counted.
    """
    confusions: Counter[tuple[str, ...]] = Counter()
    for _, of_row in votes[votes["row"].isin(disputed)].groupby("row"):
        labels = set(of_row["label"])
        if target.tags:
            counts = count_names(target, labels)
            confusions.update((tag,) for tag in sorted(counts) if counts[tag] < len(labels))
        elif target.has_names:
            confusions.update(combinations(sorted(labels), 2))
    return confusions


def agreement_alpha(votes: pd.DataFrame, target: Target) -> float:
    """Return Krippendorff's alpha of the votes.

    The distance between two sets of tags is the number of tags that only one of them has, which is
    the squared distance between their indicator vectors.
    """
    rows = votes["row"].to_numpy()
    values = votes["value"].to_numpy()
    if target.tags:
        indicators = target.tags.indicators(values, list(count_names(target, values)))
        return krippendorff_alpha(rows, indicators, are_numbers=True)
    return krippendorff_alpha(rows, values, are_numbers=not target.has_names)


def _are_overruled(
    votes: pd.DataFrame, sheets: Sequence[Worksheet], positions: list[Array]
) -> Array:
    """Return a mask of the votes that someone has seen in a dispute, and has decided against.

    A vote that itself settles the dispute, in another way, is a new vote and is never overruled.
    """
    overruled = set()
    for sheet, rows in zip(sheets, positions, strict=True):
        record = sheet.record
        for index in np.flatnonzero((record.votes != "") & (record.given != "")):
            for text in record.votes[index].split(_VOTE_SEPARATOR):
                if not text.endswith(f": {record.given[index]}"):
                    overruled.add((rows[index], text))
    rows_and_texts = zip(votes["row"], votes["name"] + ": " + votes["label"], strict=True)
    return np.array([vote in overruled for vote in rows_and_texts], bool) & ~votes["settles"]


def _copy_names(sheets: Sequence[Worksheet]) -> list[str]:
    """Return the names of the copies' files or, if two of those are equal, their paths."""
    names = [sheet.table.path.name for sheet in sheets]
    if len(set(names)) == len(names):
        return names
    return [str(sheet.table.path) for sheet in sheets]
