name: own
task: classification
dataset: {label: digit, path: ../../digits.csv}
code: ../..
preprocess: [range]
seeds: 2
save_predictions: true
dictionary:
  sizes: [24]
  sample: 20000
  draws: 2
  select: cv
folds: 5
labels_per_class: [2, 5]
C: 1.0
metrics:
- error
- macro_f1
- {function: mine.zeros_missed, lower_is_better: true, name: zeros_missed}
methods:
  Mine:
    estimator: mine.Triangle
    params:
      k: [3, 5]
    steps: [1, 4]
    sweep: steps
  Near:
    estimator: mine.neighbours
    params:
      k: [1, 2]
  LLC:
    coder: llc
    neighbors: [3, 5]
    ridge: 0.0001
    sweep: neighbors
  Logistic:
    estimator: logistic
    params:
      C: [scale]
      max_iter: [1000]
  auto: {coder: auto}
