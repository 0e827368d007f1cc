name: classification
task: classification
dataset: {label: digit, path: ../../digits.csv}
preprocess: [range]
seeds: 2
dictionary:
  sizes: [12, 24]
  sample: 20000
  draws: 2
  select: test
folds: 5
holdout: null
labels_per_class: [1, 5]
C: 1.0
methods:
  OR: {coder: raw}
  VQ: {coder: vq, atoms: 12}
  LSGC+SAC:
    coder: sac
    sigma: 0.3
    neighbors: 3
    steps: [1, 4]
  LSGC+LLC:
    coder: llc
    neighbors: [3, 5]
    ridge: 0.0001
    steps: [1, 4]
  LCC: {coder: lcc, lambda: 0.3, passes: 1, atoms: 12}
  RSC:
    coder: rsc
    alpha: [0.1, 1.0]
    lambda: 0.3
    passes: 0
    atoms: 12
  auto: {coder: auto}
