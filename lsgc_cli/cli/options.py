"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lsgc_cli.errors import InputError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path)
FOLDER = click.Path(path_type=Path, file_okay=False)
FILE = click.Path(path_type=Path, dir_okay=False)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def say(message: str) -> None:
    click.echo(message, err=True)


def given(values: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, as a config would hold them."""
    return {key: list(v) if isinstance(v, tuple) else v for key, v in values.items() if v}


def require_suffix(output: Path, *suffixes: str) -> None:
    if output.suffix.lower() not in suffixes:
        raise InputError(f"{output}: the name must end in {' or '.join(suffixes)}")


def _parse_shard(ctx: click.Context, parameter: click.Parameter, text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count) <= 100_000):
        raise click.BadParameter("write I/N, with I from 0 to N-1 and N at most 100000")
    return int(index), int(count)


data_dir = click.option(
    "--data-dir",
    type=FOLDER,
    default="data",
    envvar="LSGC_DATA_DIR",
    help="Where datasets are kept. [default: $LSGC_DATA_DIR, else data]",
)
result_paths = click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
output = click.option("-o", "--output", type=FILE, required=True, help="The file to write.")
table_style = click.option(
    "--format",
    "style",
    type=click.Choice(["text", "csv", "markdown", "latex"]),
    default="text",
    show_default=True,
)
select = click.option(
    "--select",
    type=click.Choice(["cv", "test"]),
    help="Choose dictionary sizes by validation or on test error. [default: as configured]",
)
work = together(
    click.argument("configs", nargs=-1, required=True, type=PATH, metavar="CONFIG..."),
    click.option("--results", type=FOLDER, default="results", show_default=True),
    data_dir,
    click.option(
        "--set",
        "overrides",
        multiple=True,
        metavar="KEY=VALUE",
        help="Override a dotted config key; the value is YAML.",
    ),
    click.option("--only", multiple=True, metavar="METHOD", help="Compute just this method."),
    click.option(
        "--shard",
        default="0/1",
        metavar="I/N",
        callback=_parse_shard,
        help="Compute share I of N, from 0.",
    ),
    click.option("--force", is_flag=True, help="Compute stored units again."),
    click.option("--dry-run", is_flag=True, help="Show the plan and stop."),
)
