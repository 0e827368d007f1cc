# Table VII of the LSGC paper: clustering of random subsets of COIL20's classes.
# Each method has the grid point that did best in pilots/coil20-clustering.yaml.
task: clustering
dataset: coil20
preprocess: [range, {pca: 0.98}]
seeds: 50
clusters: [2, 4, 6, 8, 10, 12, 14, 16, 18, 20]
methods:  # Below 1, `atoms` is a share of the rows.
  Kmeans:   {coder: raw}
  NCUT:     {coder: raw, clusterer: ncut}
  LLC:      {coder: llc, atoms: 0.25, neighbors: 30, ridge: 0.03}
  LSGC+LLC: {coder: llc, atoms: 0.5, neighbors: 3, steps: 30}
  SP:       {coder: sc, atoms: 0.03, lambda: 0.05, passes: 3}
  RSP:      {coder: rsc, atoms: 0.06, alpha: 10, lambda: 0.1, passes: 3}
  LSGC+SP:  {coder: sc, atoms: 0.5, lambda: 0.3, steps: 60}
