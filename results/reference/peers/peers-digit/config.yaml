name: peers-digit
task: classification
dataset: digit
preprocess: [range]
seeds: 20
save_predictions: false
dictionary:
  sizes: [128, 1024]
  sample: 20000
  draws: 5
  select: cv
folds: 5
labels_per_class: [5, 30]
C: 1.0
metrics: [error]
methods:
  SAC:
    coder: sac
    sigma: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
    neighbors: null
  LSGC+SAC:
    coder: sac
    sigma: [0.1, 0.3, 0.6]
    neighbors: [5, null]
    steps: [1, 2, 3, 5, 8, 11, 15]
  LLC:
    coder: llc
    neighbors: [3, 5, 7, 10, 30, 50, 100, 200, 400]
    ridge: 0.03
  LSGC+LLC:
    coder: llc
    neighbors: [3, 5, 7]
    ridge: 0.0001
    steps: [1, 2, 3, 5, 8, 11, 15]
  SC:
    coder: sc
    lambda: [0.005, 0.01, 0.05, 0.08, 0.1, 0.2, 0.3, 0.4]
    passes: 3
  RSC:
    coder: rsc
    alpha: [0.01, 0.1, 1.0]
    lambda: [0.1, 0.3]
    passes: 3
  LSGC+SC:
    coder: sc
    lambda: [0.1, 0.2, 0.4]
    passes: 0
    steps: [1, 2, 3, 5, 8, 11, 15]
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
  Laplace:
    estimator: laplace
    params:
      n_neighbors: [10]
  Poisson:
    estimator: poisson
    params:
      n_neighbors: [10]
