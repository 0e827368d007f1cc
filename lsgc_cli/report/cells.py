"""A table of results apart from its format, and helpers that word its figures and notes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, zip_longest

from lsgc_cli.protocols.layout import Measure


@dataclass(frozen=True)
class Cell:
    """The text of one cell."""

    figure: str = ""
    """The number, or the name in a column that names the row."""
    suffix: str = ""
    """What follows the figure, such as its standard deviation and steps."""
    is_marked: bool = False
    """Whether the figure gets a star or bold type."""


@dataclass
class ResultTable:
    """A table that is ready to be rendered as text, CSV, Markdown, LaTeX or HTML."""

    title: str
    header: list[str]
    n_labels: int
    """How many leading columns name the row, and hold no figures."""
    rows: list[list[Cell]] = field(default_factory=list)
    footer: list[list[Cell]] = field(default_factory=list)
    """Rows that sum up the others."""
    notes: list[str] = field(default_factory=list)
    marked: str = "a row's best"
    """What a star or bold type marks. It is empty if nothing can be marked."""
    caption: str = ""
    """The title as a paper would print it, without folders. If it is empty, the title is used."""
    label: str = ""
    """The name by which LaTeX refers to the table."""
    has_notes: bool = True
    """Whether the notes are rendered."""
    advice: list[str] = field(default_factory=list)
    """Remarks for whoever ran the experiment. They are printed apart from the table."""
    groups: list[str] = field(default_factory=list)
    """The upper level of a header that has two: each column's group, or "" for none."""

    @property
    def flat_header(self) -> list[str]:
        """The header with its two levels joined, for a format that has room for only one."""
        pairs = zip_longest(self.groups, self.header, fillvalue="")
        return [", ".join(filter(None, pair)) for pair in pairs]

    def spans(self, columns: Iterable[int]) -> list[tuple[str, list[int]]]:
        """Split column indices into stretches of one group, and return each with its group."""
        stretches = groupby(columns, lambda column: self.groups[column])
        return [(name, list(stretch)) for name, stretch in stretches]

    def all_notes(self, mark: str) -> list[str]:
        """Return the notes to render, after one that explains the format's `mark`, such as "*"."""
        if not self.has_notes:
            return []
        legend = [f"{mark} marks {self.marked}."] if self.marked else []
        return legend + self.notes


def format_figure(
    value: float, measure: Measure, digits: int | None = None, signed: bool = False
) -> str:
    """Format a metric's value with `digits` decimals and, if `signed`, with a plus sign too.

    By default a percentage gets two decimals. So does any value of 100 or more. A smaller value of
    a metric of arbitrary scale, such as RMSE, gets three significant digits.
    """
    sign = "+" if signed else ""
    if digits is not None or measure.is_bounded or abs(value) >= 100:
        return f"{value:{sign}z.{2 if digits is None else digits}f}"
    return f"{value:{sign}z#.3g}".rstrip(".")


def best_of(values: Iterable[float], measure: Measure) -> float:
    return min(values) if measure.lower_is_better else max(values)


def best_marked(means: list[float], measure: Measure, digits: int | None = None) -> list[Cell]:
    """Return a cell for each mean. Every one that prints the same as the best is marked."""
    best = format_figure(best_of(means, measure), measure, digits)
    figures = [format_figure(mean, measure, digits) for mean in means]
    return [Cell(figure, is_marked=figure == best) for figure in figures]


def capitalised(text: str) -> str:
    """Return the text with a capital first letter. Unlike `str.capitalize`, keep the rest."""
    return text[0].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 seed" or "20 seeds"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: list[str], most: int = 5) -> str:
    """Join the first `most` names with commas, and say how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
