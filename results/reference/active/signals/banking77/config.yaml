name: banking77
task: classification
dataset: {embed: sentence-transformers/all-MiniLM-L6-v2, name: banking77, part: test}
code: ../../../../../configs/active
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
labels: [97, 194, 291, 388]
active: {start: 0, batch: 97}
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
      preprocess: []
  TypiClust:
    coder: auto
    query: {strategy: peers.TypiClust}
  VOpt:
    coder: auto
    query:
      strategy: peers.GraphLearning
      params: {rule: var_opt, eigenvectors: 154}
  MC-VOpt:
    coder: auto
    query:
      strategy: peers.GraphLearning
      params: {rule: model_change_var_opt, eigenvectors: 154}
