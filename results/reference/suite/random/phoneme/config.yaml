name: phoneme
task: classification
dataset: phoneme
preprocess: [standardize]
seeds: 20
save_predictions: false
dictionary:
  sizes: [128, 256, 512, 1024]
  sample: 20000
  draws: 5
  select: cv
folds: 5
labels: [50]
C: 1.0
metrics: [error]
methods:
  auto:
    coder: auto
    preprocess: []
  Logistic:
    estimator: logistic
    params:
      C: [scale]
      max_iter: [1000]
  kNN:
    estimator: knn
    params:
      n_neighbors: [1, 3, 5, 10]
      weights: [distance]
  Trees:
    estimator: trees
    params:
      n_estimators: [300]
    preprocess: []
  Spreading:
    estimator: spreading
    params:
      alpha: [0.9, 0.99]
      n_neighbors: [10]
  Laplace:
    estimator: laplace
    params:
      n_neighbors: [10]
  Poisson:
    estimator: poisson
    params:
      n_neighbors: [10]
