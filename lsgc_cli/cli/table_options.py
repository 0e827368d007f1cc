"""The options that describe a user's table, shared by every command that reads one."""

import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli.options import FOLDER, PATH, Decorator, say, together
from lsgc_cli.startup import preload

if TYPE_CHECKING:
    from lsgc_cli.worksheet.sheet import Worksheet

log = logging.getLogger(__name__)


def _columns(flag: str, description: str) -> Decorator:
    return click.option(flag, multiple=True, metavar="COLUMN", help=description)


def _switch(flag: str, description: str) -> Decorator:
    return click.option(flag, is_flag=True, help=description)


table_format = together(
    click.option("--label", metavar="COLUMN", help="The column that holds the labels."),
    _columns("--ignore", "A column that is not a feature. Repeat it, or use commas."),
    click.option(
        "--blank", multiple=True, metavar="TEXT", help="A label that means none, like NA."
    ),
    _switch("--no-header", "Call the columns 1, 2, ... The label is the last unless named."),
    _switch("--no-folder-labels", "A folder's subfolders are not labels."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet. [default: the first]"),
    click.option("--encoding", help="The file's encoding. [default: UTF-8]"),
    click.option("--separator", help="The character between cells. [default: detected]"),
    click.option("--decimal", type=click.Choice([".", ","]), help="[default: detected]"),
    click.option(
        "--dates", type=click.Choice(["day-first", "month-first"]), help="[default: detected]"
    ),
    _columns("--number", "Take this column as numbers, even if it looks like an id."),
    _columns("--date", "Take this column as dates, such as 20240131."),
    _columns("--category", "Take this column as categories."),
    _columns("--text", "Take this column as free text."),
    _columns("--image", "Take this column as paths of pictures."),
    click.option(
        "--image-folder", type=FOLDER, help="Where those paths start. [default: the table's folder]"
    ),
    click.option(
        "--embed",
        metavar="MODEL",
        help="A pretrained model for the pictures or the text, by hub name or folder.",
    ),
    click.option("--prompt", help="What the model wants before each text, such as 'query: '."),
    _switch("--no-settings", "Ignore the settings that were saved beside the table."),
)
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="[default: 0]")


def _read_classes(
    ctx: click.Context, parameter: click.Parameter, text: str | None
) -> list[str] | None:
    if text is None:
        return None
    if os.path.isfile(text):
        try:
            lines = Path(text).read_text("utf-8-sig").replace("\t", ": ").splitlines()
        except UnicodeDecodeError:
            raise click.BadParameter(f"{text} is not UTF-8; save it as that") from None
    else:
        lines = text.split(",")
    if len(names := [line.strip() for line in lines if line.strip()]) < 2:
        raise click.BadParameter("give two or more with commas, or a file with one on each line")
    return names


take_as = together(
    click.option(
        "--as",
        "take_as",
        type=click.Choice(["classes", "numbers", "tags"]),
        help="What a label is. With tags, a row has any number of them. [default: detected]",
    ),
    click.option("--tag-separator", metavar="MARK", help="The mark between tags. [default: ;]"),
)
learning = together(
    take_as,
    click.option(
        "--classes",
        metavar="A,B|FILE",
        callback=_read_classes,
        help="The classes or tags there are. In a file, a line may be `name: description`.",
    ),
    click.option(
        "--learn-from",
        type=PATH,
        multiple=True,
        metavar="FILE",
        help="Also learn from this table's labels, and from what it learnt from. May be repeated.",
    ),
    click.option(
        "--balanced/--no-balanced",
        default=None,
        help="Let rare classes count as much as common ones.",
    ),
    seed,
)


def setting_keys(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as keys of the settings or of a config's `dataset`."""
    keys: dict[str, Any] = {}
    for name, value in flags.items():
        if name.startswith("no_"):
            keys |= {name.removeprefix("no_"): False} if value else {}
        elif value not in (None, (), ""):
            keys[name] = list(value) if isinstance(value, tuple) else value
    return keys


def warm_up() -> None:
    """Import what reads a table. On a first run, the models' kernels compile meanwhile."""
    if "numpy" not in sys.modules:
        preload("lsgc_cli.labelling.precompiling")
        from lsgc_cli.labelling import precompiling

        precompiling.start()
    preload("lsgc_cli.worksheet.output")


def open_sheet(
    path: Path, flags: dict[str, Any], adds_labels: bool = True, **how: bool
) -> "Worksheet":
    """Read a table by the flags, and say how it was taken."""
    from lsgc_cli.worksheet.sheet import Worksheet

    keys = setting_keys(flags)
    sheet = Worksheet(path, keys, use_saved=keys.pop("settings", True), **how)
    say_how_taken(sheet, adds_labels)
    return sheet


def say_how_taken(sheet: "Worksheet", adds_labels: bool = True) -> None:
    for note in [*sheet.notes, *(sheet.new_column() if adds_labels else ())]:
        say(note)
    for doubt in sheet.warnings:
        log.warning("%s", doubt)
