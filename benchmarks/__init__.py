"""Benchmarks of lsgc's speed and accuracy, mostly beside other libraries, which are called peers.

Run ``python -m benchmarks NAME`` in a checkout, on an idle machine. `CASES` in `__main__` maps each
name to a function. That function takes a number of threads, and yields the rows of its CSV file.
Where a row has the column `agree`, it says whether lsgc's answer is as good as the peer's.

- `common`: loading data, timing calls and checking out earlier commits.
- `coders`: the coders, k-means and the walk, beside SPAMS, mlpack and scikit-learn.
- `sweeps`: whole runs, beside the same protocol in plain scikit-learn, which is in `plain`.
- `tables`: the paper's tables, beside earlier commits.
- `memory`: peak memory, and growth with the number of rows.
- `embedding`: pretrained models, beside the libraries that load them.
- `waits`: how long a user waits for a fit or a command.

The other modules measure the labelling models, the reading of files and the page.
docs/measurements.md discusses the results.
"""
