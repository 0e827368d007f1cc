# Table VIII of the LSGC paper: clustering of random subsets of Digit's classes.
# Each method has the grid point that did best in pilots/digit-clustering.yaml.
task: clustering
dataset: digit
preprocess: [range, {pca: 0.98}]
seeds: 50
clusters: [2, 3, 4, 5, 6, 7, 8, 9, 10]
methods:  # Below 1, `atoms` is a share of the rows.
  Kmeans:   {coder: raw}
  NCUT:     {coder: raw, clusterer: ncut}
  LLC:      {coder: llc, atoms: 0.0125, neighbors: 5, ridge: 0.03}
  LSGC+LLC: {coder: llc, atoms: 0.1, neighbors: 3, steps: 30}
  SP:       {coder: sc, atoms: 0.025, lambda: 0.05, passes: 3}
  RSP:      {coder: rsc, atoms: 0.0125, alpha: 10, lambda: 0.3, passes: 3}
  LSGC+SP:  {coder: sc, atoms: 0.1, lambda: 0.3, steps: 8}
