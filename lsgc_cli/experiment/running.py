"""Computing an experiment on this machine with a progress bar, and describing what went wrong."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from tqdm.auto import tqdm

from lsgc_cli.experiment.collect import collect
from lsgc_cli.experiment.experiment import Experiment
from lsgc_cli.experiment.local import execute
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit
from lsgc_cli.experiment.workers import Workers, usable_cores

_MAX_WARNINGS_SHOWN = 20
"""The most warnings of methods that one experiment shows. It was set by judgement."""


def begin_families(experiments: list[Experiment]) -> None:
    """Begin all combinations of a `vary` at once, so that none shows an old config's results."""
    for experiment in experiments:
        if experiment.siblings:
            experiment.begin()


def compute(
    experiment: Experiment,
    units: list[Unit],
    jobs: int | None,
    workers: Workers,
    hide_bar: bool | None = None,
) -> None:
    """Compute the units on `jobs` workers, or on one for each usable core if that is None.

    If the work is interrupted, the result files still get every unit that was finished.
    """
    store = experiment.store
    try:
        with progress(experiment.plan.config.title, store, units, hide_bar) as tick:
            execute(experiment.job, units, jobs or usable_cores(), tick, workers)
    except BaseException:
        with suppress(OSError):
            collect(store.experiment)
        raise


def describe_warnings(store: Store, units: list[Unit]) -> list[str]:
    """Return a line for each distinct warning that a method gave while it computed these units."""
    warned: set[tuple[str, str]] = set()
    for unit in units:
        stored = store.unit(unit.key) or {}
        warned.update((unit.method, text) for text in stored.get("warnings", ()))
    return [f"{method}: {text}" for method, text in sorted(warned)[:_MAX_WARNINGS_SHOWN]]


def describe_failures(units: list[Unit], causes: Mapping[str, str]) -> Iterator[str]:
    """Yield a line for each method, dictionary size and cause of failure, with the seeds affected.

    `causes` maps the key of each failed unit to its cause.
    """
    seeds = defaultdict(list)
    for unit in units:
        if unit.key in causes:
            seeds[unit.method, unit.atoms, causes[unit.key]].append(str(unit.seed))
    for (method, atoms, cause), numbers in seeds.items():
        size = f", {atoms} atoms" if atoms else ""
        yield f"  failed: {method}{size}, seed {', '.join(dict.fromkeys(numbers))}: {cause}"


@contextmanager
def progress(
    name: str, store: Store, units: list[Unit], hide: bool | None = None
) -> Iterator[Callable[[], None]]:
    """Show a progress bar, and yield the function that updates it from the store.

    The bar weights each unit by its cost. If `hide` is None, it appears only on a terminal.
    """
    pending = {unit.key: unit.cost for unit in units}
    count = len(pending)
    total = sum(pending.values())
    style = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    quiet = hide if units else True
    with tqdm(desc=name, total=total, bar_format=style, smoothing=0, disable=quiet) as bar:

        def tick() -> None:
            if not bar.disable:
                for key in store.done(pending) | store.failures(pending).keys():
                    del pending[key]
                bar.n = total - sum(pending.values())
                bar.set_postfix_str(f"{count - len(pending)}/{count} units")

        yield tick
