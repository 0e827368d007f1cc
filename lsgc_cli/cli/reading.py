"""Reading the experiments that a command names, even if some of them are damaged."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from lsgc_cli.cli import options
from lsgc_cli.cli.help_layout import Heading
from lsgc_cli.cli.terminal import say
from lsgc_cli.errors import InputError
from lsgc_cli.files import refuse_overwriting

if TYPE_CHECKING:
    from lsgc_cli.report.results import Results

T = TypeVar("T")

selection_options = options.together(
    Heading.SELECTION.option(
        "--metric",
        "metrics",
        multiple=True,
        metavar="NAME",
        help="Show this metric, or `seconds` for the processor time. It must be among the "
        "config's metrics.",
    ),
    Heading.SELECTION.option(
        "--columns", multiple=True, metavar="A,B", help="Show only these methods, in this order."
    ),
    Heading.SELECTION.option(
        "--setting",
        "settings",
        multiple=True,
        metavar="5,10",
        help="Show only these settings. A setting is a row of the table, such as 5 labels per "
        "class.",
    ),
    Heading.SELECTION.option(
        "--where",
        multiple=True,
        metavar="KEY=VALUE",
        help="Keep only the experiments with this dataset, or this value of a key under the "
        "config's `vary`. Put commas between several values, and repeat it for several keys.",
    ),
    options.select,
)
"""The flags whose values `selected_experiments` takes."""


@contextmanager
def readable_experiments(
    paths: tuple[Path, ...], read: Callable[[Path], T]
) -> Iterator[tuple[list[T], list[str]]]:
    """Call `read` on the folder of each experiment under the paths, and go on if some fail.

    Yield a list of what `read` returned and a list of error messages. After the block, print the
    errors, and exit with status 1 if there are any. If nothing could be read, skip the block and
    exit with status 2.
    """
    from lsgc_cli.report.results import find

    found = []
    errors = []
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


def read_results(folder: Path, select: Any = None) -> "Results":
    """Return one experiment's results. `select` is the value of ``--select``."""
    from lsgc_cli.report.results import read_current

    return read_current(folder, select)


def refuse_overwriting_results(output: Path, experiments: list["Results"]) -> None:
    """Raise an error if the output is one of the experiments' own files, even through a link."""
    files = (file for results in experiments for file in results.folder.iterdir())
    refuse_overwriting(output, files)


@contextmanager
def selected_experiments(
    paths: tuple[Path, ...], select: str | None, where: tuple[str, ...], **chosen: tuple[str, ...]
) -> Iterator[list["Results"]]:
    """Yield the experiments under the paths, narrowed to what `selection_options` ask for.

    `chosen` holds the `metrics`, `columns` and `settings`. An experiment that lacks what they ask
    for is left out with a note. Unreadable ones are handled as in `readable_experiments`.
    """
    from lsgc_cli.report.cells import listed
    from lsgc_cli.report.narrowing import narrowed
    from lsgc_cli.report.results import with_distinct_titles
    from lsgc_cli.report.view import View

    with readable_experiments(paths, lambda path: read_results(path, select)) as (experiments, _):
        view = View(**chosen).checked_against([results.layout for results in experiments])
        by_reason: dict[str, list[Results]] = {}
        for results in with_distinct_titles(experiments):
            reason = view.why_empty(results.layout)  # Empty if there is no reason to leave it out.
            by_reason.setdefault(reason, []).append(results.showing(view))
        shown = by_reason.pop("", [])
        for reason, left_out in by_reason.items():
            say(f"note: left out {listed([results.title for results in left_out])}: {reason}")
        if not shown:
            raise InputError("no experiment has all that was asked for")
        yield narrowed(shown, where)
