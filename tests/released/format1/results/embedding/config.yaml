name: embedding
task: embedding
dataset: {label: digit, path: ../../digits.csv}
preprocess: [range]
seeds: 2
dimensions: [2, 5]
labels_per_class: 6
folds: 5
noise:
- none
- {gaussian: 0.2}
methods:
  LDA:
    coder: lda
    shrinkage: [0.1, 0.9]
  SDCR-DAGE:
    coder: sdcr
    neighbors: 5
    alpha: 100.0
    mu: 10.0
    cut: [0.02, 0.2]
    rho: 0.5
