name: mixed
task: classification
dataset: {label: kind, path: ../../orders-truth.csv}
preprocess: []
seeds: 2
save_predictions: false
dictionary:
  sizes: [128, 256, 512, 1024]
  sample: 20000
  draws: 2
  select: cv
folds: 5
holdout: 0.3
labels_per_class: [3]
C: 1.0
metrics: [error]
methods:
  Logistic:
    estimator: logistic
    params:
      C: [scale]
      max_iter: [1000]
  auto: {coder: auto}
