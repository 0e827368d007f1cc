name: digit-clustering
task: clustering
dataset: digit
preprocess:
- range
- {pca: 0.98}
seeds: 50
save_predictions: false
dictionary:
  sizes: [0.25]
  sample: 20000
clusters: [2, 3, 4, 5, 6, 7, 8, 9, 10]
restarts: 20
metrics: [nmi, ac]
methods:
  Kmeans: {coder: raw, clusterer: kmeans}
  NCUT: {coder: raw, clusterer: ncut}
  LLC: {coder: llc, neighbors: 5, ridge: 0.03, atoms: 0.0125, clusterer: kmeans}
  LSGC+LLC: {coder: llc, neighbors: 3, ridge: 0.0001, steps: 30, atoms: 0.1, clusterer: kmeans}
  SP: {coder: sc, lambda: 0.05, passes: 3, atoms: 0.025, clusterer: kmeans}
  RSP: {coder: rsc, alpha: 10.0, lambda: 0.3, passes: 3, atoms: 0.0125, clusterer: kmeans}
  LSGC+SP: {coder: sc, lambda: 0.3, passes: 0, steps: 8, atoms: 0.1, clusterer: kmeans}
