"""A table as a LaTeX float that fits the page, and needs only booktabs."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from lsgc_cli.report.cells import Cell, ResultTable

_ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    '"': r"{\ttfamily\char34}",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_ESCAPES |= {
    letter: f"$\\{name}$"
    for letter, name in zip("αβγδεζηθικλμνξπρστυφχψω", _GREEK.split(), strict=True)
}
_FONTS = {r"\small": 9.25, r"\footnotesize": 8.5, r"\scriptsize": 8.0}
"""The width of an em in points, for Computer Modern in a 10-point article."""
_EMS = {" ": 0.34, "±": 0.78, "+": 0.78, "-": 0.34, "=": 0.78, "<": 0.78, "%": 0.84, "m": 0.84}
_EMS |= dict.fromkeys("il.,:'[]|j", 0.3) | dict.fromkeys("()frst", 0.4)
_EMS |= dict.fromkeys("0123456789/aceog", 0.5) | dict.fromkeys("MW", 1.03)
"""The widths of characters. A capital takes at most 0.79 and most others 0.56."""
_BOLD = 1.15
"""How much wider bold type is."""
_PADDING = 3
"""The least space at each side of a column, in points."""
_GUTTER = 20
"""The space between a page's two columns, in points, generously."""


@dataclass(frozen=True)
class Page:
    width: float = 469
    """Of the text, in points. The default is that of a two-column `article`."""
    forms: Mapping[str, str] = field(default_factory=dict)
    """The LaTeX that the user gave for certain names."""

    def typeset(self, text: str) -> str:
        """A name in its given form, or else as plain text."""
        if text in self.forms:
            return self.forms[text]
        escaped = "".join(_ESCAPES.get(character, character) for character in text)
        return re.sub(r"-(?=-)", "-{}", escaped)

    def prose(self, text: str) -> str:
        """Sentences, in which a name has its given form where it stands as a whole word."""
        names = "|".join(map(re.escape, sorted(self.forms, key=len, reverse=True))) or "(?!)"
        return "".join(map(self.typeset, re.split(rf"(?<![^\s(])({names})(?![^\s.,;:)])", text)))


class _Fit(NamedTuple):
    font: str
    is_stacked: bool
    """Whether what follows a figure goes on a line below it."""
    blocks: list[list[int]]
    """The columns of each part, which are set one below another."""
    is_wide: bool = True
    """Whether it spans both columns of the page."""
    padding: int = _PADDING


def to_latex(table: ResultTable, page: Page | None = None) -> str:
    page = page or Page()
    fit = _fit(table, page.width)
    environment = "table*" if fit.is_wide else "table"
    caption = table.caption or table.title
    caption += "" if caption.endswith((".", "?", "!")) else "."
    lines = [
        rf"\begin{{{environment}}}",
        rf"  \centering{fit.font}\setlength{{\tabcolsep}}{{{fit.padding}pt}}",
        rf"  \caption{{{page.prose(caption)}}}",
        *([rf"  \label{{{table.label}}}"] if table.label else []),
    ]
    for block in fit.blocks:
        lines += [r"  \par\smallskip", *_tabular(table, block, fit.is_stacked, page)]
    if notes := " ".join(table.all_notes("Bold")):
        lines.append(r"  \par\smallskip")
        lines.append(rf"  \parbox{{\linewidth}}{{\scriptsize {page.prose(notes)}}}")
    return "\n".join([*lines, rf"\end{{{environment}}}"]) + "\n"


def _fit(table: ResultTable, width: float) -> _Fit:
    """The first that fits: one column of the page, both, two lines to a row, or several parts."""
    labels, every = list(range(table.n_labels)), list(range(len(table.header)))
    ems = {stacked: [_column_ems(table, n, stacked) for n in every] for stacked in (False, True)}

    def points(block: list[int], font: str, is_stacked: bool) -> float:
        return sum(ems[is_stacked][n] * _FONTS[font] + 2 * _PADDING for n in block)

    rooms = [(False, False), (True, False), (True, True)]
    for (is_wide, is_stacked), font in product(rooms, _FONTS):
        spare = (width if is_wide else (width - _GUTTER) / 2) - points(every, font, is_stacked)
        if spare >= 0:
            padding = _PADDING + min(_PADDING, int(spare / 2 / len(every)))
            return _Fit(font, is_stacked, [every], is_wide, padding)
    columns, smallest = every[len(labels) :], min(_FONTS, key=_FONTS.__getitem__)
    for count in range(1, len(columns) + 1):
        size = math.ceil(len(columns) / count)
        blocks = [labels + columns[n : n + size] for n in range(0, len(columns), size)]
        for is_stacked in (False, True):
            if max(points(block, smallest, is_stacked) for block in blocks) <= width:
                return _Fit(smallest, is_stacked, blocks)
    return _Fit(smallest, True, blocks)


def _ems(text: str) -> float:
    return sum(_EMS.get(c, 0.56 if c.islower() and c != "w" else 0.79) for c in text)


def _column_ems(table: ResultTable, column: int, is_stacked: bool) -> float:
    cells = [row[column] for row in table.rows + table.footer]
    figure = max((_ems(c.figure) * (_BOLD if c.is_marked else 1) for c in cells), default=0)
    suffix = max((_ems(_tight(cell.suffix)) for cell in cells), default=0)
    group = table.groups[column] if table.groups else ""
    header = max(_ems(table.header[column]), _ems(group) / max(1, table.groups.count(group)))
    return max(header, max(figure, suffix) if is_stacked else figure + suffix)


def _tight(suffix: str) -> str:
    return suffix.replace(" ± ", "±")


def _groups(table: ResultTable, block: list[int], page: Page) -> list[str]:
    """The upper level of the header, and a rule under each of its names."""
    cells, rules = [], []
    for name, span in table.spans(block):
        cells.append(rf"\multicolumn{{{len(span)}}}{{c}}{{{page.typeset(name)}}}")
        first = block.index(span[0]) + 1
        rules += [rf"\cmidrule(lr){{{first}-{first + len(span) - 1}}}"] if name else []
    return ["    " + " & ".join(cells) + r" \\", "    " + " ".join(rules)]


def _tabular(table: ResultTable, block: list[int], is_stacked: bool, page: Page) -> list[str]:
    plain, every_row = Page().typeset, table.rows + table.footer
    longest = {
        n: max((_tight(row[n].suffix) for row in every_row), key=len, default="") for n in block
    }

    def line(texts: Iterable[str], space: str = "") -> str:
        return "    " + " & ".join(texts) + rf" \\{space}"

    def figure(cell: Cell, column: int) -> str:
        if column < table.n_labels:
            return page.typeset(cell.figure)
        text = re.sub(r"^([+-])", r"$\1$", plain(cell.figure))
        return rf"\textbf{{{text}}}" if cell.is_marked else text

    def padded(cell: Cell, column: int) -> str:
        """The suffix, as long as the column's longest, so that the figures line up."""
        suffix = _tight(cell.suffix)
        gap = "0" * (len(longest[column]) - len(suffix)) if suffix else longest[column]
        needs_gap = gap and cell.figure and "/" not in cell.figure
        return plain(suffix) + (rf"\hphantom{{{plain(gap)}}}" if needs_gap else "")

    def lines(row: list[Cell]) -> list[str]:
        if not is_stacked:
            return [line(figure(row[n], n) + padded(row[n], n) for n in block)]
        figures = [figure(row[n], n) for n in block]
        below = [plain(_tight(row[n].suffix).strip()) for n in block]
        if not any(below):
            return [line(figures)]
        small = (rf"{{\scriptsize {text}}}" if text else "" for text in below)
        return [line(figures, "[-1pt]"), line(small, "[2pt]")]

    header = line(page.typeset(table.header[n]) for n in block)
    body = [r"    \toprule", *(_groups(table, block, page) if table.groups else ()), header]
    for rows in filter(None, (table.rows, table.footer)):
        body += [r"    \midrule", *(text for row in rows for text in lines(row))]
    kinds = "".join("l" if n < table.n_labels else "r" for n in block)
    return [rf"  \begin{{tabular}}{{{kinds}}}", *body, r"    \bottomrule", r"  \end{tabular}"]
