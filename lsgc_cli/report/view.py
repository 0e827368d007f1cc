"""The part of the results that a user asks to see."""

from collections.abc import Iterable
from typing import NamedTuple

from lsgc_cli.errors import unknown
from lsgc_cli.protocols.layout import Layout, Measure

SECONDS = {"seconds": Measure(label="processor seconds", lower_is_better=True, is_bounded=False)}
"""The metric that every experiment has, though for a whole column and not for each run."""


class View(NamedTuple):
    """An empty choice means what an experiment shows by default."""

    metrics: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()

    def among(self, layouts: list[Layout]) -> "View":
        """Split lists at their commas, and refuse a name that none of the layouts has."""
        offers = [_offered(layout) for layout in layouts]
        return View._make(
            _known(_KINDS[n], names, [name for offer in offers for name in offer[n]])
            for n, names in enumerate(self)
        )

    def lacking(self, layout: Layout) -> str:
        """Why this view shows nothing of the layout, or nothing if it shows something."""
        for kind, names, offered in zip(_KINDS, self, _offered(layout), strict=True):
            if names and not set(names) & set(offered):
                return f"no {kind} {' or '.join(names)}"
        return ""


_KINDS = ("metric", "column", "setting")


def _offered(layout: Layout) -> View:
    settings = tuple(row[-2] for row in layout.rows)
    return View((*layout.metrics, *SECONDS), tuple(layout.methods), settings)


def _known(kind: str, given: Iterable[str], choices: list[str]) -> tuple[str, ...]:
    names = []
    for text in given:
        names += [text] if text in choices else [part.strip() for part in text.split(",")]
    for name in names:
        if name not in choices:
            raise unknown(kind, name, dict.fromkeys(choices))
    return tuple(dict.fromkeys(names))
