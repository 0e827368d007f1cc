"""Numerical building blocks that the coders, the models and the experiments share.

Algorithms:

- `neighbors`: exact nearest neighbours, and graphs made from them.
- `kmeans`: k-means and its k-means++ seeding.
- `rows`: normalising, multiplying and stacking the rows of dense and CSR matrices.
- `columns`: column means and deviations, inverse document frequencies and principal axes.
- `units`: heuristics that detect columns in different units, and outlying rows.
- `links`: validating and normalising the adjacency matrix of a user's graph.

Utilities:

- `checks`: validation of numeric parameters.
- `sampling`: random generators and random subsets.
- `clock`: processor time that leaves out compilation.

Support for kernels, which are the functions that numba compiles:

- `compute`: the decorators `kernel` and `inlined`, and the threads that work on slices of rows.
- `kernel_cache`: the cache of machine code on disk.
- `lanes`: a SIMD vector type for numba.
- `panels`: matrix layouts and small matrix products built on that type.
- `products`: matrix products that skip the zeros of a dense array.
- `triangular`: solvers of small triangular systems.

The cache hashes every file in this folder, so any edit here makes every kernel compile again.
"""
