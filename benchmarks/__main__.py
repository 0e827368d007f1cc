"""Run the named benchmarks, or all, and write each to benchmarks/results/NAME.csv."""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click
import pandas as pd
from threadpoolctl import threadpool_limits

from lsgc_cli.experiment.provenance import environment

CASES = {
    "lasso": ("coders.lasso", (1, 2)),
    "refinement": ("coders.refinement", (1, 2)),
    "lcc": ("coders.lcc", (1, 2)),
    "local": ("coders.local", (1, 2)),
    "kmeans": ("coders.dictionary", (1, 2)),
    "walk": ("coders.walk", (1, 2)),
    "sweep": ("sweeps.sweep", (1, 2)),
    "tables": ("tables.against_first_release", (2,)),
    "lanes": ("tables.lanes", (2,)),
    "jobs": ("sweeps.jobs", (2,)),
    "scaling": ("memory.scaling", (1, 2)),
    "memory": ("memory.peaks", (2,)),
    "reading": ("reading.beside_pandas", (1,)),
    "embedding": ("embedding.beside_the_libraries", (2,)),
    "embedding-error": ("embedding.error_by_precision", (2,)),
    "waits-fits": ("waits.fits", (2,)),
    "waits-commands": ("waits.commands", (2,)),
    "page": ("page.waits", (2,)),
    "page-safe": ("page.time_until_safe", (2,)),
    "audit-classes": ("audit.classes", (1,)),
    "audit-per-class": ("audit.per_class", (1,)),
    "audit-numbers": ("audit.numbers", (1,)),
    "numbers": ("numbers.errors", (1,)),
    "numbers-ablation": ("numbers.ablation", (1,)),
    "numbers-size": ("numbers.size", (1,)),
    "groups": ("groups.beside_umap", (1,)),
    "groups-ablation": ("groups.ablation", (1,)),
    "classifier-ablation": ("ablation.ablation", (1,)),
    "classifier-retest": ("ablation.retest", (1,)),
    "classifier-constants": ("ablation.constants", (1,)),
    "classifier-texts": ("texts.errors", (1,)),
    "classifier-time": ("classifier.times", (1,)),
    "classifier-estimates": ("classifier.estimates", (1,)),
    "classifier-confidence": ("confidence.confidence", (1,)),
    "classifier-balanced": ("classifier.balanced", (1,)),
    "classifier-unseen": ("classifier.unseen", (1,)),
    "links-generated": ("links.generated", (1,)),
    "links-ablation": ("links.ablation", (1,)),
    "links-time": ("links.beside_gcn", (1, 2)),
    "links-scaling": ("links.scaling", (2,)),
    "tags": ("tags.accuracy", (1,)),
    "tags-names": ("tags.with_names", (1,)),
    "tags-ablation": ("tags.ablation", (1,)),
    "tags-suggest": ("tags.suggestions", (1,)),
    "tags-audit": ("tags.audits", (1,)),
    "tags-time": ("tags.times", (1,)),
    "suggest-rounds": ("suggest.rounds", (1,)),
    "suggest-discovery": ("suggest.discovery", (1,)),
    "suggest-suspects": ("suggest.suspects", (1,)),
    "suggest-cost": ("suggest.cost", (1,)),
    "suggest-waits": ("suggest.waits", (1,)),
}
"""Each benchmark's function, and the numbers of threads with which it runs.

A module is imported only when its benchmark runs, so that the other peers need not be installed.
"""


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)))
def main(names: tuple[str, ...]) -> None:
    folder = Path(__file__).with_name("results")
    folder.mkdir(exist_ok=True)
    all_agree = True
    for name in names or CASES:
        provenance = json.dumps(environment())
        rows = _measure(name)
        table = pd.DataFrame(rows)
        text = table.to_csv(index=False, float_format="%.4g")
        (folder / f"{name}.csv").write_text(f"# {provenance}\n{text}", encoding="utf-8")
        click.echo(f"{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}\n")
        all_agree &= all(row.get("agree", True) for row in rows)
    if not all_agree:
        sys.exit("Some answers do not agree; see the column `agree`.")


def _measure(name: str) -> list[dict[str, Any]]:
    """Run one benchmark with each of its numbers of threads, and return all its rows."""
    path, thread_counts = CASES[name]
    module, function = path.split(".")
    benchmark = getattr(import_module(f"benchmarks.{module}"), function)
    rows = []
    for threads in thread_counts:
        with threadpool_limits(threads):
            rows += [{"threads": threads} | row for row in benchmark(threads)]
    return rows


if __name__ == "__main__":
    main()
