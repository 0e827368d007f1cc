name: cora
task: classification
dataset: cora
code: ../../../../../configs/graphs
preprocess: []
seeds: 1
save_predictions: false
dictionary:
  sizes: [512]
  sample: 20000
  draws: 5
  select: cv
folds: 5
splits: ../../../../../configs/graphs/cora-split.csv
repeats: 10
C: 1.0
metrics: [accuracy]
published: {path: ../../../../../configs/graphs/published.csv, note: 'The published figures are those
    of Kipf and Welling (2017) for GCN, and of Veličković et al. (2018) for GAT. Both stop training by
    the validation rows. Of our columns, auto, GCN, Laplace and Poisson have no grid, and so never see
    those rows'' labels.'}
methods:
  auto: {coder: auto}
  GCN:
    estimator: gcn.GCN
    params: {}
  GCN, validated:
    estimator: gcn.GCN
    params:
      epochs: [50, 100, 200]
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
