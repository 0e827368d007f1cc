"""Warnings of labels that were probably meant as other tags than they are read as."""

import re
from collections.abc import Iterable, Iterator

from lsgc_cli.arrays import Array
from lsgc_cli.tables.table import Table
from lsgc_cli.tables.tags import DEFAULT_SEPARATOR, NO_TAG
from lsgc_cli.worksheet.tags import TagTarget
from lsgc_cli.worksheet.target import count_names

_LIKELY_SEPARATORS = ";,|#+/&"
_LABELS_COMPARED = 2000
_DECIMAL = re.compile(r"\d+,\d+")


def slips_among_tags(table: Table, target: TagTarget) -> Iterator[str]:
    """Warnings of another mark between tags, and of blanks that probably mean "none applies"."""
    labels, separator = set(table.labels), target.tags.separator
    if found := _combination(count_names(target, labels)):
        name, mark = found
        is_mixed = any(separator in label for label in labels)
        remedy = f"put {separator!r} between them" if is_mixed else f"give --tag-separator '{mark}'"
        yield f"warning: {name!r} counts as one tag. If it is several, {remedy}"
    is_asked, is_blank = table.record.next > 0, table.labels == ""
    if NO_TAG not in labels and (is_asked & ~is_blank).any() and (is_asked & is_blank).any():
        yield (
            f"warning: {(is_asked & is_blank).sum()} numbered row(s) are blank, and so have no "
            f"label. Where no tag applies, write {NO_TAG}, or lsgc never learns of such rows"
        )


def may_be_tags(labels: Array) -> Iterator[str]:
    """A warning, if classes look as if they were combinations of tags."""
    if found := _combination(labels):
        label, mark = found
        flag = "" if mark == DEFAULT_SEPARATOR else f" --tag-separator '{mark}'"
        yield (
            f"warning: a label such as {label!r} counts as one class. If it is several labels, "
            f"give --as tags{flag}; if not, --as classes ends this warning"
        )


def _combination(names: Iterable[str]) -> tuple[str, str] | None:
    """A name that seems to be several, and the mark between them.

    Each of its parts also stands alone, or at the start of some name. A hierarchy, such as
    "food/fruit" beside "food/bread", keeps each part at one level, and so does not count.
    """
    names = sorted(set(names))[:_LABELS_COMPARED]
    for mark in _LIKELY_SEPARATORS:
        firsts = {name.partition(mark)[0].strip() for name in names} - {""}
        for name in names:
            parts = {part.strip() for part in name.split(mark)}
            if len(parts) > 1 and parts <= firsts and not _DECIMAL.fullmatch(name):
                return name, mark
    return None
