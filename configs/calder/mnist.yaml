# MNIST on the 100 published splits for each of 1 to 5 labels per class, from Calder, Cook, Thorpe
# and Slepčev, "Poisson Learning" (ICML 2020). Both tables are written out from the label
# permutations and per-trial results of jwcalder/GraphLearning (commit 280141b, MIT licence).
name: calder-mnist
task: classification
dataset: mnist
splits: splits.csv
published:
  path: published.csv
  note: >-
    A setting is the labels per class. The published figures are those of Calder et al. (2020).
    Their graph is built on a variational autoencoder's features, and ours on pixels. PoissonMBO
    is told the classes' sizes.
metrics: [accuracy]
methods:
  auto: {coder: auto}
  kNN:  {estimator: knn, params: {n_neighbors: 1}}
