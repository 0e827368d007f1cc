"""Rendering a table as a LaTeX float that fits the page, and needs only booktabs.

LaTeX is not run. Widths are estimated from the widths of Computer Modern's characters.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from lsgc_cli.report.cells import Cell, ResultTable

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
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
    **{
        letter: f"$\\{name}$"
        for letter, name in zip("αβγδεζηθικλμνξπρστυφχψω", _GREEK_NAMES.split(), strict=True)
    },
}
"""The LaTeX for each character that cannot stand for itself."""
_POINTS_PER_EM = {r"\small": 9.25, r"\footnotesize": 8.5, r"\scriptsize": 8.0}
"""The font sizes to try, largest first, with an em's width in a 10-point article."""
_CHARACTER_EMS = {
    **dict.fromkeys("il.,:'[]|j", 0.3),
    **dict.fromkeys(" -", 0.34),
    **dict.fromkeys("()frst", 0.4),
    **dict.fromkeys("0123456789/aceog", 0.5),
    **dict.fromkeys("±+=<", 0.78),
    "w": 0.79,
    **dict.fromkeys("%m", 0.84),
    **dict.fromkeys("MW", 1.03),
}
"""The approximate widths of characters in Computer Modern, in ems."""
_LOWER_CASE_EMS = 0.56
"""The width allowed for any other small letter."""
_CAPITAL_EMS = 0.79
"""The width allowed for any other character. No other capital is wider."""
_BOLD_FACTOR = 1.15
"""How many times wider bold type is."""
_PADDING = 3
"""The least space at each side of a column, in points. With room to spare, it may double."""
_GUTTER = 20
"""The space between a page's two columns, in points. The estimate is generous."""


@dataclass(frozen=True)
class Page:
    """What the user has said about the document that the table goes into."""

    width: float = 469
    """The width of the text, in points. The default is that of a two-column `article`."""
    forms: Mapping[str, str] = field(default_factory=dict)
    """The user's own LaTeX for certain names."""

    def typeset(self, text: str) -> str:
        """Return the user's own LaTeX for a name, or else the name escaped."""
        return self.forms[text] if text in self.forms else _escape(text)

    def typeset_prose(self, text: str) -> str:
        """Escape sentences, using the user's own LaTeX for a name that stands as a whole word."""
        longest_first = sorted(self.forms, key=len, reverse=True)
        names = "|".join(map(re.escape, longest_first)) or "(?!)"  # "(?!)" never matches.
        # A name must follow a space or "(", and come before a space or punctuation. The text's
        # ends also count. So "LLC" matches in "(LLC)", but not in "LSGC+LLC".
        parts = re.split(rf"(?<![^\s(])({names})(?![^\s.,;:)])", text)
        return "".join(map(self.typeset, parts))


class _Arrangement(NamedTuple):
    """How a table is set so that it fits the page."""

    font: str
    is_stacked: bool
    """Whether each cell's suffix goes on a line below its figure."""
    parts: list[list[int]]
    """The column indices of each `tabular`. Several are set one below another."""
    is_wide: bool = True
    """Whether the float spans both columns of the page."""
    padding: int = _PADDING


def to_latex(table: ResultTable, page: Page | None = None) -> str:
    """Return the table as a float, with its caption, label and notes."""
    page = page or Page()
    arrangement = _arrange(table, page.width)
    environment = "table*" if arrangement.is_wide else "table"
    caption = table.caption or table.title
    if not caption.endswith((".", "?", "!")):
        caption += "."
    lines = [
        rf"\begin{{{environment}}}",
        rf"  \centering{arrangement.font}\setlength{{\tabcolsep}}{{{arrangement.padding}pt}}",
        rf"  \caption{{{page.typeset_prose(caption)}}}",
    ]
    if table.label:
        lines.append(rf"  \label{{{table.label}}}")
    for columns in arrangement.parts:
        lines += [r"  \par\smallskip", *_tabular(table, columns, arrangement.is_stacked, page)]
    if notes := " ".join(table.all_notes("Bold")):
        lines.append(r"  \par\smallskip")
        lines.append(rf"  \parbox{{\linewidth}}{{\scriptsize {page.typeset_prose(notes)}}}")
    return "\n".join([*lines, rf"\end{{{environment}}}"]) + "\n"


def _escape(text: str) -> str:
    """Return LaTeX that prints the text as it is. Two hyphens are kept from forming a dash."""
    escaped = "".join(_ESCAPES.get(character, character) for character in text)
    return re.sub(r"-(?=-)", "-{}", escaped)


def _arrange(table: ResultTable, page_width: float) -> _Arrangement:
    """Return the first arrangement that fits, each tried from the largest font down.

    The order is: one column of the page, both columns, both with stacked cells, and several parts.
    """
    all_columns = list(range(len(table.header)))
    ems = {
        is_stacked: [_column_ems(table, column, is_stacked) for column in all_columns]
        for is_stacked in (False, True)
    }

    def width_of(columns: list[int], font: str, is_stacked: bool) -> float:
        return sum(ems[is_stacked][n] * _POINTS_PER_EM[font] + 2 * _PADDING for n in columns)

    shapes = [(False, False), (True, False), (True, True)]
    for (is_wide, is_stacked), font in product(shapes, _POINTS_PER_EM):
        available = page_width if is_wide else (page_width - _GUTTER) / 2
        spare = available - width_of(all_columns, font, is_stacked)
        if spare >= 0:
            padding = _PADDING + min(_PADDING, int(spare / 2 / len(all_columns)))
            return _Arrangement(font, is_stacked, [all_columns], is_wide, padding)

    # Split the figures among ever more parts, each of which repeats the columns that name the row.
    names, figures = all_columns[: table.n_labels], all_columns[table.n_labels :]
    smallest = min(_POINTS_PER_EM, key=_POINTS_PER_EM.__getitem__)
    for n_parts in range(1, len(figures) + 1):
        size = math.ceil(len(figures) / n_parts)
        parts = [names + figures[start : start + size] for start in range(0, len(figures), size)]
        for is_stacked in (False, True):
            if max(width_of(part, smallest, is_stacked) for part in parts) <= page_width:
                return _Arrangement(smallest, is_stacked, parts)
    return _Arrangement(smallest, True, parts)


def _text_ems(text: str) -> float:
    """Estimate the width of text, in ems."""
    return sum(
        _CHARACTER_EMS.get(character, _LOWER_CASE_EMS if character.islower() else _CAPITAL_EMS)
        for character in text
    )


def _column_ems(table: ResultTable, column: int, is_stacked: bool) -> float:
    """Estimate a column's width in ems. A group's name is shared evenly among its columns."""
    cells = [row[column] for row in table.rows + table.footer]
    figure = max(
        (_text_ems(cell.figure) * (_BOLD_FACTOR if cell.is_marked else 1) for cell in cells),
        default=0,
    )
    suffix = max((_text_ems(_tight_suffix(cell)) for cell in cells), default=0)
    group = table.groups[column] if table.groups else ""
    share_of_group = _text_ems(group) / max(1, table.groups.count(group))
    header = max(_text_ems(table.header[column]), share_of_group)
    return max(header, max(figure, suffix) if is_stacked else figure + suffix)


def _tight_suffix(cell: Cell) -> str:
    return cell.suffix.replace(" ± ", "±")


def _line(texts: Iterable[str], space_below: str = "") -> str:
    """Return one line of a `tabular`."""
    return "    " + " & ".join(texts) + rf" \\{space_below}"


def _group_lines(table: ResultTable, columns: list[int], page: Page) -> list[str]:
    """Return the upper level of the header, and a line with a rule under each of its names."""
    cells = []
    rules = []
    for name, span in table.spans(columns):
        cells.append(rf"\multicolumn{{{len(span)}}}{{c}}{{{page.typeset(name)}}}")
        if name:
            first = columns.index(span[0]) + 1
            rules.append(rf"\cmidrule(lr){{{first}-{first + len(span) - 1}}}")
    return [_line(cells), "    " + " ".join(rules)]


def _tabular(table: ResultTable, columns: list[int], is_stacked: bool, page: Page) -> list[str]:
    """Return the lines of a `tabular` that has these columns of the table."""
    all_rows = table.rows + table.footer
    longest_suffix = {
        n: max((_tight_suffix(row[n]) for row in all_rows), key=len, default="") for n in columns
    }

    def figure(cell: Cell, column: int) -> str:
        if column < table.n_labels:
            return page.typeset(cell.figure)
        text = re.sub(r"^([+-])", r"$\1$", _escape(cell.figure))  # A sign is set as mathematics.
        return rf"\textbf{{{text}}}" if cell.is_marked else text

    def lines_of(row: list[Cell]) -> list[str]:
        if not is_stacked:
            cells = (figure(row[n], n) + _padded_suffix(row[n], longest_suffix[n]) for n in columns)
            return [_line(cells)]
        figures = [figure(row[n], n) for n in columns]
        suffixes = [_escape(_tight_suffix(row[n]).strip()) for n in columns]
        if not any(suffixes):
            return [_line(figures)]
        small = (rf"{{\scriptsize {text}}}" if text else "" for text in suffixes)
        return [_line(figures, "[-1pt]"), _line(small, "[2pt]")]

    alignment = "".join("l" if n < table.n_labels else "r" for n in columns)
    lines = [rf"  \begin{{tabular}}{{{alignment}}}", r"    \toprule"]
    if table.groups:
        lines += _group_lines(table, columns, page)
    lines.append(_line(page.typeset(table.header[n]) for n in columns))
    for section in (table.rows, table.footer):
        if section:
            lines.append(r"    \midrule")
        for row in section:
            lines += lines_of(row)
    return [*lines, r"    \bottomrule", r"  \end{tabular}"]


def _padded_suffix(cell: Cell, longest: str) -> str:
    """Return a cell's suffix, padded invisibly to its column's longest so that figures line up.

    An empty cell, or a tally such as 3/1/0, needs no padding.
    """
    suffix = _tight_suffix(cell)
    filler = "0" * (len(longest) - len(suffix)) if suffix else longest
    if not filler or not cell.figure or "/" in cell.figure:
        return _escape(suffix)
    return _escape(suffix) + rf"\hphantom{{{_escape(filler)}}}"
