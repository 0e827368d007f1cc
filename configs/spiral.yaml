# Figure 2 of the LSGC paper: ridge regression on a spiral, from 100 labelled points.
task: regression
dataset: {name: spiral, turns: 4}
seeds: 20
labels: [100]
dictionary:
  sizes: [512]
  draws: 5
methods:
  SAC:      {coder: sac, sigma: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]}
  LSGC+SAC: {coder: sac, sigma: [0.1, 0.3, 0.6], neighbors: 5, steps: [1, 3, 8, 15, 30, 60, 120, 240]}
  LLC:      {coder: llc, neighbors: [3, 5, 7, 10, 30, 50, 100, 200, 400], ridge: 0.03}
  LSGC+LLC: {coder: llc, neighbors: [3, 5, 7], steps: [1, 3, 8, 15, 30, 60, 120, 240]}
