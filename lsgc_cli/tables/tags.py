"""How one cell holds several labels, which are called tags, such as "billing;urgent"."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import plain
from lsgc_cli.errors import InputError

DEFAULT_SEPARATOR = ";"
"""The text between two tags, unless the user gives --tag-separator."""
NO_TAG = "-"
"""The label of a row to which no tag applies. An empty cell means that it is not labelled yet."""
_DASHES = (NO_TAG, "–", "—")
"""The spellings of `NO_TAG`, since a spreadsheet may turn the hyphen into a longer dash."""
_CACHE_SIZE = 2**16
"""The number of labels whose tags are cached."""


@dataclass(frozen=True)
class TagFormat:
    """Converts between a set of tags and a label, which is the text of one cell.

    Each set has one standard label, with its tags in alphabetical order. So two standard labels
    are equal exactly if their sets are, and the rest of lsgc can compare them as it does classes.
    """

    separator: str = DEFAULT_SEPARATOR

    def split(self, label: str) -> tuple[str, ...]:
        """Return the distinct tags of a label in order: "b; a;b" gives ("a", "b")."""
        return _split(label, self.separator)

    def join(self, tags: Iterable[str]) -> str:
        """Return the standard label of these tags, which is `NO_TAG` if there are none."""
        return self.separator.join(_in_order(tags)) or NO_TAG

    def standard(self, label: str) -> str:
        """Return the standard spelling of a label, or "" if it holds only separators and spaces."""
        is_blank = not label.replace(self.separator, "").strip()
        return "" if is_blank else self.join(self.split(label))

    def standardised(self, labels: Array, written_as: "TagFormat | None" = None) -> Array:
        """Return the standard spelling of each label in an array.

        `written_as` is the format in which the labels are written, if they come from another table.
        """
        index, distinct = pd.factorize(labels)
        if written_as and written_as != self:
            for name in set().union(*map(written_as.split, distinct)):
                self.check_single(name)
            rejoined = [self.join(written_as.split(label)) if label else "" for label in distinct]
            distinct = np.array(rejoined, object)
        return np.array([self.standard(label) for label in distinct], object)[index]

    def check_single(self, name: str) -> None:
        """Raise an error if a tag's name would be read back as several tags, or as none."""
        if self.split(name) != (name,):
            raise InputError(
                f"{name!r} cannot be a tag, since {self.separator!r} parts tags, and {NO_TAG!r} "
                "means that none applies"
            )

    def indicators(self, labels: Array, names: Sequence[str]) -> Array:
        """Return booleans of shape (labels, names) that say which label has which tag."""
        index, distinct = pd.factorize(labels)
        rows = [[name in tags for name in names] for tags in map(self.split, distinct)]
        return np.array(rows, bool).reshape(len(distinct), len(names))[index]


@lru_cache(_CACHE_SIZE)
def _split(label: str, separator: str) -> tuple[str, ...]:
    # In a spreadsheet, people also put each tag on a line of its own.
    parts = label.replace("\n", separator).split(separator)
    return _in_order(set(map(plain, parts)) - {"", *_DASHES})


def _in_order(tags: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct tags in alphabetical order.

    The order ignores letter case, so it survives a spreadsheet that capitalises a cell.
    """
    return tuple(sorted(set(tags), key=lambda tag: (tag.casefold(), tag)))
