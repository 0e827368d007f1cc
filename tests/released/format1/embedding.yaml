task: embedding
dataset: {path: digits.csv, label: digit}
seeds: 2
dimensions: [2, 5]
noise: [none, {gaussian: 0.2}]
methods:
  LDA:       {coder: lda, shrinkage: [0.1, 0.9]}
  SDCR-DAGE: {coder: sdcr, cut: [0.02, 0.2]}
