"""What ``lsgc label`` says about the quality of the labels that it filled in."""

from collections.abc import Iterator, Sequence

import click
import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

from lsgc_cli.arrays import Array
from lsgc_cli.cli.options import say
from lsgc_cli.labelling.classifier import LSGCClassifier

_ENOUGH_IN_ALL = 30
_ENOUGH_PER_CLASS = 3
_MANY_FAR = (0.12, 0.05)
"""The share of filled rows far from every label that draws a warning, where the walks have none of
the weight and all of it. Without clusters, up to a tenth of the rows are far by chance."""
_ROWS_SHOWN = 10


def summarise(model: LSGCClassifier, classes: Sequence[str], row_names: ArrayLike) -> None:
    """Describe a model that was fitted to indices into `classes`.

    `row_names` has, for each fitted row, its number in the user's file or some other short name.
    """
    names = np.array(classes, object)[model.classes_]
    _print_classes(model, names)
    _print_errors(model)
    _print_suspects(model, classes, np.asarray(row_names))
    for warning in _warnings(model, names, np.asarray(row_names)):
        say(f"warning: {warning}")


def _counts(model: LSGCClassifier, rows: Array) -> Array:
    return np.bincount(model.transduction_[rows], minlength=model.classes_[-1] + 1)[model.classes_]


def _print_classes(model: LSGCClassifier, names: Array) -> None:
    given, filled = _counts(model, model.labelled_), _counts(model, ~model.labelled_)
    click.echo(f"{'given':>8} {'filled':>8} {'recall':>8}  class")
    for name, n_given, n_filled, recall in zip(
        names, given, filled, model.validation_.recall, strict=True
    ):
        found = "-" if np.isnan(recall) else f"{recall:.0%}"
        click.echo(f"{n_given:8} {n_filled:8} {found:>8}  {name}")


def _print_errors(model: LSGCClassifier) -> None:
    validation, n_filled = model.validation_, np.sum(~model.labelled_)
    if n_filled:
        click.echo(f"Estimated error: {model.estimated_error_:.1%} of the {n_filled} filled rows.")
    if _mostly_copies(model):
        click.echo(
            f"{model.n_copies_} filled rows are copies of labelled rows, and follow their vote. "
            "Validation holds out all copies together, so it speaks only for other rows."
        )
    if not validation.n_labels:
        click.echo("Validated error: unknown, since no class has labels on two different rows.")
        return
    n_missed = round(validation.error * validation.n_labels)
    low, high = binomtest(n_missed, validation.n_labels).proportion_ci()
    click.echo(
        f"Validated error: {validation.error:.1%} on {validation.n_labels} held-out labels "
        f"(95% interval {low:.1%} to {high:.1%}).\n"
        f"On the same labels, a linear model gets {validation.linear_error:.1%} wrong, and "
        f"guessing the commonest class {validation.majority_error:.1%}."
    )


def _print_suspects(model: LSGCClassifier, classes: Sequence[str], row_names: Array) -> None:
    if not len(model.suspects_):
        return
    click.echo("Given labels that the others contradict, worst first (none was changed):")
    for row in model.suspects_[:_ROWS_SHOWN]:
        click.echo(f"  row {row_names[row]}: {classes[model.transduction_[row]]}")
    if len(model.suspects_) > _ROWS_SHOWN:
        click.echo(f"  and {len(model.suspects_) - _ROWS_SHOWN} more")


def _warnings(model: LSGCClassifier, names: Array, row_names: Array) -> Iterator[str]:
    given, n_filled = _counts(model, model.labelled_), np.sum(~model.labelled_)
    if given.sum() < _ENOUGH_IN_ALL or given.min() < _ENOUGH_PER_CLASS:
        in_all = f"{_ENOUGH_IN_ALL} or more, and " if given.sum() < _ENOUGH_IN_ALL else ""
        yield (
            "too few labels to trust the errors or the confidence; give "
            f"{in_all}{_ENOUGH_PER_CLASS} or more of each class"
        )
    if _no_better_than_guessing(model):
        remedy = "" if model.class_weight else ", or pass --balanced to find the rare ones"
        yield (
            "on the held-out labels, this is no better than guessing the majority, "
            f"{names[given.argmax()]!r}; label more rows of the other classes{remedy}"
        )
    far = np.flatnonzero(model.far_ & ~model.labelled_ & ~model.outlying_)
    if len(far) > max(2, np.interp(model.walk_share_, (0, 1), _MANY_FAR) * n_filled):
        examples = ", ".join(map(str, row_names[far[np.argsort(model.confidence_[far])[:3]]]))
        yield (
            f"{len(far)} rows lie far from every label, such as rows {examples}. If they are of a "
            "class without labels, or in other units, the error is higher than estimated; "
            "`lsgc suggest` picks rows to label"
        )
    if not n_filled:
        yield "no label was blank; if a word such as NA marks none, name it with --blank"


def _mostly_copies(model: LSGCClassifier) -> bool:
    return bool(model.n_copies_ > np.sum(~model.labelled_) / 2)


def _no_better_than_guessing(model: LSGCClassifier) -> bool:
    validation = model.validation_
    if not validation.n_labels or _mostly_copies(model):
        return False
    if model.class_weight:
        return bool(np.nansum(validation.recall) <= 1)
    return validation.error >= validation.majority_error
