name: spiral
task: regression
dataset: {name: spiral, turns: 4.0}
preprocess: [range]
seeds: 20
save_predictions: false
dictionary:
  sizes: [512]
  sample: 20000
  draws: 5
  select: cv
folds: 5
labels: [100]
metrics: [rmse]
penalties: [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0]
methods:
  SAC:
    coder: sac
    sigma: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
    neighbors: null
  LSGC+SAC:
    coder: sac
    sigma: [0.1, 0.3, 0.6]
    neighbors: 5
    steps: [1, 3, 8, 15, 30, 60, 120, 240]
  LLC:
    coder: llc
    neighbors: [3, 5, 7, 10, 30, 50, 100, 200, 400]
    ridge: 0.03
  LSGC+LLC:
    coder: llc
    neighbors: [3, 5, 7]
    ridge: 0.0001
    steps: [1, 3, 8, 15, 30, 60, 120, 240]
