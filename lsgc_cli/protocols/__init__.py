"""The tasks that a config can name. A task is composed of a splitter, methods and metrics.

The tasks:

- `task`: the base class, whose fields are a config's keys. `registry` lists its subclasses.
- `classification` and `regression`, with their common base in `supervised`.
- `clustering`, and `embedding` with its `noise`. Each of these two holds its own splitter.

The splitters, which divide the rows and make the trials:

- `splits`: the `Splitter` interface, and functions that draw rows, folds and label noise.
- `few_labels`: labelled rows that are drawn at random, or for each class.
- `active`: labelled rows that each method chooses for itself.
- `given_splits`: labelled rows that a file gives, which `split_file` reads.

Running and scoring:

- `method_factory`: from a method's keys in a config to a `Method`.
- `solver`: running a method on its trials, and scoring its predictions.
- `shared`: work that several methods need, which is done once.
- `metrics`: the built-in metrics, and a user's own.

Describing the results. These two modules import no method, so that reports load quickly:

- `layout`: the rows and columns of a results table.
- `selection`: choosing among the runs, and summarising them into the table's cells.
"""
