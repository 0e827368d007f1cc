"""The ``lsgc`` command. Each command parses, calls and prints, and imports only when it runs."""

import errno
import io
import logging
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import (
    audit,
    cluster,
    export,
    figure,
    group,
    label,
    merge,
    run,
    setup,
    show,
    suggest,
    web,
)
from lsgc_cli.errors import InputError, is_out_of_memory


class _Commands(click.Group):
    """Turns what goes wrong into a short message and an exit status."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A character that the output's encoding lacks is escaped, as it is on stderr.
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        if cmd.callback:
            cmd.callback = _reporting_lack_of_memory(cmd.callback)
        super().add_command(cmd, name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"error: {error}", err=True)
            sys.exit(2)
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            click.echo(f"error: {where}{error.strerror or error}", err=True)
            bad_path = PermissionError | NotADirectoryError | IsADirectoryError | FileExistsError
            sys.exit(2 if isinstance(error, bad_path) else 1)
        except KeyboardInterrupt:
            click.echo("\ninterrupted; finished work is kept", err=True)
            sys.exit(130)


def _reporting_lack_of_memory(callback: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a command, since only it knows the files that were too much."""

    @wraps(callback)
    def run(**values: Any) -> Any:
        try:
            return callback(**values)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            traceback.clear_frames(error.__traceback__)  # Frees memory to report with.
            detail = str(error).partition("\n")[0]
            cause = f"out of memory ({detail:.100})" if detail else "out of memory"
            raise OSError(errno.ENOMEM, cause, ", ".join(map(str, _given_files()))) from error

    return run


def _given_files() -> list[Path]:
    """The paths among the running command's arguments."""
    ctx = click.get_current_context()
    names = [param.name for param in ctx.command.params if isinstance(param, click.Argument)]
    values = [value for name, value in ctx.params.items() if name in names]
    flat = [one for value in values for one in (value if isinstance(value, tuple) else [value])]
    return [value for value in flat if isinstance(value, Path)]


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lsgc")
def main() -> None:
    """Learn from few labels by feature coding: Local Similarities, Global Coding.

    Start with `lsgc init`, then `lsgc run configs/quickstart.yaml`.
    """
    logging.basicConfig(format="warning: %(message)s")


for _command in (
    *(run.run, cluster.submit, cluster.status),
    *(show.table, show.compare, figure.plot, show.report, figure.figure),
    *(suggest.suggest, label.label, audit.audit, merge.merge, group.group, web.web),
    *(setup.data, setup.init),
):
    main.add_command(_command)
setup.data.add_command(export.export)
