"""Arguments and flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli.help_layout import Decorator, Heading
from lsgc_cli.errors import InputError

PATH = click.Path(path_type=Path)
FOLDER = click.Path(path_type=Path, file_okay=False)
FILE = click.Path(path_type=Path, dir_okay=False)

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
"""The formats in which a figure can be written."""
_MAX_SHARDS = 100_000
"""The greatest N that ``--shard I/N`` accepts. It was set by judgement."""


def together(*decorators: Decorator) -> Decorator:
    """Return one decorator that acts as these would if they were stacked in this order."""

    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def require_suffix(output: Path, *suffixes: str) -> None:
    """Raise an `InputError` unless the path has one of the suffixes, in any letter case."""
    if output.suffix.lower() not in suffixes:
        raise InputError(f"{output}: the name must end in {' or '.join(suffixes)}")


def _parse_shard(ctx: click.Context, parameter: click.Parameter, text: str) -> tuple[int, int]:
    """Return the index and the number of shards from text such as "2/8"."""
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count) <= _MAX_SHARDS):
        raise click.BadParameter(f"write I/N, with I from 0 to N-1 and N at most {_MAX_SHARDS}")
    return int(index), int(count)


def output(description: str) -> Decorator:
    """Declare the required flag ``-o``, with a description of the file that it names."""
    return Heading.OUTPUT.option("-o", "--output", type=FILE, required=True, help=description)


table_output = output(
    "Write the table to this file. Its name sets the format, such as .csv, .tsv, .xlsx, .parquet "
    "or .jsonl."
)
figure_output = output("Write the figure to this file, whose name ends in .png, .svg or .pdf.")
data_dir = Heading.FOLDERS.option(
    "--data-dir",
    type=FOLDER,
    default="data",
    envvar="LSGC_DATA_DIR",
    metavar="DIR",
    help="Keep downloaded datasets in this folder. [default: $LSGC_DATA_DIR, else data]",
)
result_paths = click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
table_style = Heading.FORMAT.option(
    "--format",
    "style",
    type=click.Choice(["text", "csv", "markdown", "latex"]),
    default="text",
    show_default=True,
    metavar="FORMAT",
    help="Print the results as text, csv, markdown or latex.",
)
select = Heading.SELECTION.option(
    "--select",
    type=click.Choice(["cv", "test"]),
    help="Choose each dictionary size by validation (cv), or on test error as the paper does. "
    "Nothing is computed again. [default: as in the config]",
)
experiment_options = together(
    click.argument("configs", nargs=-1, required=True, type=PATH, metavar="CONFIG..."),
    Heading.FOLDERS.option(
        "--results",
        type=FOLDER,
        default="results",
        show_default=True,
        metavar="DIR",
        help="Keep each config's results in a subfolder of this folder.",
    ),
    data_dir,
    Heading.WORK.option(
        "--set",
        "overrides",
        multiple=True,
        metavar="KEY=VALUE",
        help="Override a key of the config with a YAML value, as in seeds=2 or "
        "dictionary.sizes=[64]. Repeat it for several keys.",
    ),
    Heading.WORK.option(
        "--only",
        multiple=True,
        metavar="METHOD",
        help="Compute only this method, and keep the stored results of the others. Repeat it for "
        "several methods.",
    ),
    Heading.WORK.option(
        "--shard",
        default="0/1",
        metavar="I/N",
        callback=_parse_shard,
        help="Split the work into N shares, and compute only share I, counting from 0. "
        "[default: 0/1, which is all of it]",
    ),
    Heading.WORK.option("--force", is_flag=True, help="Compute even the work that is stored."),
    Heading.RUNNING.option(
        "--dry-run", is_flag=True, help="Show how much work there is, and compute nothing."
    ),
)
"""The argument and the flags that `run` and `submit` share."""
