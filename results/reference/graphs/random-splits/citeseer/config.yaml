name: citeseer
task: classification
dataset: citeseer
code: ../../../../../configs/graphs
preprocess: []
seeds: 20
save_predictions: false
dictionary:
  sizes: [512]
  sample: 20000
  draws: 5
  select: cv
folds: 5
labels_per_class: [1, 3, 5, 20]
C: 1.0
metrics: [accuracy]
methods:
  auto: {coder: auto}
  GCN:
    estimator: gcn.GCN
    params: {}
  SGC:
    estimator: logistic
    params:
      C: [1, 10, 100]
      max_iter: [1000]
    preprocess:
    - tfidf
    - center
    - {propagate: 2}
    - unit
  Laplace:
    estimator: laplace
    params:
      n_neighbors: [10]
  Poisson:
    estimator: poisson
    params:
      n_neighbors: [10]
  LSGC+LLC:
    coder: llc
    neighbors: [5, 10, 20]
    ridge: 0.0001
    steps: [1, 3, 8, 15, 30]
    preprocess:
    - tfidf
    - {propagate: 2}
    - unit
    - {pca: 64}
    - unit
