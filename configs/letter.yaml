# Table IV of the LSGC paper: classification of Letter, with the paper's grids.
task: classification
dataset: letter
preprocess: [range]
seeds: 20
labels_per_class: [5, 10, 20, 30, 60, 100]
folds: 5
dictionary:
  sizes: [128, 256, 512, 1024]
  draws: 5
  select: test  # The paper's rule. `lsgc table --select cv` shows the figures without it.
methods:
  OR:       {coder: raw}
  SAC:      {coder: sac, sigma: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]}
  LSGC+SAC: {coder: sac, sigma: [0.1, 0.3, 0.6], neighbors: [5, null], steps: [1, 2, 3, 5, 8, 11, 15]}
  LCC:      {coder: lcc, lambda: [0.005, 0.01, 0.05, 0.08, 0.1, 0.2, 0.3, 0.4], passes: 3}
  LLC:      {coder: llc, neighbors: [3, 5, 7, 10, 30, 50, 100, 200, 400], ridge: 0.03}
  LSGC+LLC: {coder: llc, neighbors: [3, 5, 7], steps: [1, 2, 3, 5, 8, 11, 15]}
  SC:       {coder: sc, lambda: [0.005, 0.01, 0.05, 0.08, 0.1, 0.2, 0.3, 0.4], passes: 3}
  RSC:      {coder: rsc, alpha: [0.01, 0.1, 1], lambda: [0.1, 0.3], passes: 3}
  LSGC+SC:  {coder: sc, lambda: [0.1, 0.2, 0.4], steps: [1, 2, 3, 5, 8, 11, 15]}
