"""Warnings about labels that are probably not read as the tags that the person meant."""

import re
from collections.abc import Iterable, Iterator

from lsgc_cli.arrays import Array
from lsgc_cli.tables.table import Table
from lsgc_cli.tables.tags import DEFAULT_SEPARATOR, NO_TAG
from lsgc_cli.worksheet.tags import TagTarget
from lsgc_cli.worksheet.target import count_names

_LIKELY_SEPARATORS = ";,|#+/&"
"""The marks that people may put between tags, in the order in which they are tried."""
_MAX_NAMES_COMPARED = 2000
"""The most distinct names that are searched for a separator, which bounds the time taken."""
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
"""Matches a number such as "1,5", which is not meant as the tags "1" and "5"."""


def tag_slip_warnings(table: Table, target: TagTarget) -> Iterator[str]:
    """Yield warnings about a wrong mark between tags, and about blanks that may mean "no tag"."""
    labels = set(table.labels)
    separator = target.tags.separator
    combination = _find_combination(count_names(target, labels))
    if combination:
        name, mark = combination
        if any(separator in label for label in labels):
            remedy = f"put {separator!r} between them"
        else:
            remedy = f"give --tag-separator '{mark}'"
        yield f"warning: {name!r} counts as one tag. If it is several, {remedy}"
    is_numbered = table.record.next > 0
    is_blank = table.labels == ""
    n_left_blank = (is_numbered & is_blank).sum()
    if NO_TAG not in labels and (is_numbered & ~is_blank).any() and n_left_blank:
        yield (
            f"warning: {n_left_blank} numbered row(s) are blank, and so have no "
            f"label. Where no tag applies, write {NO_TAG}, or lsgc never learns of such rows"
        )


def tags_as_classes_warnings(labels: Array) -> Iterator[str]:
    """Yield a warning if labels that are taken as classes look like combinations of tags."""
    combination = _find_combination(labels)
    if combination:
        label, mark = combination
        flag = "" if mark == DEFAULT_SEPARATOR else f" --tag-separator '{mark}'"
        yield (
            f"warning: a label such as {label!r} counts as one class. If it is several labels, "
            f"give --as tags{flag}; if not, --as classes ends this warning"
        )


def _find_combination(names: Iterable[str]) -> tuple[str, str] | None:
    """Return a name that seems to be several names, and the mark between them, or else None.

    Each part of such a name also occurs alone, or as the first part of some name. A hierarchy,
    such as "food/fruit" beside "food/bread", keeps each part at one level, and so does not count.
    """
    names = sorted(set(names))[:_MAX_NAMES_COMPARED]
    for mark in _LIKELY_SEPARATORS:
        first_parts = {name.partition(mark)[0].strip() for name in names} - {""}
        for name in names:
            parts = {part.strip() for part in name.split(mark)}
            if len(parts) > 1 and parts <= first_parts and not _DECIMAL_COMMA.fullmatch(name):
                return name, mark
    return None
