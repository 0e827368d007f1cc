"""Running a model's batches side by side, each on its own share of the processor's cores.

Threads that share one batch wait for each other after every operation. With a batch each, two
cores embed about a fifth more.
"""

import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

from lsgc_cli.encoding import precision
from lsgc_cli.encoding.models import Batch, Model, Prepared
from lsgc_cli.threads import map_ahead

Embedded = tuple[list[int], Batch]
"""The positions of some items, and their vectors."""

_MOST_WORKERS = 8
"""Each holds a batch in memory and takes turns at Python's lock. More than 2 were not timed."""


def run(
    model: Model, items: list[str], chosen: precision.Precision
) -> Generator[Embedded, None, None]:
    """Embed the items, batch by batch. Close the generator to stop its threads early."""

    def embed(batch: Prepared) -> Embedded:
        return batch.positions, Batch(precision.vectors(model, batch.inputs, chosen), batch.cut)

    if model.is_tunable:
        yield from _side_by_side(embed, model.prepare(items))
    else:
        yield from map(embed, model.prepare(items))


def _side_by_side(
    embed: Callable[[Prepared], Embedded], batches: Iterator[Prepared]
) -> Iterator[Embedded]:
    """Like `map`, on as many threads in all as torch may use."""
    import torch

    n_threads = torch.get_num_threads()
    least_threads_each = math.ceil(n_threads / _MOST_WORKERS)
    first = list(islice(batches, n_threads // least_threads_each))
    n_workers = len(first)  # A job of few batches has fewer workers, with more threads each.
    if n_workers <= 1:
        yield from map(embed, chain(first, batches))
        return
    workers = ThreadPoolExecutor(
        n_workers, initializer=torch.set_num_threads, initargs=(n_threads // n_workers,)
    )
    try:
        # A worker that finishes finds a batch waiting.
        yield from map_ahead(embed, chain(first, batches), workers, 2 * n_workers)
    finally:
        torch.set_num_threads(n_threads)  # The workers' setting is also that of later threads.
