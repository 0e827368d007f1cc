"""How a cell holds several labels, which are called tags."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import plain
from lsgc_cli.errors import InputError

DEFAULT_SEPARATOR = ";"
NO_TAG = "-"
"""The label of a row to which no tag applies. An empty cell means that it is not labelled yet."""
_DASHES = (NO_TAG, "–", "—")
"""A spreadsheet may turn the hyphen into a longer dash."""
_LABELS_REMEMBERED = 2**16


@dataclass(frozen=True)
class TagFormat:
    """Converts between a set of tags and a label, which is the text of one cell.

    Each set has one standard label, with its tags in alphabetical order. So two standard labels
    are equal exactly if their sets are, and the rest of lsgc can compare them as it does classes.
    """

    separator: str = DEFAULT_SEPARATOR

    def split(self, label: str) -> tuple[str, ...]:
        """The distinct tags in a label, however that is ordered and spaced."""
        return _split(label, self.separator)

    def join(self, tags: Iterable[str]) -> str:
        """The standard label of these tags."""
        return self.separator.join(_in_order(tags)) or NO_TAG

    def standard(self, label: str) -> str:
        """The standard spelling of a label. One that holds only separators is blank."""
        is_blank = not label.replace(self.separator, "").strip()
        return "" if is_blank else self.join(self.split(label))

    def standardised(self, labels: Array, written_as: "TagFormat | None" = None) -> Array:
        """`standard` for an array of labels, which may be `written_as` another table's are."""
        index, distinct = pd.factorize(labels)
        if written_as and written_as != self:
            for name in set().union(*map(written_as.split, distinct)):
                self.check_single(name)
            distinct = np.array([d and self.join(written_as.split(d)) for d in distinct], object)
        return np.array([self.standard(label) for label in distinct], object)[index]

    def check_single(self, name: str) -> None:
        """Refuse a name that would be read back as several tags, or as none."""
        if self.split(name) != (name,):
            raise InputError(
                f"{name!r} cannot be a tag, since {self.separator!r} parts tags, and {NO_TAG!r} "
                "means that none applies"
            )

    def indicators(self, labels: Array, names: Sequence[str]) -> Array:
        """Which label has which of these tags, as a boolean array of shape (labels, names)."""
        index, distinct = pd.factorize(labels)
        rows = [[name in tags for name in names] for tags in map(self.split, distinct)]
        return np.array(rows, bool).reshape(len(distinct), len(names))[index]


@lru_cache(_LABELS_REMEMBERED)
def _split(label: str, separator: str) -> tuple[str, ...]:
    # In a spreadsheet, people also put each tag on a line of its own.
    parts = label.replace("\n", separator).split(separator)
    return _in_order(set(map(plain, parts)) - {"", *_DASHES})


def _in_order(tags: Iterable[str]) -> tuple[str, ...]:
    """The order ignores letter case, so it survives a spreadsheet that capitalises a cell."""
    return tuple(sorted(set(tags), key=lambda tag: (tag.casefold(), tag)))
