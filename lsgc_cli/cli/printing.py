"""Rendering tables of results, and the flags that say how."""

import re
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options
from lsgc_cli.cli.help_layout import Heading
from lsgc_cli.errors import InputError, unknown_name_error

if TYPE_CHECKING:
    from lsgc_cli.report.cells import ResultTable

_LATEX_LABEL = re.compile(r"[\w:.+/-]+", re.ASCII)
"""Matches a label that needs no escaping in LaTeX, such as "tab:main"."""
_INCOMPLETE = "INCOMPLETE "
"""The start of the title of a table that lacks some results. A user's caption keeps it."""

digits = Heading.CELLS.option(
    "--digits",
    type=click.IntRange(0, 8),
    metavar="N",
    help="Show this many decimals. [default: 2, or more for small figures such as an RMSE]",
)
format_options = options.together(
    options.table_style,
    Heading.FORMAT.option("--caption", help="Use this plain text in place of the table's title."),
    Heading.FORMAT.option(
        "--notes/--no-notes",
        default=True,
        show_default=True,
        help="Show or hide the notes below a table.",
    ),
    Heading.LATEX.option("--label", help=r"Give the table this \label, such as tab:main."),
    Heading.LATEX.option(
        "--latex",
        "latex_forms",
        nargs=2,
        multiple=True,
        metavar="NAME FORM",
        help="Write the LaTeX code FORM, unescaped, in place of a name in the table or a word of "
        "the caption. Repeat it for several names.",
    ),
    Heading.LATEX.option(
        "--width",
        type=click.FloatRange(100, 10_000),
        metavar="POINTS",
        help=r"Fit the table to this \textwidth. [default: 469, as in a two-column article]",
    ),
)
"""The flags whose values `render` takes."""


def pop_format_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Remove the values of `format_options` from a command's flags, and return them."""
    names = ("style", "caption", "notes", "label", "latex_forms", "width")
    return {name: flags.pop(name) for name in names}


def render(
    tables: list["ResultTable"],
    style: str,
    caption: str | None = None,
    notes: bool = True,
    label: str | None = None,
    latex_forms: tuple[tuple[str, str], ...] = (),
    width: float | None = None,
) -> str:
    """Return the tables as one text, after setting their captions, labels and notes in place.

    The other arguments are the values of `format_options`. If there are several tables, their
    LaTeX labels are numbered from 1.
    """
    from lsgc_cli.report import formats, latex

    if style != "latex" and (label or latex_forms or width):
        raise InputError("--label, --latex and --width need --format latex")
    if label and not _LATEX_LABEL.fullmatch(label):
        raise InputError("--label takes letters, digits and any of : . + / - _")
    if caption and len(tables) > 1:
        raise InputError(f"--caption is for one table, and there are {len(tables)}")
    for number, table in enumerate(tables, 1):
        table.has_notes = notes
        if caption:
            prefix = _INCOMPLETE if table.title.startswith(_INCOMPLETE) else ""
            table.title = prefix + " ".join(caption.split())
            table.caption = table.title
        if label:
            table.label = label if len(tables) == 1 else f"{label}-{number}"
    _check_latex_names(dict(latex_forms), tables)
    if style == "latex":
        page = latex.Page(width or latex.Page.width, dict(latex_forms))
        return "\n".join(latex.to_latex(table, page) for table in tables)
    writers = {"text": formats.to_text, "csv": formats.to_csv, "markdown": formats.to_markdown}
    return "\n".join(writers[style](table) for table in tables)


def _check_latex_names(latex_forms: dict[str, str], tables: list["ResultTable"]) -> None:
    """Raise an error if a name given to ``--latex`` is in no table's headings or caption."""
    names = [name for table in tables for name in (*table.groups, *table.header)]
    for table in tables:
        for row in table.rows:
            names += [cell.figure for cell in row[: table.n_labels]]  # The row's headings.
    for name in latex_forms:
        is_present = name in names or any(name in table.caption for table in tables)
        if not name or not is_present:
            raise unknown_name_error("name for --latex", name, dict.fromkeys(names))
