name: calder-mnist
task: classification
dataset: mnist
preprocess: [range]
seeds: 100
save_predictions: false
dictionary:
  sizes: [128, 256, 512, 1024]
  sample: 20000
  draws: 5
  select: cv
folds: 5
splits: ../../../../configs/calder/splits.csv
C: 1.0
metrics: [accuracy]
published: {path: ../../../../configs/calder/published.csv, note: 'A setting is the labels per class.
    The published figures are those of Calder et al. (2020). Their graph is built on a variational autoencoder''s
    features, and ours on pixels. PoissonMBO is told the classes'' sizes.'}
methods:
  auto: {coder: auto}
  kNN:
    estimator: knn
    params:
      n_neighbors: [1]
      weights: [distance]
