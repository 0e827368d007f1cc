"""Turning the errors that a user can meet into one line and an exit status."""

import errno
import io
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli.help_layout import Group
from lsgc_cli.errors import InputError, is_out_of_memory

_BAD_PATH_ERRORS = (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError)
"""These errors of the operating system count as bad input, since the user chose the path."""


class FailureReportingGroup(Group):
    """A group of commands that reports expected failures without a traceback.

    The exit status is 2 for bad input, 1 for a failure of the machine, and 130 after Ctrl-C.
    """

    def main(self, *args: Any, **kwargs: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A character that the output's encoding lacks is escaped, as it is on stderr.
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        if cmd.callback:
            cmd.callback = _report_lack_of_memory(cmd.callback)
        super().add_command(cmd, name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"error: {error}", err=True)
            sys.exit(2)
        except BrokenPipeError:
            raise  # The reader, such as `head`, has finished. click then exits quietly.
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            click.echo(f"error: {where}{error.strerror or error}", err=True)
            sys.exit(2 if isinstance(error, _BAD_PATH_ERRORS) else 1)
        except KeyboardInterrupt:
            click.echo("\ninterrupted; finished work is kept", err=True)
            sys.exit(130)


def _report_lack_of_memory(callback: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a command so that running out of memory raises an `OSError` that names its input.

    The group cannot do this in `invoke`, since only the command's context holds the arguments.
    """

    @wraps(callback)
    def run(**values: Any) -> Any:
        try:
            return callback(**values)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            traceback.clear_frames(error.__traceback__)  # Frees some memory for the report.
            detail = str(error).partition("\n")[0]
            cause = f"out of memory ({detail:.100})" if detail else "out of memory"
            raise OSError(errno.ENOMEM, cause, ", ".join(map(str, _argument_paths()))) from error

    return run


def _argument_paths() -> list[Path]:
    """Return the paths among the running command's positional arguments."""
    ctx = click.get_current_context()
    names = [param.name for param in ctx.command.params if isinstance(param, click.Argument)]
    values: list[Any] = []
    for name, value in ctx.params.items():
        if name in names:
            values.extend(value if isinstance(value, tuple) else [value])
    return [value for value in values if isinstance(value, Path)]
