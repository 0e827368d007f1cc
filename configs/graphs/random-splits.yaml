# The citation graphs, with a few random labels in every class and no validation rows.
# Laplace and Poisson need `pip install graphlearning`, and GCN needs `pip install torch`.
# The preprocessing and the grids were chosen on Cora.
task: classification
seeds: 20
labels_per_class: [1, 3, 5, 20]
metrics: [accuracy]
preprocess: []
dictionary: {sizes: [512]}
methods:
  auto:    {coder: auto}
  GCN:     {estimator: gcn.GCN}
  SGC:
    estimator: logistic
    params: {C: [1, 10, 100]}
    preprocess: [tfidf, center, {propagate: 2}, unit]
  Laplace: {estimator: laplace}
  Poisson: {estimator: poisson}
  LSGC+LLC:
    coder: llc
    neighbors: [5, 10, 20]
    steps: [1, 3, 8, 15, 30]
    preprocess: [tfidf, {propagate: 2}, unit, {pca: 64}, unit]
vary:
  dataset: [cora, citeseer]
