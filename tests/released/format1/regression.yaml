task: regression
dataset: {path: digits.csv, label: p20, ignore: digit}
seeds: 2
labels: [10, 30]
holdout: 0.25
dictionary: {sizes: [12, 24], draws: 1}
methods:
  OR:      {coder: raw}
  LSGC+SC: {coder: sc, lambda: [0.1, 0.3], steps: [1, 3]}
