name: sdcr-satimage
task: embedding
dataset: satimage
preprocess: [range]
seeds: 20
save_predictions: false
dimensions: [1, 2, 3, 4, 5, 10, 20]
labels_per_class: 30
folds: 5
noise:
- none
- {gaussian: 0.1}
- {salt_pepper: 0.1}
methods:
  PCA: {coder: pca}
  LDA:
    coder: lda
    shrinkage: [0.01, 0.1, 0.3, 0.5, 0.7, 0.9]
  MFA:
    coder: mfa
    neighbors: 5
    pairs: [20, 80, 320]
    variance: [0.5, 0.7, 0.9, 0.98]
  DNE:
    coder: dne
    neighbors: [1, 3, 5, 10]
  DAG-DNE:
    coder: dagdne
    neighbors: [1, 3, 5, 10]
  SDCR-DAGE:
    coder: sdcr
    neighbors: 5
    alpha: [10.0, 100.0, 1000.0]
    mu: 10.0
    cut: [0.02, 0.05, 0.1, 0.2]
    rho: [0.1, 0.5]
