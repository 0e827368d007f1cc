"""Reading the experiments that a command names, even if some of them are damaged."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from lsgc_cli.cli import options
from lsgc_cli.cli.options import say
from lsgc_cli.errors import InputError
from lsgc_cli.files import refuse_overwriting

if TYPE_CHECKING:
    from lsgc_cli.report.results import Results

T = TypeVar("T")

view = options.together(
    click.option(
        "--metric", "metrics", multiple=True, metavar="NAME", help="Another metric, or seconds."
    ),
    click.option("--columns", multiple=True, metavar="A,B", help="These methods, in this order."),
    click.option("--setting", "settings", multiple=True, metavar="5,10", help="Just these rows."),
    click.option(
        "--where", multiple=True, metavar="KEY=VALUE", help="Just this dataset or varied value."
    ),
    options.select,
)
by = click.option("--by", metavar="KEY", help="Set the values of a varied key side by side.")


@contextmanager
def readable(
    paths: tuple[Path, ...], read: Callable[[Path], T]
) -> Iterator[tuple[list[T], list[str]]]:
    """Yield what `read` gives for each experiment under the paths, and its errors for the rest.

    Afterwards, print the errors and exit 1 if there are any; or exit 2 at once if nothing was read.
    """
    from lsgc_cli.report.results import find

    found, errors = [], []
    for folder in find(paths):
        try:
            found.append(read(folder))
        except InputError as error:
            errors.append(str(error))
        except OSError as error:
            errors.append(f"{error.filename or folder}: {error.strerror or error}")
        except (KeyError, TypeError, ValueError) as error:
            errors.append(f"{folder / 'store'} cannot be read ({error!r}); run its config again")
    try:
        if found:
            yield found, errors
    finally:
        for message in errors:
            say(f"error: {message}")
    if errors:
        sys.exit(1 if found else 2)


def read(folder: Path, select: Any = None) -> "Results":
    from lsgc_cli.report.results import read_current

    return read_current(folder, select)


def protect(output: Path, experiments: list["Results"]) -> None:
    """Refuse an output that is one of the experiments' own files, as through a link."""
    refuse_overwriting(output, (file for r in experiments for file in r.folder.iterdir()))


@contextmanager
def in_view(
    paths: tuple[Path, ...], select: str | None, where: tuple[str, ...], **chosen: tuple[str, ...]
) -> Iterator[list["Results"]]:
    """As `readable`, for the experiments that have something of what the `view` options choose."""
    from lsgc_cli.report.cells import listed
    from lsgc_cli.report.narrowing import narrowed
    from lsgc_cli.report.results import titled_apart
    from lsgc_cli.report.view import View

    with readable(paths, lambda folder: read(folder, select)) as (experiments, _):
        wanted = View(**chosen).among([results.layout for results in experiments])
        reasons: dict[str, list[Results]] = {}
        for results in titled_apart(experiments):
            reasons.setdefault(wanted.lacking(results.layout), []).append(results.showing(wanted))
        shown = reasons.pop("", [])
        for reason, group in reasons.items():
            say(f"note: left out {listed([results.title for results in group])}: {reason}")
        if not shown:
            raise InputError("no experiment has all that was asked for")
        yield narrowed(shown, where)
