"""The data of an experiment: named datasets, generated ones, and a user's own files.

- `dataset`: the `Dataset`, and the config's `dataset` section, which loads one.
- `catalogue`: the named datasets, with their addresses, checksums and credits.
- `download`: fetching one file and checking it.
- `published_formats` and `planetoid`: readers for the catalogue's files that are not tables.
- `synthetic`: the generated datasets.
- `matrices`: a user's .npz, .mat and LIBSVM files.
- `link_files`: a user's links between rows.

The folder `bundled` holds the datasets that come with the package.
"""
