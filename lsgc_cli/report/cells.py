"""What a table says, whatever its format."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, zip_longest

from lsgc_cli.protocols.layout import Measure


@dataclass(frozen=True)
class Cell:
    """A figure and what follows it, such as its deviation and steps."""

    figure: str = ""
    suffix: str = ""
    is_marked: bool = False


@dataclass
class ResultTable:
    title: str
    header: list[str]
    n_labels: int
    """How many leading columns name the row."""
    rows: list[list[Cell]] = field(default_factory=list)
    footer: list[list[Cell]] = field(default_factory=list)
    """Rows that sum up the others."""
    notes: list[str] = field(default_factory=list)
    marked: str = "a row's best"
    """What a star or bold type marks; empty if nothing can be marked."""
    caption: str = ""
    """The title as a paper would print it, without folders; by default the title itself."""
    label: str = ""
    """The name by which LaTeX refers to the table."""
    has_notes: bool = True
    advice: list[str] = field(default_factory=list)
    """For the author and not the reader, so no part of the table itself."""
    groups: list[str] = field(default_factory=list)
    """If the header has two levels, the upper one: each column's group, or empty text."""

    @property
    def flat_header(self) -> list[str]:
        """For a format that has room for one level only."""
        pairs = zip_longest(self.groups, self.header, fillvalue="")
        return [", ".join(filter(None, pair)) for pair in pairs]

    def spans(self, columns: Iterable[int]) -> list[tuple[str, list[int]]]:
        """Each run of these columns that are of one group, with the group's name."""
        return [(name, list(run)) for name, run in groupby(columns, self.groups.__getitem__)]

    def all_notes(self, mark: str) -> list[str]:
        """The notes, after one that explains the format's way to `mark` a figure."""
        key = [f"{mark} marks {self.marked}."] if self.marked else []
        return key + self.notes if self.has_notes else []


def number(value: float, measure: Measure, digits: int | None = None, signed: bool = False) -> str:
    """By default a percentage has two decimals, and a figure of any scale at least three digits."""
    sign = "+" if signed else ""
    if digits is not None or measure.is_bounded or abs(value) >= 100:
        return f"{value:{sign}z.{2 if digits is None else digits}f}"
    return f"{value:{sign}z#.3g}".rstrip(".")


def best_marked(means: list[float], measure: Measure, digits: int | None = None) -> list[Cell]:
    """A row of figures. All that look the same as the best are marked."""
    best = number((min if measure.lower_is_better else max)(means), measure, digits)
    figures = [number(mean, measure, digits) for mean in means]
    return [Cell(figure, is_marked=figure == best) for figure in figures]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(names: list[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
