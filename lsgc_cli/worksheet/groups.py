"""Finding groups among a table's rows without labels, and choosing typical rows of each."""

from dataclasses import dataclass

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.clustering import MAX_GROUPS, LSGCClustering
from lsgc_cli.tables.sources import errors_naming
from lsgc_cli.worksheet.group_traits import describe_groups
from lsgc_cli.worksheet.sheet import Worksheet

_TYPICAL_SHARE = 0.3
"""The most typical share of a group, over which its examples are spread so that they differ.

It was set by judgement and not tuned.
"""


@dataclass(frozen=True)
class Group:
    """One group of rows, as it is shown to a person."""

    size: int
    traits: list[str]
    """Phrases that say what sets the group apart, strongest first."""
    typical: list[int]
    """The positions of some typical rows."""


@dataclass(frozen=True)
class Groups:
    """A division of a table's rows into groups."""

    numbers: Array
    """Each row's group, counted from 1 for the largest. A row that cannot be read has 0."""
    groups: list[Group]
    is_clear: bool
    """Whether the rows are more clearly grouped than one Gaussian cloud would be."""
    coarser: int | None
    """The next smaller number of groups that suits the data, if there is one."""
    finer: int | None
    """The next greater number of groups that suits the data, if there is one."""


def find_groups(sheet: Worksheet, count: int | None, n_typical: int) -> Groups:
    """Divide the table's rows into `count` groups or, with None, into as many as suit them.

    Each group comes with up to `n_typical` typical rows.
    """
    if count is not None and not 1 <= count <= MAX_GROUPS:
        raise InputError(f"the number of groups must be from 1 to {MAX_GROUPS}, and not {count}")
    model = LSGCClustering(count, sheet.settings.seed)
    space = sheet.space
    with errors_naming(sheet.table.path):
        model.share(space, sheet.encoder).regroup()
    group_of_row = _renumber_by_size(model.labels_[: len(sheet)], sheet)
    groups = []
    for group, traits in enumerate(describe_groups(sheet, group_of_row)):
        rows = np.flatnonzero(group_of_row == group)
        typical = _typical_rows(rows, model.typicality_, space.rows.hashes, n_typical)
        groups.append(Group(len(rows), traits, typical))
    natural = model.natural_n_clusters_
    coarser = max((number for number in natural if number < len(groups)), default=None)
    # A group of unreadable pictures is not shown, so fewer may be shown than were found.
    finer = min((number for number in natural if number > model.n_clusters_), default=None)
    return Groups(group_of_row + 1, groups, model.is_clear_, coarser, finer)


def _renumber_by_size(clusters: Array, sheet: Worksheet) -> Array:
    """Return each row's group, from 0 for the largest, or -1 if its picture cannot be read."""
    is_readable = ~sheet.unreadable[: len(sheet)]
    sizes = np.bincount(clusters[is_readable], minlength=clusters.max() + 1)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.where(is_readable, ranks[clusters], -1)


def _typical_rows(rows: Array, typicality: Array, hashes: Array, count: int) -> list[int]:
    """Return up to `count` of a group's `rows` that are typical of it, and are not copies.

    `typicality` and `hashes` have an entry for every row of the worksheet.
    """
    ranked = rows[np.argsort(-typicality[rows], kind="stable")]
    _, first_of_each_copy = np.unique(hashes[ranked], return_index=True)
    ranked = ranked[np.sort(first_of_each_copy)]
    stride = max(1, int(_TYPICAL_SHARE * len(ranked)) // count)
    return ranked[::stride][:count].tolist()
