"""The options that describe a user's table, shared by every command that reads one."""

from typing import Any

import click

from lsgc_cli.cli.options import PATH, Decorator, given, together


def _columns(flag: str, description: str) -> Decorator:
    return click.option(flag, multiple=True, metavar="COLUMN", help=description)


table_format = together(
    click.option("--label", metavar="COLUMN", help="The column that holds the labels."),
    _columns("--ignore", "A column that is not a feature. Repeat it, or use commas."),
    click.option(
        "--blank", multiple=True, metavar="TEXT", help="A label that means none, like NA."
    ),
    click.option(
        "--no-header",
        is_flag=True,
        help="Call the columns 1, 2, ... The label is the last unless named.",
    ),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet. [default: the first]"),
    click.option("--encoding", help="The file's encoding. [default: UTF-8]"),
    click.option("--separator", help="The character between cells. [default: detected]"),
    click.option("--decimal", type=click.Choice([".", ","]), help="[default: detected]"),
    click.option(
        "--dates", type=click.Choice(["day-first", "month-first"]), help="[default: detected]"
    ),
    _columns("--number", "Take this column as numbers, even if it looks like an id."),
    _columns("--category", "Take this column as categories."),
    _columns("--text", "Take this column as free text."),
    _columns("--image", "Take this column as paths of pictures."),
    click.option(
        "--embed",
        metavar="MODEL",
        help="A pretrained model for the pictures or the text, by hub name or folder.",
    ),
)
learn_from = click.option(
    "--learn-from", type=PATH, metavar="FILE", help="Also learn from this table's rows and labels."
)


def layout_keys(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as the keys of a config's `dataset`."""
    keys = given(flags)
    if keys.pop("no_header", False):
        keys["header"] = False
    return keys
