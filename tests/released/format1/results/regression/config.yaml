name: regression
task: regression
dataset:
  label: p20
  ignore: [digit]
  path: ../../digits.csv
preprocess: [range]
seeds: 2
dictionary:
  sizes: [12, 24]
  sample: 20000
  draws: 1
  select: cv
folds: 5
holdout: 0.25
labels: [10, 30]
penalties: [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0]
methods:
  OR: {coder: raw}
  LSGC+SC:
    coder: sc
    lambda: [0.1, 0.3]
    passes: 0
    steps: [1, 3]
