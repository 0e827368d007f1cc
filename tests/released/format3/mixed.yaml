task: classification
dataset: {path: orders-truth.csv, label: kind}
preprocess: []
seeds: 2
labels_per_class: [3]
holdout: 0.3
dictionary: {draws: 2}
methods:
  Logistic: {estimator: logistic}
  auto:     {coder: auto}
