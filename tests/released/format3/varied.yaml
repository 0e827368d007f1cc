task: classification
dataset: {path: digits.csv, label: digit}
splits: splits.csv
dictionary: {sizes: [24], draws: 2}
metrics: [error, log_loss]
save_predictions: true
vary:
  label_noise: [0, 0.2]
methods:
  LSGC+LLC: {coder: llc, neighbors: [3, 5], steps: [1, 4]}
  Logistic: {estimator: logistic}
  auto:     {coder: auto}
