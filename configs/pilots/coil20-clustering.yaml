# The sweep that chose the grid points of ../coil20-clustering.yaml, by mean NMI.
name: coil20-clustering-pilot
task: clustering
dataset: coil20
seeds: 3
clusters: [4, 12, 20]
dictionary:
  sizes: [0.03, 0.06, 0.125, 0.25, 0.5]
methods:
  LLC:      {coder: llc, neighbors: [3, 5, 10, 30, 50, 100], ridge: 0.03}
  LSGC+LLC: {coder: llc, neighbors: 3, steps: [3, 8, 15, 30, 60, 120]}
  SP:       {coder: sc, lambda: [0.05, 0.1, 0.2, 0.3, 0.4, 0.6], passes: 3}
  RSP:      {coder: rsc, alpha: [0.1, 1, 10], lambda: [0.1, 0.3], passes: 3}
  LSGC+SP:  {coder: sc, lambda: 0.3, steps: [3, 8, 15, 30, 60, 120]}
