"""What classes and tags share: part of a `Target`, named and new names, and warnings."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import plain
from lsgc_cli.errors import first_few
from lsgc_cli.labelling.audit.intervals import checks_to_halve
from lsgc_cli.tables.plausibility import near_miss
from lsgc_cli.worksheet.target import NeedsConfirmation, Target

if TYPE_CHECKING:
    from lsgc_cli.labelling.classifier import LSGCClassifier
    from lsgc_cli.labelling.tagger import LSGCTagger

DESCRIBED = ": "
"""In a line of `--classes`, this parts a name from its description."""
_NAMES_SHOWN = 5


class NamedLabels:
    """The part of a `Target` that is the same for classes and for tags."""

    has_names = True
    column, decimal = None, None
    checks_to_halve = staticmethod(checks_to_halve)

    def typed(self, labels: Array) -> Array | None:
        return None

    def figure_text(self, value: float) -> str:
        return "–" if np.isnan(value) else f"{value:.1%}"

    def values(self, labels: Array) -> Array:
        return labels

    def tally(self, labels: Array) -> dict[str, int]:
        return dict(sorted(Counter(map(str, labels)).items()))


def described_names(lines: Sequence[str], given: Collection[str]) -> dict[str, str]:
    """Each name with its description, which may be empty.

    A line that is among the `given` names is one name, even if it has a colon.
    """
    parts = [(line, "", "") if line in given else line.partition(DESCRIBED) for line in lines]
    return {plain(name): text.strip() for name, _, text in parts}


def query_new_name(name: str, known: Sequence[str], target: Target) -> NeedsConfirmation | None:
    """Why a person should be asked whether they meant this class or tag, if they should."""
    if name in known or name in target.offered:
        return None
    twin = near_miss(name, [*known, *target.offered])
    if not target.offered:
        reason = f"{name!r} would be a new {target.noun}, beside {twin!r}"
        return NeedsConfirmation(reason, twin) if twin else None
    # One of the named ones is probably meant, so a looser likeness is worth showing.
    twin = twin or next(iter(get_close_matches(name, target.offered, 1)), None)
    remedy = f", but {twin!r} is" if twin else ""
    return NeedsConfirmation(f"{name!r} is not among the named {target.kind}{remedy}", twin)


def unnamed(given: Collection[str], target: Target) -> Iterator[str]:
    """Warnings of the given names that the user has not named beforehand."""
    names = sorted(set(given) - {"", *target.offered})
    for name in names[:_NAMES_SHOWN]:
        yield f"{query_new_name(name, [], target)}; it counts as a {target.noun} all the same"
    if others := [repr(name) for name in names[_NAMES_SHOWN:]]:
        yield f"nor are {len(others)} more: {first_few(others, 4 * _NAMES_SHOWN)}"


def nothing_to_go_on(
    model: "LSGCClassifier | LSGCTagger", filled: Array, describe: Callable[[int], str], plural: str
) -> Iterator[str]:
    """Warnings of `filled` rows without a labelled copy that are uninformative or repeated."""
    space = model.space_
    hashes = space.rows.hashes
    filled = filled[~np.isin(hashes[filled], hashes[model.labelled_])]
    if len(rows := filled[model.uninformative_[filled]]):
        yield (
            f"{len(rows)} filled row(s) are empty, or have nothing in common with any labelled "
            f"row, such as {describe(rows[0])}. They get only the {plural}' shares as their "
            "probabilities; label one of each kind, and its copies follow"
        )
    is_repeated = np.isin(hashes[filled], hashes[space.distinct.outlying & ~space.outlying])
    if len(rows := filled[is_repeated & ~model.uninformative_[filled]]):
        yield (
            f"{len(rows)} filled row(s) are many copies of {len(set(hashes[rows]))} row(s), such "
            f"as {describe(rows[0])}. A wrong guess counts for every copy, so label one of each"
        )
