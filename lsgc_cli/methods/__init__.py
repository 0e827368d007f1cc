"""The methods that an experiment compares. Each method is one column of a results table.

A method sees the rows, and the labels of the trials that it is given. It sees no other label.

What all methods share:

- `base`: the `Method` interface, with its output. `inputs` has what a method is given.
- `grid`: a method's hyperparameters and their grid.
- `search`: the `Trial`, and the grid search on a trial's labels.
- `preprocess`: the steps of a config's `preprocess` list.

The paper's methods, which code the rows and then learn from the codes:

- `codings`: the coders that a config can name.
- `codes`: the codes of one fitted coder, with or without the walk.
- `on_codes`, `linear` and `svm`: classification and regression on codes, and their linear models.
- `code_clustering`: clustering on codes.

The other built-in methods:

- `auto`: lsgc's own classifier, regressor and clustering. They start from `shared_space`.
- `predictors`: the base of the methods that are fitted afresh for each fold and grid point.
- `baselines` and `graph_baselines`: the supervised and the semi-supervised baselines.
- `projection`: SDCR-DAGE and its baselines, for the embedding task.

Active learning:

- `query`: a method's `query` key, and what a strategy is shown in each round.
- `strategies`: the built-in strategies.

A user's own code:

- `user_code` and `live_code`: loading and fingerprinting code from files and from notebooks.
- `imported`: building and checking an estimator that a config names by its import path.
- `imported_codings` and `imported_predictors`: running such an estimator as a method.
"""
