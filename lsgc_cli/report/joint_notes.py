"""The notes of several experiments below one table or plot: each once, in a reader's words."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from lsgc_cli.report.columns import is_number
from lsgc_cli.report.results import Results, short_names

_FIGURE = re.compile(r"((?<![\w.])\d+(?:[.,]\d+)*%?(?!\w))")
_MOST_NAMED = 8


def joined(experiments: list[Results], notes_of: Callable[[Results], Iterable[str]]) -> list[str]:
    """Notes that differ only in figures become one. One that some lack says where it holds."""
    wordings: dict[tuple[str, ...], dict[int, list[str]]] = {}
    for number, results in enumerate(experiments):
        for note in notes_of(results):
            parts = _FIGURE.split(note)
            wordings.setdefault(tuple(parts[::2]), {})[number] = parts[1::2]
    places, notes = _Places(experiments), []
    for (first, *rest), figures in wordings.items():
        note = first
        for position, text in enumerate(rest):
            note += places.alternatives({n: own[position] for n, own in figures.items()}) + text
        if len(figures) < len(experiments):
            where = places.describe(set(figures))
            note = f"{where[0].upper()}{where[1:]}: {note}"
        notes.append(note)
    return notes


class _Places:
    """Words for some of the experiments, which are known by their numbers."""

    def __init__(self, experiments: list[Results]) -> None:
        self._keys = [results.keys for results in experiments]
        self._names = short_names(key for keys in self._keys for key in keys)

    def describe(self, some: set[int]) -> str:
        """Such as "on pima or sonar", or "with label noise 0.1 or 0.2"."""
        if key := self._deciding_key(some):
            return self._in_words(key, self._values(key, some))
        telling = [key for key in self._names if key != "experiment" and self._differs(key)]
        each = [
            " ".join(self._in_words(key, self._values(key, {number})) for key in telling)
            for number in sorted(some)
        ]
        return _either(each)

    def alternatives(self, figures: dict[int, str]) -> str:
        """Each figure with its place, unless that is a varied number, which speaks for itself."""
        having: dict[str, set[int]] = {}
        for number, figure in figures.items():
            having.setdefault(figure, set()).add(number)
        keys = {self._deciding_key(some) for some in having.values()}
        follows_number = len(keys) == 1 and all(
            key and all(map(is_number, self._values(key, set(figures)))) for key in keys
        )
        if len(having) == 1 or follows_number:
            return _either(list(having))
        return _either([f"{figure} ({self.describe(some)})" for figure, some in having.items()])

    def _deciding_key(self, some: set[int]) -> str | None:
        """A key whose values alone tell these experiments from the others."""
        others = set(range(len(self._keys))) - some
        for key in self._names:
            own = self._values(key, some)
            is_apart = set(own).isdisjoint(self._values(key, others))
            if is_apart and None not in own and key != "experiment":
                return key
        is_named_alone = not any(self._differs(key) for key in self._names if key != "experiment")
        return "experiment" if is_named_alone else None

    def _differs(self, key: str) -> bool:
        return len(self._values(key, set(range(len(self._keys))))) > 1

    def _values(self, key: str, some: set[int]) -> list[Any]:
        return list(dict.fromkeys(self._keys[number].get(key) for number in sorted(some)))

    def _in_words(self, key: str, values: list[Any]) -> str:
        opening = {"dataset": "on", "experiment": "in"}.get(key)
        opening = opening or f"with {self._names[key].replace('_', ' ')}"
        return f"{opening} {_either(['unset' if v is None else str(v) for v in values])}"


def _either(texts: list[str]) -> str:
    if len(texts) > _MOST_NAMED:
        texts = [*texts[: _MOST_NAMED - 1], f"{len(texts) - _MOST_NAMED + 1} more"]
    return " or ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))
