name: phoneme
task: classification
dataset: phoneme
preprocess: []
seeds: 10
save_predictions: false
dictionary:
  sizes: [128, 256, 512, 1024]
  sample: 20000
  draws: 10
  select: cv
folds: 5
holdout: 0.33
labels: [12]
active: {start: 0, batch: 3}
C: 1.0
metrics: [error]
methods:
  Suggest:
    coder: auto
    query: {strategy: suggest}
  Random: {coder: auto}
  Margin:
    coder: auto
    query: {strategy: margin}
  Medoids:
    coder: auto
    query:
      strategy: medoids
      preprocess: [standardize]
