"""The classifier on the rows' features alone, without links: its interface, and how it is chosen.

There are three implementations. `Committee` is the model itself. `NonEmptyCommittee` wraps one to
keep empty rows from it, and `MixedColumnsCommittee` stacks one for each kind of column.
"""

from typing import Protocol

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.committee import Committee
from lsgc_cli.labelling.classes.empty_rows import NonEmptyCommittee
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.classes.mixed_columns import MixedColumnsCommittee
from lsgc_cli.labelling.representation.space import PlacedRows, Space


class FeatureClassifier(Protocol):
    """A classifier that has been fitted to the labelled rows of a space.

    Attributes
    ----------
    validated : boolean array of shape (distinct labelled rows,)
        The rows that could be held out.
    held_out : array of shape (distinct labelled rows, classes)
        The logits of those rows, from experts and weights that did not learn from them. The other
        rows have zeros.
    held_out_linear : array of shape (distinct labelled rows, classes)
        The held-out scores of ridge regression alone, which serves as a baseline.
    balance : array of shape (classes,)
        What to add to the logits so that every class counts alike, if that was asked for. It is
        otherwise zero.
    steps : int
        The length of the walk that has the largest weight.
    walk_share : float
        The walks' share of all experts' weight.
    held_out_far : float
        The share of the labelled rows that are far from the other labels when they are held out.
    """

    validated: Array
    held_out: Array
    held_out_linear: Array
    balance: Array
    steps: int
    walk_share: float
    held_out_far: float

    def logits(self, rows: PlacedRows) -> Array:
        """Return logits of shape (rows, classes), whose softmax is each class's probability."""

    def far(self, rows: PlacedRows) -> Array:
        """Return a mask of the rows with no label near them, on the graph or in a straight line."""

    def reach(self, rows: PlacedRows) -> Array:
        """Return how strongly the labels' walks reach each row, as a multiple of the median."""

    def uninformative(self, rows: PlacedRows) -> Array:
        """Return a mask of the rows that are empty, or unrelated to every labelled row.

        The logits of these rows mean nothing.
        """


def fit_feature_classifier(
    space: Space, labelled: PlacedRows, votes: Votes, balanced: bool
) -> FeatureClassifier:
    """Fit the kind of committee that suits these rows. See `Committee` for the arguments."""
    if not space.parts:
        return _fit_committee(space, labelled, votes, balanced)
    committees = [
        _fit_committee(part, part_rows, votes, balanced)
        for part, part_rows in zip(space.parts.values(), labelled.parts, strict=True)
    ]
    return MixedColumnsCommittee(committees, space, labelled, votes)


def _fit_committee(
    space: Space, labelled: PlacedRows, votes: Votes, balanced: bool
) -> Committee | NonEmptyCommittee:
    """Fit a committee on a space that has no parts. A part never has parts of its own."""
    if space.is_empty(labelled).any():
        return NonEmptyCommittee(space, labelled, votes, balanced)
    return Committee(space, labelled, votes, balanced)
