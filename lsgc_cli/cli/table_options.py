"""The flags that describe a user's table, and opening the table as they say."""

import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli.help_layout import Decorator, Heading
from lsgc_cli.cli.options import FOLDER, PATH, together
from lsgc_cli.cli.terminal import say
from lsgc_cli.startup import preload

if TYPE_CHECKING:
    from lsgc_cli.worksheet.sheet import Worksheet

log = logging.getLogger(__name__)


def _column_option(flag: str, description: str) -> Decorator:
    """Declare a flag that names a column and may be repeated."""
    return Heading.COLUMNS.option(flag, multiple=True, metavar="COLUMN", help=description)


table_format = together(
    Heading.LABELS.option(
        "--label",
        metavar="COLUMN",
        help="Take the labels from this column. [default: the column called label]",
    ),
    _column_option(
        "--ignore",
        "Do not use this column as a feature. For several columns, repeat any flag of this "
        "section, or put commas between the names.",
    ),
    Heading.LABELS.option(
        "--blank",
        multiple=True,
        metavar="TEXT",
        help="Treat this text, such as NA, as no label. Repeat it for several texts.",
    ),
    Heading.READING.option(
        "--no-header",
        is_flag=True,
        help="Read the first line as data, and call the columns 1, 2 and so on. By default, the "
        "last one then holds the labels, except in `lsgc group`.",
    ),
    Heading.LABELS.option(
        "--no-folder-labels",
        is_flag=True,
        help="In a folder of pictures or texts, do not take the names of subfolders as labels.",
    ),
    Heading.READING.option(
        "--sheet",
        metavar="NAME",
        help="Read this sheet of a workbook. [default: the first visible one]",
    ),
    Heading.READING.option(
        "--encoding",
        metavar="NAME",
        help="Read a text file in this encoding, such as cp1252. [default: UTF-8]",
    ),
    Heading.READING.option(
        "--separator",
        metavar="MARK",
        help="Split lines into cells at this character. [default: detected]",
    ),
    Heading.READING.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="Read numbers with this decimal mark. [default: detected]",
    ),
    Heading.READING.option(
        "--dates",
        type=click.Choice(["day-first", "month-first"]),
        metavar="ORDER",
        help="Read dates day-first or month-first. This matters for one such as 03/04/2024. "
        "[default: detected]",
    ),
    _column_option("--number", "Take this column as numbers, even if it looks like an id."),
    _column_option("--date", "Take this column as dates, even in a form such as 20240131."),
    _column_option("--category", "Take this column as categories, even if it holds numbers."),
    _column_option("--text", "Take this column as free text."),
    _column_option("--image", "Take this column as paths of pictures."),
    Heading.READING.option(
        "--image-folder",
        type=FOLDER,
        metavar="DIR",
        help="Start the paths of pictures from this folder. [default: the table's folder]",
    ),
    Heading.MODEL.option(
        "--embed",
        metavar="MODEL",
        help="Encode the pictures or the text with a pretrained model, given by its Hugging Face "
        "name or its folder. This needs the extra lsgc[pretrained].",
    ),
    Heading.MODEL.option(
        "--prompt",
        help="Put this before each text for the pretrained model, such as 'query: ' for e5.",
    ),
    Heading.READING.option(
        "--no-settings",
        is_flag=True,
        help="Ignore the settings that an earlier command saved beside the table, in "
        "TABLE.lsgc.yaml. Otherwise they take the place of the defaults shown here.",
    ),
)
"""The flags that say how a table is read and encoded."""

seed = Heading.MODEL.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    help="Seed the random choices with this number. [default: 0]",
)


def _read_classes(
    ctx: click.Context, parameter: click.Parameter, text: str | None
) -> list[str] | None:
    """Return the entries of ``--classes``, which is a file's path or a list with commas.

    An entry is a name or "name: description". In a file, a tab may stand for the colon.
    """
    if text is None:
        return None
    if os.path.isfile(text):
        try:
            lines = Path(text).read_text("utf-8-sig").replace("\t", ": ").splitlines()
        except UnicodeDecodeError:
            raise click.BadParameter(f"{text} is not UTF-8; save it as that") from None
    else:
        lines = text.split(",")
    entries = [line.strip() for line in lines if line.strip()]
    if len(entries) < 2:
        raise click.BadParameter("give two or more with commas, or a file with one on each line")
    return entries


label_kind = together(
    Heading.LABELS.option(
        "--as",
        "take_as",
        type=click.Choice(["classes", "numbers", "tags"]),
        metavar="KIND",
        help="Take the labels as classes, numbers or tags. A row has one class, but can have "
        "several tags. [default: detected]",
    ),
    Heading.LABELS.option(
        "--tag-separator",
        metavar="MARK",
        help="Split each label into tags at this mark. Giving it says that the labels are tags. "
        "[default: ;]",
    ),
)
"""The flags that say whether labels are classes, numbers or tags."""

learning = together(
    label_kind,
    Heading.LABELS.option(
        "--classes",
        metavar="A,B|FILE",
        callback=_read_classes,
        help="Name the classes or tags, with commas or in a file with one on each line. A line "
        "may be `name: description`.",
    ),
    Heading.MODEL.option(
        "--learn-from",
        type=PATH,
        multiple=True,
        metavar="FILE",
        help="Also learn from the labels of this table, and of the tables that it learnt from. "
        "Repeat it for several tables.",
    ),
    Heading.MODEL.option(
        "--balanced/--no-balanced",
        default=None,
        help="Let rare classes count as much as common ones. More of their rows are found, with "
        "more false alarms. [default: no-balanced]",
    ),
    seed,
)
"""The flags of the commands that fit a model to the labels."""


def settings_from_flags(flags: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """Return the settings that the user gave as flags, and whether saved settings apply too.

    The settings have the keys of a settings file, or of a config's `dataset`. A flag that was not
    given is left out, and one such as ``--no-header`` becomes ``{"header": False}``.
    """
    settings: dict[str, Any] = {}
    for name, value in flags.items():
        if name.startswith("no_"):
            if value:
                settings[name.removeprefix("no_")] = False
        elif value not in (None, (), ""):
            settings[name] = list(value) if isinstance(value, tuple) else value
    use_saved = settings.pop("settings", True)  # False under --no-settings.
    return settings, use_saved


def warm_up() -> None:
    """Import the modules that read a table. On a first run, kernels compile meanwhile."""
    if "numpy" not in sys.modules:
        preload("lsgc_cli.labelling.precompiling")
        from lsgc_cli.labelling import precompiling

        precompiling.start()
    preload("lsgc_cli.worksheet.output")


def open_sheet(
    path: Path, flags: dict[str, Any], adds_labels: bool = True, **sheet_options: bool
) -> "Worksheet":
    """Read a table as the flags say, and print the notes and warnings from reading it.

    `adds_labels` is as in `say_reading_notes`, and `sheet_options` go to `Worksheet`.
    """
    from lsgc_cli.worksheet.sheet import Worksheet

    settings, use_saved = settings_from_flags(flags)
    sheet = Worksheet(path, settings, use_saved=use_saved, **sheet_options)
    say_reading_notes(sheet, adds_labels)
    return sheet


def say_reading_notes(sheet: "Worksheet", adds_labels: bool = True) -> None:
    """Print the notes and warnings from reading a table.

    `adds_labels` says that the command writes labels, so that a note is due if their column is new.
    """
    notes = list(sheet.notes)
    if adds_labels:
        notes.extend(sheet.new_column_notes())
    for note in notes:
        say(note)
    for warning in sheet.warnings:
        log.warning("%s", warning)
