"""The options that say how tables are printed."""

import re
from typing import TYPE_CHECKING

import click

from lsgc_cli.cli import options
from lsgc_cli.errors import InputError, unknown

if TYPE_CHECKING:
    from lsgc_cli.report.cells import ResultTable

digits = click.option("--digits", type=click.IntRange(0, 8), help="How many decimals to show.")
layout = options.together(
    options.table_style,
    click.option("--caption", help="Plain text, in place of the title."),
    click.option("--notes/--no-notes", default=True, help="Show the notes below a table."),
    click.option("--label", help="LaTeX: the label, such as tab:main."),
    click.option(
        "--latex",
        "forms",
        nargs=2,
        multiple=True,
        metavar="NAME FORM",
        help="LaTeX: write FORM, unescaped, for this name or word of the caption.",
    ),
    click.option(
        "--width",
        type=click.FloatRange(100, 10_000),
        metavar="POINTS",
        help=r"LaTeX: the \textwidth to fit. [default: 469, a two-column article]",
    ),
)
LAYOUT_KEYS = ("style", "caption", "notes", "label", "forms", "width")


def render(
    tables: list["ResultTable"],
    style: str,
    caption: str | None = None,
    notes: bool = True,
    label: str | None = None,
    forms: tuple[tuple[str, str], ...] = (),
    width: float | None = None,
) -> str:
    from lsgc_cli.report import formats, latex

    if style != "latex" and (label or forms or width):
        raise InputError("--label, --latex and --width need --format latex")
    if label and not re.fullmatch(r"[\w:.+/-]+", label, re.ASCII):
        raise InputError("--label takes letters, digits and any of : . + / - _")
    if caption and len(tables) > 1:
        raise InputError(f"--caption is for one table, and there are {len(tables)}")
    for number, table in enumerate(tables, 1):
        table.has_notes = notes
        if caption:
            state = "INCOMPLETE " * table.title.startswith("INCOMPLETE ")
            table.title = table.caption = state + " ".join(caption.split())
        if label:
            table.label = label if len(tables) == 1 else f"{label}-{number}"
    _check_names(dict(forms), tables)
    page = latex.Page(width or latex.Page.width, dict(forms))
    writers = {"text": formats.to_text, "csv": formats.to_csv, "markdown": formats.to_markdown}
    return "\n".join(
        latex.to_latex(table, page) if style == "latex" else writers[style](table)
        for table in tables
    )


def _check_names(forms: dict[str, str], tables: list["ResultTable"]) -> None:
    names = [name for table in tables for name in (*table.groups, *table.header)]
    names += [cell.figure for t in tables for row in t.rows for cell in row[: t.n_labels]]
    for name in forms:
        if not name or not (name in names or any(name in table.caption for table in tables)):
            raise unknown("name for --latex", name, dict.fromkeys(names))
