"""A table as text, CSV or Markdown. In each, a user's text stays text."""

import csv
import io
import re
import textwrap

from lsgc_cli.report.cells import Cell, ResultTable
from lsgc_cli.result_files import as_text


def to_text(table: ResultTable) -> str:
    """Figures line up on their last digit."""
    columns = []
    for number, name in enumerate(table.header):
        cells = [row[number] for row in table.rows + table.footer]
        width = max((len(cell.figure) for cell in cells), default=0)
        align = str.ljust if number < table.n_labels else str.rjust
        texts = [name, *(align(c.figure, width) + "*" * c.is_marked + c.suffix for c in cells)]
        columns.append([text.ljust(max(map(len, texts))) for text in texts])
    above = [_line_of_groups(table, columns)] if table.groups else []
    header, *rows = ("  ".join(line).rstrip() for line in zip(*columns, strict=True))
    rule = "-" * max(map(len, [*above, header, *rows]))
    if table.rows and table.footer:
        rows.insert(len(table.rows), rule)
    notes = [textwrap.fill(note, 100, break_on_hyphens=False) for note in table.all_notes("*")]
    return "\n".join([table.title, rule, *above, header, rule, *rows, rule, *notes]) + "\n"


def _line_of_groups(table: ResultTable, columns: list[list[str]]) -> str:
    """Each name starts above its group, whose last column is widened if the name is longer."""
    names = []
    for name, span in table.spans(range(len(columns))):
        width = len("  ".join(columns[number][0] for number in span))
        columns[span[-1]] = [text + " " * (len(name) - width) for text in columns[span[-1]]]
        names.append(name.ljust(width))
    return "  ".join(names).rstrip()


def to_csv(table: ResultTable) -> str:
    """The title and the notes are rows of one cell, which starts with #."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([f"# {table.title}"])
    writer.writerow(map(as_text, table.flat_header))
    for row in table.rows + table.footer:
        texts = [cell.figure + "*" * cell.is_marked + cell.suffix for cell in row]
        writer.writerow([*map(as_text, texts[: table.n_labels]), *texts[table.n_labels :]])
    writer.writerows([f"# {note}"] for note in table.all_notes("*"))
    return out.getvalue()


def to_markdown(table: ResultTable) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text)

    def show(cell: Cell) -> str:
        figure = escape(cell.figure)
        return (f"**{figure}**" if cell.is_marked else figure) + escape(cell.suffix)

    rules = ["---" if n < table.n_labels else "--:" for n in range(len(table.header))]
    body = [list(map(show, row)) for row in table.rows + table.footer]
    header = list(map(escape, table.flat_header))
    lines = ["| " + " | ".join(row) + " |" for row in [header, rules, *body]]
    notes = escape(" ".join(table.all_notes("Bold")))
    return "\n".join([f"### {escape(table.title)}", "", *lines, "", notes]).rstrip() + "\n"
