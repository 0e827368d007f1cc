name: usps
task: classification
dataset: usps
preprocess: [range]
seeds: 20
save_predictions: false
dictionary:
  sizes: [128, 256, 512, 1024]
  sample: 20000
  draws: 5
  select: cv
folds: 5
labels: [100]
C: 1.0
metrics: [error]
methods:
  auto: {coder: auto}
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
  Spreading:
    estimator: spreading
    params:
      alpha: [0.9, 0.99]
      n_neighbors: [10]
    preprocess:
    - range
    - unit
    - {pca: 50}
    - unit
  Laplace:
    estimator: laplace
    params:
      n_neighbors: [10]
    preprocess:
    - range
    - unit
    - {pca: 50}
    - unit
  Poisson:
    estimator: poisson
    params:
      n_neighbors: [10]
    preprocess:
    - range
    - unit
    - {pca: 50}
    - unit
