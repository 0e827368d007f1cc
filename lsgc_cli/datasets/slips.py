"""What reads well in a table, but is probably not meant as data."""

import logging
import re
from pathlib import Path

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError

_MISSING = {"na", "n/a", "#n/a", "nan", "null", "?"}

log = logging.getLogger(__name__)


def check_features(path: Path, X: Array, names: list[str]) -> None:
    above = X[:-1]
    if np.allclose(X[-1], above.sum(axis=0), atol=0) and np.count_nonzero(above, axis=0).max() > 5:
        raise InputError(f"{path}: the last row is the total of the others; remove it")
    for name, values in zip(names, X.T, strict=True):
        if len(X) > 20 and values[1] - values[0] == 1 and (np.diff(values) == 1).all():
            log.warning("%s: column %r counts the rows; ignore it if it is an id", path, name)
        if re.fullmatch(r"confidence(_\d+)?", name):
            log.warning(
                "%s: if column %r is from `lsgc label`, ignore it, and blank the labels that you "
                "have not checked",
                *(path, name),
            )


def check_labels(path: Path, classes: set[str]) -> None:
    spellings: dict[str, str] = {}
    for name in sorted(classes):
        # Single letters may well differ by case alone.
        key = name.casefold().removesuffix(".0") if len(name) > 1 else name
        if spellings.setdefault(key, name) != name:
            log.warning("%s: %r and %r count as two classes", path, spellings[key], name)
        if key in _MISSING:
            log.warning(
                "%s: %r counts as a class; if it means none, name it as `blank`", path, name
            )
