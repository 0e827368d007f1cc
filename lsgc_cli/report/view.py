"""The part of the results that a user asks to see."""

from collections.abc import Iterable
from typing import NamedTuple

from lsgc_cli.errors import unknown_name_error
from lsgc_cli.protocols.layout import Layout, Measure

SECONDS = {"seconds": Measure(label="processor seconds", lower_is_better=True, is_bounded=False)}
"""The metric that every experiment has, though for a whole column and not for each run."""
_FIELD_NOUNS = ("metric", "column", "setting")
"""What messages call each field of a `View`, in order."""

Row = tuple[str, ...]
"""A row of a results table: the values of any conditions, then its setting and its metric."""


def setting_of(row: Row) -> str:
    return row[-2]


def metric_of(row: Row) -> str:
    return row[-1]


class View(NamedTuple):
    """The metrics, methods and settings to show. An empty field means the experiment's default."""

    metrics: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()

    def checked_against(self, layouts: list[Layout]) -> "View":
        """Return the view with lists such as "5,10" split. Refuse a name that no layout has."""
        full_views = [_full_view(layout) for layout in layouts]
        fields = []
        for index, noun in enumerate(_FIELD_NOUNS):
            choices = [name for full_view in full_views for name in full_view[index]]
            fields.append(_checked_names(noun, self[index], choices))
        return View(*fields)

    def why_empty(self, layout: Layout) -> str:
        """Return why the view shows nothing of the layout, or "" if it does show something."""
        for noun, names, available in zip(_FIELD_NOUNS, self, _full_view(layout), strict=True):
            if names and not set(names) & set(available):
                return f"no {noun} {' or '.join(names)}"
        return ""


def _full_view(layout: Layout) -> View:
    """Return the view that names everything in the layout."""
    settings = tuple(setting_of(row) for row in layout.rows)
    return View((*layout.metrics, *SECONDS), tuple(layout.methods), settings)


def _checked_names(noun: str, given: Iterable[str], choices: list[str]) -> tuple[str, ...]:
    """Return the distinct names given. Text is split at commas unless it is a choice as it is."""
    names = []
    for text in given:
        names += [text] if text in choices else [part.strip() for part in text.split(",")]
    for name in names:
        if name not in choices:
            raise unknown_name_error(noun, name, dict.fromkeys(choices))
    return tuple(dict.fromkeys(names))
