"""``lsgc init``, which writes configs to start from."""

import shlex
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.cli.terminal import say


@click.command(
    cls=Command,
    examples={
        "Write the shipped configs to ./configs.": "lsgc init",
        "Write configs/birds.yaml, which compares methods on your own table.": (
            "lsgc init --data birds.csv --label species"
        ),
    },
)
@click.argument("folder", type=options.FOLDER, default=".", metavar="[DIR]")
@Heading.OWN_DATA.option(
    "--data",
    type=options.PATH,
    help="Write one config that suits this file or folder, in place of the shipped configs.",
)
@Heading.OWN_DATA.option(
    "--task",
    type=click.Choice(["classification", "clustering", "regression", "embedding"]),
    default="classification",
    show_default=True,
    metavar="TASK",
    help="Set the config's task to classification, clustering, regression or embedding.",
)
@Heading.OWN_DATA.option(
    "--test",
    type=options.PATH,
    help="Score the methods only on this second file, which has the same columns.",
)
@Heading.OWN_DATA.option(
    "--group",
    metavar="COLUMN",
    help="Keep rows that share a value of this column, such as a patient's id, in the same fold "
    "and on the same side of a holdout.",
)
@table_options.table_format
def init(folder: Path, data: Path | None, task: str, **flags: Any) -> None:
    """Write the shipped configs, or a config for your own data.

    The configs go to DIR/configs, where DIR is by default the current folder. Existing files are
    kept. All flags other than --data describe your own data, and so they need --data.
    """
    from lsgc_cli.experiment import starter
    from lsgc_cli.files import write_text

    folder = folder / "configs"
    if data is None:
        _refuse_flags_without_data(task, flags)
        configs = starter.shipped_files()
    else:
        configs = _configs_for_data(data, task, flags, folder)
    for name, text in configs.items():
        path = folder / name
        if not path.exists():
            write_text(path, text)
        elif path.read_bytes() != text.encode():
            say(f"kept {path}, which differs; delete it to have it written afresh")
    first = "quickstart.yaml" if data is None else next(iter(configs))
    say(f"Next: lsgc run {shlex.quote(str(folder / first))}")


def _refuse_flags_without_data(task: str, flags: dict[str, Any]) -> None:
    """Raise a usage error if any flag was given that has a meaning only with ``--data``."""
    given = [name for name, value in flags.items() if value]
    if given:
        raise click.UsageError(f"--{min(given).replace('_', '-')} needs --data")
    if task != "classification":
        raise click.UsageError("--task needs --data")


def _configs_for_data(data: Path, task: str, flags: dict[str, Any], folder: Path) -> dict[str, str]:
    """Return a config for the user's data as ``{file name: text}``, and say how it was read."""
    from lsgc_cli.experiment import starter
    from lsgc_cli.worksheet.settings_resolution import layout_of

    settings, use_saved = table_options.settings_from_flags(flags)
    layout, notes = layout_of(data, settings, use_saved)
    for note in notes:
        say(note)
    configs, summary = starter.config_for_file(data, layout, task, folder)
    if summary:
        say(summary)
    return configs
