"""A table as text, CSV, Markdown or LaTeX. In each, a user's text stays text."""

import csv
import io
import re
import textwrap
from collections.abc import Callable

from lsgc_cli.report.table import Cell, Table
from lsgc_cli.result_files import as_text

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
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
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_LATEX |= {
    letter: f"$\\{name}$"
    for letter, name in zip("αβγδεζηθικλμνξπρστυφχψω", _GREEK.split(), strict=True)
}


def to_text(table: Table) -> str:
    """Figures line up on their last digit; a star marks each row's best."""
    columns = []
    for number, name in enumerate(table.header):
        cells = [row[number] for row in table.rows]
        width = max((len(cell.figure) for cell in cells), default=0)
        align = str.ljust if number < table.n_labels else str.rjust
        texts = [name, *(align(c.figure, width) + "*" * c.best + c.suffix for c in cells)]
        columns.append([text.ljust(max(map(len, texts))) for text in texts])
    header, *rows = ("  ".join(line).rstrip() for line in zip(*columns, strict=True))
    rule = "-" * max(map(len, [header, *rows]))
    notes = [textwrap.fill(note, 100) for note in ["* marks a row's best.", *table.notes]]
    return "\n".join([table.title, rule, header, rule, *rows, rule, *notes]) + "\n"


def to_csv(table: Table) -> str:
    """The title and the notes are rows of one cell, which starts with #."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([f"# {table.title}"])
    writer.writerow(map(as_text, table.header))
    writer.writerows([c.figure + "*" * c.best + c.suffix for c in row] for row in table.rows)
    writer.writerows([f"# {note}"] for note in ["* marks a row's best.", *table.notes])
    return out.getvalue()


def to_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text)

    def show(cell: Cell) -> str:
        return (f"**{cell.figure}**" if cell.best else escape(cell.figure)) + escape(cell.suffix)

    rules = ["---" if n < table.n_labels else "--:" for n in range(len(table.header))]
    rows = [list(map(escape, table.header)), rules, *(list(map(show, row)) for row in table.rows)]
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    notes = escape(" ".join(["Each row's best is bold.", *table.notes]))
    return "\n".join([f"### {escape(table.title)}", "", *lines, "", notes]) + "\n"


def to_latex(table: Table) -> str:
    """A float that needs only booktabs."""

    def escape(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in text)

    def line(texts: list[str]) -> str:
        return "    " + " & ".join(texts) + r" \\"

    def show(cell: Cell) -> str:
        figure = re.sub(r"^([+-])", r"$\1$", escape(cell.figure))
        return (rf"\textbf{{{figure}}}" if cell.best else figure) + escape(cell.suffix)

    caption = escape(" ".join([f"{table.title}.", "Each row's best is bold.", *table.notes]))
    columns = "l" * table.n_labels + "r" * (len(table.header) - table.n_labels)
    lines = [
        r"\begin{table*}",
        r"  \centering\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"  \caption{{{caption}}}\smallskip",
        rf"  \begin{{tabular}}{{{columns}}}",
        r"    \toprule",
        line([escape(name) for name in table.header]),
        r"    \midrule",
        *(line([show(cell) for cell in row]) for row in table.rows),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


FORMATS: dict[str, Callable[[Table], str]] = {
    "text": to_text,
    "csv": to_csv,
    "markdown": to_markdown,
    "latex": to_latex,
}
