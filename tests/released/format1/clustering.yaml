task: clustering
dataset: {path: digits.csv, label: digit}
seeds: 2
clusters: [2, 4]
restarts: 3
methods:
  NCUT:     {coder: raw, clusterer: ncut}
  LSGC+LLC: {coder: llc, neighbors: 3, steps: [2, 8]}
