name: mixed
task: regression
dataset: {label: price, path: ../../mixed.csv}
preprocess: [standardize]
seeds: 2
save_predictions: false
dictionary:
  sizes: [12]
  sample: 20000
  draws: 2
  select: cv
folds: 5
holdout: 0.3
labels: [20]
metrics: [mae, r2]
penalties: [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0]
methods:
  OR: {coder: raw}
  LLC: {coder: llc, neighbors: 3, ridge: 0.0001}
