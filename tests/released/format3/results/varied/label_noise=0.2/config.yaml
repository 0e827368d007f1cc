name: label_noise=0.2
task: classification
dataset: {label: digit, path: ../../../digits.csv}
preprocess: [range]
seeds: 3
save_predictions: true
dictionary:
  sizes: [24]
  sample: 20000
  draws: 2
  select: cv
folds: 5
splits: ../../../splits.csv
label_noise: 0.2
C: 1.0
metrics: [error, log_loss]
methods:
  LSGC+LLC:
    coder: llc
    neighbors: [3, 5]
    ridge: 0.0001
    steps: [1, 4]
  Logistic:
    estimator: logistic
    params:
      C: [scale]
      max_iter: [1000]
  auto: {coder: auto}
