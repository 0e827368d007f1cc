task: classification
dataset: {path: digits.csv, label: digit}
seeds: 2
labels_per_class: [2, 5]
dictionary: {sizes: [24], draws: 2}
metrics: [error, macro_f1, {function: mine.zeros_missed, lower_is_better: true}]
save_predictions: true
methods:
  Mine:     {estimator: mine.Triangle, params: {k: [3, 5]}, steps: [1, 4], sweep: steps}
  Near:     {estimator: mine.neighbours, params: {k: [1, 2]}}
  LLC:      {coder: llc, neighbors: [3, 5], sweep: neighbors}
  Logistic: {estimator: logistic}
  auto:     {coder: auto}
