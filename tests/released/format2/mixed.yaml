task: regression
dataset: {path: mixed.csv, label: price}
preprocess: standardize
seeds: 2
labels: [20]
holdout: 0.3
dictionary: {sizes: [12], draws: 2}
metrics: [mae, r2]
methods:
  OR:  {coder: raw}
  LLC: {coder: llc, neighbors: 3}
