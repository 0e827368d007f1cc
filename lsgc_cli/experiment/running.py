"""Computing an experiment here and now, and telling how it went."""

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
    """If it is interrupted, the result files still get all that was finished."""
    store, title = experiment.store, experiment.plan.config.title
    try:
        with progress(title, store, units, hide_bar) as tick:
            execute(experiment.job, units, jobs or usable_cores(), tick, workers)
    except BaseException:
        with suppress(OSError):
            collect(store.experiment)
        raise


def describe_warnings(store: Store, units: list[Unit]) -> list[str]:
    stored = ((unit.method, store.unit(unit.key) or {}) for unit in units)
    warned = {(method, text) for method, unit in stored for text in unit.get("warnings", ())}
    return [f"{method}: {text}" for method, text in sorted(warned)[:20]]


def describe_failures(units: list[Unit], causes: Mapping[str, str]) -> Iterator[str]:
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
    """A bar weighted by the units' costs. Yields the function that updates it from the store.

    By default it shows only on a terminal.
    """
    left = {unit.key: unit.cost for unit in units}
    count, total = len(left), sum(left.values())
    style = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    quiet = hide if units else True
    with tqdm(desc=name, total=total, bar_format=style, smoothing=0, disable=quiet) as bar:

        def tick() -> None:
            if not bar.disable:
                for key in store.done(left) | store.failures(left).keys():
                    del left[key]
                bar.n = total - sum(left.values())
                bar.set_postfix_str(f"{count - len(left)}/{count} units")

        yield tick
