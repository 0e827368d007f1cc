name: sensitivity
task: classification
dataset: digit
preprocess: [range]
seeds: 20
save_predictions: false
dictionary:
  sizes: [512]
  sample: 20000
  draws: 5
  select: cv
folds: 5
labels_per_class: [10]
C: 1.0
metrics: [error]
methods:
  LSGC+LLC:
    coder: llc
    neighbors: [3, 5, 7, 10, 30, 50]
    ridge: 0.0001
    steps: [1, 2, 3, 5, 8, 11, 15]
    sweep: neighbors
  LSGC+SC:
    coder: sc
    lambda: [0.05, 0.1, 0.2, 0.3, 0.4]
    passes: 0
    steps: [1, 2, 3, 5, 8, 11, 15]
    sweep: lambda
