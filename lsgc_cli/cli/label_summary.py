"""What ``lsgc label`` says about the quality of the labels that it filled in."""

from collections.abc import Sequence

import click
import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

from lsgc_cli.cli.options import say
from lsgc_cli.labelling.classifier import LSGCClassifier

_ENOUGH_IN_ALL = 30
_ENOUGH_PER_CLASS = 3


def summarise(model: LSGCClassifier, classes: Sequence[str], row_names: ArrayLike) -> None:
    """Describe a model that was fitted to indices into `classes`.

    `row_names` has, for each fitted row, its number in the user's file or some other short name.
    """
    n_checked = model.n_validated_
    given = np.bincount(model.transduction_[model.labelled_])
    filled = np.bincount(model.transduction_) - given
    click.echo(f"{'given':>8} {'filled':>8}  class")
    for name, n_given, n_filled in zip(classes, given, filled, strict=True):
        click.echo(f"{n_given:8} {n_filled:8}  {name}")
    if n_checked:
        low, high = binomtest(round(model.validation_error_ * n_checked), n_checked).proportion_ci()
        click.echo(
            f"Validated error: {model.validation_error_:.1%} on {n_checked} held-out labels "
            f"(95% interval {low:.1%} to {high:.1%})."
        )
    else:
        click.echo("Validated error: unknown, since no class has a second label to check against.")
    if n_checked < _ENOUGH_IN_ALL or given.min() < _ENOUGH_PER_CLASS:
        say(
            "warning: too few labels to trust the validated error or the confidence; give "
            f"{_ENOUGH_IN_ALL} or more, and {_ENOUGH_PER_CLASS} or more of each class"
        )
    if not filled.any():
        say("warning: no label was blank; if a word such as NA marks none, name it with --blank")
