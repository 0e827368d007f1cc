"""What classes and tags have in common: declared names, checks of new names, and findings."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import plain
from lsgc_cli.errors import first_few
from lsgc_cli.labelling.audit.statistics import checks_to_halve
from lsgc_cli.tables.plausibility import near_miss
from lsgc_cli.worksheet.target import NeedsConfirmation, Target

if TYPE_CHECKING:
    from lsgc_cli.labelling.classifier import LSGCClassifier
    from lsgc_cli.labelling.tagger import LSGCTagger

DESCRIPTION_MARK = ": "
"""The text that separates a name from its description in a line of `--classes`."""

# The following limits decide only what is said. They were set by judgement and not tuned.
ENOUGH_LABELS = 30
"""With fewer labels than this, a warning says that the errors cannot be trusted."""
ENOUGH_LABELS_PER_NAME = 3
"""A class or a tag with fewer labels than this draws a warning."""
MAX_NAMES_SHOWN = 5
"""The most classes or tags that a warning describes."""
_MAX_FURTHER_NAMES_SHOWN = 20
"""The most undeclared names that are listed after those which got a warning of their own."""


class NamedTarget:
    """The part of a `Target` that is the same for classes and for tags."""

    has_names = True
    column = None
    decimal = None
    checks_to_halve = staticmethod(checks_to_halve)

    def typed_cells(self, labels: Array) -> Array | None:
        return None

    def figure_text(self, value: float) -> str:
        return "–" if np.isnan(value) else f"{value:.1%}"

    def values(self, labels: Array) -> Array:
        return labels

    def tally(self, labels: Array) -> dict[str, int]:
        return dict(sorted(Counter(map(str, labels)).items()))


def parse_declared_names(lines: Sequence[str], given: Collection[str]) -> dict[str, str]:
    """Return the name and the description, which may be empty, of each line of `--classes`.

    A line that is itself among the `given` names is one name, even if it contains a colon.
    """
    descriptions = {}
    for line in lines:
        if line in given:
            descriptions[plain(line)] = ""
        else:
            name, _, description = line.partition(DESCRIPTION_MARK)
            descriptions[plain(name)] = description.strip()
    return descriptions


def model_classes(names: Iterable[str], descriptions: Mapping[str, str]) -> dict[int, str] | None:
    """Return a model's `classes` argument, or None if the user has declared no names.

    It maps each name's index to a text that a pretrained model can embed. That is the name's
    description if it has one, and otherwise the name with spaces for underscores.
    """
    if not descriptions:
        return None
    texts = [descriptions.get(name) or name.replace("_", " ") for name in names]
    return dict(enumerate(texts))


def confirmation_for_name(
    name: str, known: Sequence[str], target: Target
) -> NeedsConfirmation | None:
    """Return the exception to raise if a class or a tag looks like a slip, or else None.

    If the user has declared names, any new name does. Otherwise only one that is very like a known
    name does.
    """
    if name in known or name in target.declared:
        return None
    similar = near_miss(name, [*known, *target.declared])
    if not target.declared:
        reason = f"{name!r} would be a new {target.noun}, beside {similar!r}"
        return NeedsConfirmation(reason, similar) if similar else None
    if not similar:
        # One of the declared names is probably meant, so a looser likeness is worth showing.
        matches = get_close_matches(name, target.declared, 1)
        similar = matches[0] if matches else None
    hint = f", but {similar!r} is" if similar else ""
    return NeedsConfirmation(f"{name!r} is not among the named {target.kind}{hint}", similar)


def undeclared_name_warnings(given: Collection[str], target: Target) -> Iterator[str]:
    """Yield warnings about the `given` names that the user has not declared."""
    names = sorted(set(given) - {"", *target.declared})
    for name in names[:MAX_NAMES_SHOWN]:
        reason = confirmation_for_name(name, [], target)
        yield f"{reason}; it counts as a {target.noun} all the same"
    others = [repr(name) for name in names[MAX_NAMES_SHOWN:]]
    if others:
        yield f"nor are {len(others)} more: {first_few(others, _MAX_FURTHER_NAMES_SHOWN)}"


def count_table(
    names: Iterable[str], given: pd.Series, filled: pd.Series, noun: str
) -> pd.DataFrame:
    """Return the columns `given` and `filled` of `Findings.counts`, from counts by name.

    It has a line for each of `names` and for any other name that was filled in. The index is
    called `noun`.
    """
    table = pd.DataFrame({"given": given, "filled": filled}, sorted({*names, *filled.index}))
    return table.fillna(0).astype(int).rename_axis(noun)


def uninformative_row_warnings(
    model: "LSGCClassifier | LSGCTagger", filled: Array, describe: Callable[[int], str], kind: str
) -> Iterator[str]:
    """Yield warnings about filled rows that give the model nothing to go on, or repeat many times.

    `filled` holds the positions of the rows with a guess. Copies of labelled rows are passed over.
    `kind` is "classes" or "tags".
    """
    space = model.space_
    hashes = space.rows.hashes
    filled = filled[~np.isin(hashes[filled], hashes[model.labelled_])]
    is_uninformative = model.uninformative_[filled]
    uninformative = filled[is_uninformative]
    if len(uninformative):
        yield (
            f"{len(uninformative)} filled row(s) are empty, or have nothing in common with any "
            f"labelled row, such as {describe(uninformative[0])}. They get only the {kind}' shares "
            "as their probabilities; label one of each kind, and its copies follow"
        )
    # The space of distinct rows sets the surplus copies aside, as well as the outliers.
    is_set_aside = space.distinct.set_aside & ~space.set_aside
    repeated = filled[np.isin(hashes[filled], hashes[is_set_aside]) & ~is_uninformative]
    if len(repeated):
        yield (
            f"{len(repeated)} filled row(s) are many copies of {len(set(hashes[repeated]))} "
            f"row(s), such as {describe(repeated[0])}. A wrong guess counts for every copy, so "
            "label one of each"
        )
