"""Joining the labels that several people gave in copies of one table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import first_few
from lsgc_cli.files import refuse_overwriting
from lsgc_cli.labelling.audit.agreement import krippendorff_alpha
from lsgc_cli.tables import writers
from lsgc_cli.tables.draft import RowChanges
from lsgc_cli.tables.keys import numbered
from lsgc_cli.tables.matching import comparable_cells, rows_to_add, shared_columns
from lsgc_cli.worksheet.copies import in_one_spelling, places_of
from lsgc_cli.worksheet.keeper import Answer
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Target, count_names

_PAIRS_NAMED = _COLUMNS_NAMED = 5
_BETWEEN_VOTES = "; "


@dataclass(frozen=True)
class Agreement:
    n_labels: list[int]
    """In each copy."""
    n_labelled: int
    """The rows that anyone labelled."""
    n_shared: int
    """The rows that two or more labelled."""
    n_disputed: int
    n_unsettled: int
    """The disputed rows, with those that an earlier merge left open."""
    alpha: float
    confusions: list[tuple[tuple[str, ...], int]]
    """What people disagreed on most often, with the number of rows: pairs of classes, or tags."""


def merge(sheets: Sequence[Worksheet], path: Path) -> tuple[Agreement, list[str]]:
    """Write the first copy with everyone's labels. Returns their agreement, and messages.

    Rows that only later copies have are added, if someone labelled them.
    """
    first = sheets[0]
    refuse_overwriting(path, [sheet.table.path for sheet in sheets])
    places, extra = places_of(sheets)
    spelt, notes = in_one_spelling(sheets)
    votes, target = _votes(sheets, places, spelt), first.target
    votes = votes[~_are_overruled(votes, sheets, places)]
    by_row = votes.groupby("row")
    is_disputed = by_row["value"].nunique() > 1
    who_said = _who_said(votes, is_disputed.index[is_disputed], _open_disputes(sheets, places))
    labels = by_row["label"].first()
    labels = labels.mask(labels.index.isin(who_said.index), "")
    messages = notes + _settle(first, labels, who_said, by_row["is_drawn"].any())
    messages += Output(first, path).save(**_added_rows(sheets, extra, labels, who_said, path))
    if extra:
        messages.append(f"added {len(extra)} labelled row(s) that {first.table.path} lacks")
    for sheet, rows in zip(sheets[1:], places[1:], strict=True):
        if count := np.sum(rows < 0):
            messages.append(f"left out {count} unlabelled row(s) that only {sheet.table.path} has")
    messages += _other_columns(sheets, places, path)
    confusions = Counter(
        confusion
        for _, row in votes[votes["row"].map(is_disputed).astype(bool)].groupby("row")
        for confusion in _confusions(set(row["label"]), target)
    )
    agreement = Agreement(
        [int(np.sum(sheet.table.labels != "")) for sheet in sheets],
        len(labels),
        int(np.sum(by_row.size() > 1)),
        int(is_disputed.sum()),
        len(who_said),
        _alpha(votes, target),
        confusions.most_common(_PAIRS_NAMED),
    )
    return agreement, messages


def _confusions(labels: set[str], target: Target) -> Iterable[tuple[str, ...]]:
    """What one row's labels disagree on: each tag that some of them lack, or each two classes."""
    if target.tags:
        counts = count_names(target, labels)
        return [(tag,) for tag in sorted(counts) if counts[tag] < len(labels)]
    return combinations(sorted(labels), 2) if target.has_names else ()


def _alpha(votes: pd.DataFrame, target: Target) -> float:
    """Two sets of tags differ by the number of tags that only one of them has."""
    rows, values = votes["row"].to_numpy(), votes["value"].to_numpy()
    if target.tags:
        indicators = target.tags.indicators(values, list(count_names(target, values)))
        return krippendorff_alpha(rows, indicators, are_numbers=True)
    return krippendorff_alpha(rows, values, are_numbers=not target.has_names)


def _settle(
    first: Worksheet, labels: pd.Series, who_said: pd.Series, is_drawn: pd.Series
) -> list[str]:
    """Give the first copy's rows their labels and votes. All three series are indexed by row."""
    own, disputes = labels[labels.index < len(first)], who_said[who_said.index < len(first)]
    changed = own[own.to_numpy(object) != first.record.given[own.index]]
    first.keeper.adopt_labels([Answer(int(row), label) for row, label in changed.items()])
    has_new_votes = (disputes.to_numpy(object) != first.record.votes[disputes.index]).any()
    adds_disputed_rows = len(disputes) < len(who_said)
    if has_new_votes or adds_disputed_rows:
        first.keeper.number(disputes.index.to_numpy(int), disputes.tolist())
    outside = changed.index[~is_drawn[changed.index].to_numpy(bool)]
    if not (n_withheld := first.keeper.withhold_confirmed(outside.to_numpy(int))):
        return []
    return [
        f"{n_withheld} row(s) of the audit were labelled outside it, perhaps with the guess in "
        "view, and are asked anew"
    ]


def _other_columns(sheets: Sequence[Worksheet], places: list[Array], path: Path) -> list[str]:
    """A warning for each other column in which a later copy differs, or is known to have labels."""
    first, names = sheets[0].table, set[str]()
    for sheet, rows in zip(sheets[1:], places[1:], strict=True):
        shared = shared_columns(first, sheet.table)
        names |= {shared.get(name, name) for name in sheet.table.label_columns}
        names |= {*shared.values()} & {*first.label_columns}
        is_shared = (rows >= 0) & (rows < len(first.cells))
        ours, theirs = comparable_cells(first, sheet.table)
        names |= {n for n in ours if (ours[n][rows[is_shared]] != theirs[n][is_shared]).any()}
    if not (names := names - {first.label}):
        return []
    listed = first_few([repr(name) for name in sorted(names)], _COLUMNS_NAMED)
    return [
        f"warning: the copies may differ in {listed}, where the output is as {first.path}. To join "
        f"another column of labels, merge again with that --label, and with {path} in place of "
        f"{first.path}"
    ]


def _votes(sheets: Sequence[Worksheet], places: list[Array], spelt: list[Array]) -> pd.DataFrame:
    """Every label with its row, its value and the name of its copy.

    It also says whether the label answers an audit there, and whether it settles a dispute.
    """
    frames, are_numbers = [], sheets[0].target.kind == "numbers"
    for sheet, rows, labels, name in zip(sheets, places, spelt, _names(sheets), strict=True):
        cells = {"row": rows, "label": labels, "name": name, "is_drawn": sheet.record.audit > 0}
        cells["settles"] = sheet.record.votes != ""
        cells["value"] = sheet.target.values(sheet.table.labels) if are_numbers else labels
        frames.append(pd.DataFrame(cells)[labels != ""])
    return pd.concat(frames, ignore_index=True)


def _are_overruled(votes: pd.DataFrame, sheets: Sequence[Worksheet], places: list[Array]) -> Array:
    """A mask of the votes that someone has had in view already, and decided against.

    A vote that settles the dispute another way is a new one.
    """
    overruled = set()
    for sheet, rows in zip(sheets, places, strict=True):
        record = sheet.record
        for at in np.flatnonzero((record.votes != "") & (record.given != "")):
            seen, upheld = record.votes[at].split(_BETWEEN_VOTES), f": {record.given[at]}"
            overruled |= {(rows[at], text) for text in seen if not text.endswith(upheld)}
    cast = zip(votes["row"], votes["name"] + ": " + votes["label"], strict=True)
    return np.array([vote in overruled for vote in cast], bool) & ~votes["settles"]


def _open_disputes(sheets: Sequence[Worksheet], places: list[Array]) -> dict[int, str]:
    """By row, the votes of earlier merges that nobody has settled with those votes in view."""
    disputes, settled = {}, set()
    for sheet, rows in zip(sheets, places, strict=True):
        for at in np.flatnonzero((sheet.record.votes != "") & (rows >= 0)):
            disputes[int(rows[at])] = sheet.record.votes[at]
            if sheet.record.given[at]:
                settled.add(int(rows[at]))
    return {row: text for row, text in disputes.items() if row not in settled}


def _who_said(votes: pd.DataFrame, disputed: pd.Index, earlier: dict[int, str]) -> pd.Series:
    """The votes as text, by row, for the rows that are in dispute now or still."""
    said = {row: text.split(_BETWEEN_VOTES) for row, text in earlier.items()}
    for vote in votes[votes["row"].isin([*disputed, *earlier])].itertuples():
        said.setdefault(vote.row, []).append(f"{vote.name}: {vote.label}")
    rows = pd.Index(sorted(said), dtype=int)
    return pd.Series([_BETWEEN_VOTES.join(dict.fromkeys(said[row])) for row in rows], rows, object)


def _names(sheets: Sequence[Worksheet]) -> list[str]:
    """The files' names or, if two are alike, their paths."""
    names = [sheet.table.path.name for sheet in sheets]
    return names if len(set(names)) == len(names) else [str(each.table.path) for each in sheets]


def _added_rows(
    sheets: Sequence[Worksheet],
    extra: list[tuple[Worksheet, int]],
    labels: pd.Series,
    who_said: pd.Series,
    path: Path,
) -> dict[str, Any]:
    """The arguments with which `Output.save` adds the rows that the first copy lacks."""
    if not extra:
        return {}
    first, parts = sheets[0].table, []
    for sheet in sheets[1:]:
        if rows := [at for owner, at in extra if owner is sheet]:
            written = writers.cells_for(sheet.table, path)
            cells = rows_to_add(first, sheet.table, written, np.array(rows))
            parts.append(cells.assign(**{first.key_column: sheet.table.keys[rows]}))
    added = pd.concat(parts).set_axis(len(first.cells) + np.arange(len(extra)))
    added[first.key_column] = numbered(added[first.key_column].to_numpy(object), first.keys)
    added[first.label] = labels
    more_columns = {}
    if (who_said.index >= len(first.cells)).any():
        names = first.own.names
        added[names.votes] = who_said
        added[names.next] = pd.Series(1 + np.arange(len(who_said)), who_said.index, object)
        if not (who_said.index < len(first.cells)).any():
            more_columns = dict.fromkeys([names.next, names.votes], [None] * len(first.cells))
    return {"rows": RowChanges([], added.replace("", None)), "more_columns": more_columns}
