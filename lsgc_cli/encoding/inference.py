"""Running a model's batches in parallel, each on its own share of the processor's cores.

Threads that share one batch wait for each other after every operation. With a batch each, two
cores embed about a fifth more.
"""

import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

from lsgc_cli.encoding import precision
from lsgc_cli.encoding.models import Embeddings, PreparedBatch, PretrainedModel
from lsgc_cli.threads import map_ahead

BatchResult = tuple[list[int], Embeddings]
"""The positions of a batch's items among all items, and their vectors."""

_MAX_WORKERS = 8
"""The most batches that run at once.

Each worker holds a batch in memory and competes for the GIL. More than 2 were not timed.
"""


def run(
    model: PretrainedModel, items: list[str], dtype: precision.Precision
) -> Generator[BatchResult, None, None]:
    """Embed the items, batch by batch. Close the generator to stop its threads early."""

    def embed(batch: PreparedBatch) -> BatchResult:
        vectors = precision.vectors(model, batch.inputs, dtype)
        return batch.positions, Embeddings(vectors, batch.truncated)

    if model.can_be_accelerated:
        yield from _map_in_parallel(embed, model.prepare(items))
    else:
        yield from map(embed, model.prepare(items))


def _map_in_parallel(
    embed: Callable[[PreparedBatch], BatchResult], batches: Iterator[PreparedBatch]
) -> Iterator[BatchResult]:
    """Do what `map` does, on workers among which torch's threads are divided."""
    import torch

    n_threads = torch.get_num_threads()
    min_threads_per_worker = math.ceil(n_threads / _MAX_WORKERS)
    first_batches = list(islice(batches, n_threads // min_threads_per_worker))
    # A job of few batches has fewer workers, with more threads each.
    n_workers = len(first_batches)
    if n_workers <= 1:
        yield from map(embed, chain(first_batches, batches))
        return
    workers = ThreadPoolExecutor(
        n_workers, initializer=torch.set_num_threads, initargs=(n_threads // n_workers,)
    )
    try:
        # Two batches are pending for each worker, so that one that finishes finds another waiting.
        yield from map_ahead(embed, chain(first_batches, batches), workers, 2 * n_workers)
    finally:
        # Threads that start later would otherwise inherit the workers' setting.
        torch.set_num_threads(n_threads)
