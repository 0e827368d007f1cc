# The sweep that chose the grid points of ../digit-clustering.yaml, by mean NMI.
name: digit-clustering-pilot
task: clustering
dataset: digit
seeds: 3
clusters: [3, 6, 10]
dictionary:
  sizes: [0.006, 0.0125, 0.025, 0.05, 0.1]
methods:
  LLC:      {coder: llc, neighbors: [3, 5, 10, 30, 50, 100], ridge: 0.03}
  LSGC+LLC: {coder: llc, neighbors: 3, steps: [3, 8, 15, 30, 60, 120]}
  SP:       {coder: sc, lambda: [0.05, 0.1, 0.2, 0.3, 0.4, 0.6], passes: 3}
  RSP:      {coder: rsc, alpha: [0.1, 1, 10], lambda: [0.1, 0.3], passes: 3}
  LSGC+SP:  {coder: sc, lambda: 0.3, steps: [3, 8, 15, 30, 60, 120]}
