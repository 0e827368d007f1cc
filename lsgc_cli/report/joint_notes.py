"""Merging the footnotes of several experiments that share one table or plot."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from lsgc_cli.report.cells import capitalised
from lsgc_cli.report.columns import is_number
from lsgc_cli.report.key_names import short_names
from lsgc_cli.report.results import Results

_FIGURE = re.compile(r"((?<![\w.])\d+(?:[.,]\d+)*%?(?!\w))")
"""Captures a number that stands alone, such as 5, 1,000 or 0.2%, but not the 20 of COIL20."""
_MAX_ALTERNATIVES = 8
"""The most items in a list of alternatives. It was set by judgement."""


def merge(experiments: list[Results], notes_of: Callable[[Results], Iterable[str]]) -> list[str]:
    """Return the notes that `notes_of` gives for the experiments, each wording once.

    Notes that differ only in their numbers become one, with alternatives such as "20 (on pima) or
    30 (on sonar)". A note that some experiments lack says where it holds, as in "On pima: ...".
    """
    # A wording is the text around a note's numbers. It maps each experiment's index to the numbers.
    wordings: dict[tuple[str, ...], dict[int, list[str]]] = {}
    for index, results in enumerate(experiments):
        for note in notes_of(results):
            parts = _FIGURE.split(note)
            texts, figures = parts[::2], parts[1::2]
            wordings.setdefault(tuple(texts), {})[index] = figures
    describer = _SubsetDescriber(experiments)
    notes = []
    for (opening, *later_texts), figures_of in wordings.items():
        note = opening
        for position, text in enumerate(later_texts):
            here = {index: figures[position] for index, figures in figures_of.items()}
            note += describer.alternatives(here) + text
        if len(figures_of) < len(experiments):
            note = f"{capitalised(describer.describe(set(figures_of)))}: {note}"
        notes.append(note)
    return notes


class _SubsetDescriber:
    """Describes subsets of the experiments in words. A subset is a set of their indices.

    The words come from `Results.identifiers`. The experiments' own names are a last resort.
    """

    def __init__(self, experiments: list[Results]) -> None:
        self._identifiers = [results.identifiers for results in experiments]
        self._names = short_names(key for keys in self._identifiers for key in keys)
        self._everything = set(range(len(experiments)))

    def describe(self, subset: set[int]) -> str:
        """Return a phrase such as "on pima or sonar", or "with label noise 0.1 or 0.2"."""
        if key := self._deciding_key(subset):
            return self._phrase(key, subset)
        keys = self._differing_keys()
        phrases = [" ".join(self._phrase(key, {index}) for key in keys) for index in sorted(subset)]
        return _either(phrases)

    def alternatives(self, figures: dict[int, str]) -> str:
        """Word the figures that the experiments, by index, have at one place in a note.

        Each distinct figure says where it holds. That is left out if the figures just follow a
        varied number, such as the share of label noise, which the reader sees anyway.
        """
        subsets: dict[str, set[int]] = {}
        for index, figure in figures.items():
            subsets.setdefault(figure, set()).add(index)
        key, *other_keys = {self._deciding_key(subset) for subset in subsets.values()}
        follows_number = (
            key and not other_keys and all(map(is_number, self._values(key, set(figures))))
        )
        if len(subsets) == 1 or follows_number:
            return _either(list(subsets))
        return _either([f"{figure} ({self.describe(where)})" for figure, where in subsets.items()])

    def _deciding_key(self, subset: set[int]) -> str | None:
        """Return a key whose values alone tell the subset from the other experiments, if any."""
        for key in self._names:
            own = self._values(key, subset)
            is_apart = set(own).isdisjoint(self._values(key, self._everything - subset))
            if is_apart and None not in own and key != "experiment":
                return key
        return None if self._differing_keys() else "experiment"

    def _differing_keys(self) -> list[str]:
        """Return the keys in which the experiments differ, other than their names."""
        keys = [key for key in self._names if key != "experiment"]
        return [key for key in keys if len(self._values(key, self._everything)) > 1]

    def _values(self, key: str, subset: set[int]) -> list[Any]:
        """Return a key's distinct values in the subset, with None for an experiment without it."""
        return list(dict.fromkeys(self._identifiers[index].get(key) for index in sorted(subset)))

    def _phrase(self, key: str, subset: set[int]) -> str:
        """Return the subset's values of one key as a phrase, such as "on pima or sonar"."""
        if key == "dataset":
            opening = "on"
        elif key == "experiment":
            opening = "in"
        else:
            opening = f"with {self._names[key].replace('_', ' ')}"
        values = ["unset" if value is None else str(value) for value in self._values(key, subset)]
        return f"{opening} {_either(values)}"


def _either(texts: list[str]) -> str:
    """Join alternatives as "a, b or c". A long list ends in "or 5 more"."""
    if len(texts) > _MAX_ALTERNATIVES:
        n_shown = _MAX_ALTERNATIVES - 1
        texts = [*texts[:n_shown], f"{len(texts) - n_shown} more"]
    return " or ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))
