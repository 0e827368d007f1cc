name: sensitivity
task: classification
dataset: digit
preprocess: [range]
seeds: 20
dictionary:
  sizes: [512]
  sample: 20000
  draws: 5
  select: cv
folds: 5
holdout: null
labels_per_class: [10]
C: 1.0
methods:
  k=3:
    coder: llc
    neighbors: 3
    ridge: 0.0001
    steps: [1, 2, 3, 5, 8, 11, 15]
  k=5:
    coder: llc
    neighbors: 5
    ridge: 0.0001
    steps: [1, 2, 3, 5, 8, 11, 15]
  k=7:
    coder: llc
    neighbors: 7
    ridge: 0.0001
    steps: [1, 2, 3, 5, 8, 11, 15]
  k=10:
    coder: llc
    neighbors: 10
    ridge: 0.0001
    steps: [1, 2, 3, 5, 8, 11, 15]
  k=30:
    coder: llc
    neighbors: 30
    ridge: 0.0001
    steps: [1, 2, 3, 5, 8, 11, 15]
  k=50:
    coder: llc
    neighbors: 50
    ridge: 0.0001
    steps: [1, 2, 3, 5, 8, 11, 15]
  lambda=0.05:
    coder: sc
    lambda: 0.05
    passes: 0
    steps: [1, 2, 3, 5, 8, 11, 15]
  lambda=0.1:
    coder: sc
    lambda: 0.1
    passes: 0
    steps: [1, 2, 3, 5, 8, 11, 15]
  lambda=0.2:
    coder: sc
    lambda: 0.2
    passes: 0
    steps: [1, 2, 3, 5, 8, 11, 15]
  lambda=0.3:
    coder: sc
    lambda: 0.3
    passes: 0
    steps: [1, 2, 3, 5, 8, 11, 15]
  lambda=0.4:
    coder: sc
    lambda: 0.4
    passes: 0
    steps: [1, 2, 3, 5, 8, 11, 15]
