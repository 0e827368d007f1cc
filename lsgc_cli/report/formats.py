"""Rendering a table as text, CSV or Markdown. A user's names never become formulas or markup."""

import csv
import io
import re
import textwrap

from lsgc_cli.report.cells import Cell, ResultTable
from lsgc_cli.result_files import as_text

_NOTE_WIDTH = 100
"""The number of characters at which a note is wrapped in plain text."""
_MARKDOWN_SPECIAL = re.compile(r"([\\`*_\[\]<>|&~$#])")
"""Captures each character that Markdown could take for markup, HTML or mathematics."""


def to_text(table: ResultTable) -> str:
    """Return the table for a terminal. Figures line up on their last digit."""
    columns = [_text_column(table, index) for index in range(len(table.header))]
    above = [_line_of_groups(table, columns)] if table.groups else []
    header, *rows = ("  ".join(line).rstrip() for line in zip(*columns, strict=True))
    rule = "-" * max(map(len, [*above, header, *rows]))
    if table.rows and table.footer:
        rows.insert(len(table.rows), rule)
    notes = [
        textwrap.fill(note, _NOTE_WIDTH, break_on_hyphens=False) for note in table.all_notes("*")
    ]
    return "\n".join([table.title, rule, *above, header, rule, *rows, rule, *notes]) + "\n"


def _text_column(table: ResultTable, index: int) -> list[str]:
    """Return a column's heading and cells as strings of equal length."""
    cells = [row[index] for row in table.rows + table.footer]
    figure_width = max((len(cell.figure) for cell in cells), default=0)
    align = str.ljust if index < table.n_labels else str.rjust
    texts = [table.header[index]]
    texts += [align(cell.figure, figure_width) + _star_and_suffix(cell) for cell in cells]
    width = max(map(len, texts))
    return [text.ljust(width) for text in texts]


def _star_and_suffix(cell: Cell) -> str:
    return "*" + cell.suffix if cell.is_marked else cell.suffix


def _line_of_groups(table: ResultTable, columns: list[list[str]]) -> str:
    """Return the upper level of the header, with each name above its group's first column.

    If a name is wider than its group, the group's last column is widened in `columns`, in place.
    """
    names = []
    for name, span in table.spans(range(len(columns))):
        width = len("  ".join(columns[index][0] for index in span))
        columns[span[-1]] = [text + " " * (len(name) - width) for text in columns[span[-1]]]
        names.append(name.ljust(width))
    return "  ".join(names).rstrip()


def to_csv(table: ResultTable) -> str:
    """Return the table as CSV. The title and each note are a row of one cell that starts with #."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([f"# {table.title}"])
    writer.writerow(map(as_text, table.flat_header))
    for row in table.rows + table.footer:
        texts = [cell.figure + _star_and_suffix(cell) for cell in row]
        writer.writerow([*map(as_text, texts[: table.n_labels]), *texts[table.n_labels :]])
    writer.writerows([f"# {note}"] for note in table.all_notes("*"))
    return out.getvalue()


def to_markdown(table: ResultTable) -> str:
    """Return the table as Markdown, under a heading and with marked figures in bold."""

    def escape(text: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\1", text)

    def show(cell: Cell) -> str:
        figure = escape(cell.figure)
        return (f"**{figure}**" if cell.is_marked else figure) + escape(cell.suffix)

    rules = ["---" if n < table.n_labels else "--:" for n in range(len(table.header))]
    body = [list(map(show, row)) for row in table.rows + table.footer]
    header = list(map(escape, table.flat_header))
    lines = ["| " + " | ".join(row) + " |" for row in [header, rules, *body]]
    notes = escape(" ".join(table.all_notes("Bold")))
    return "\n".join([f"### {escape(table.title)}", "", *lines, "", notes]).rstrip() + "\n"
