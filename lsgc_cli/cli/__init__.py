"""The ``lsgc`` command. Each command parses, calls and prints, and imports only when it runs."""

import logging
import sys
from typing import Any

import click

from lsgc_cli.cli import cluster, label, run, setup, show
from lsgc_cli.errors import InputError


class _Commands(click.Group):
    """Turns what goes wrong into a short message and an exit status."""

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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lsgc")
def main() -> None:
    """Learn from few labels by feature coding: Local Similarities, Global Coding.

    Start with `lsgc init`, then `lsgc run configs/quickstart.yaml`.
    """
    logging.basicConfig(format="warning: %(message)s")


for _command in (
    *(run.run, cluster.submit, cluster.status),
    *(show.table, show.report, show.figure),
    *(label.label, setup.data, setup.init),
):
    main.add_command(_command)
