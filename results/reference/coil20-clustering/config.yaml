name: coil20-clustering
task: clustering
dataset: coil20
preprocess:
- range
- {pca: 0.98}
seeds: 50
save_predictions: false
dictionary:
  sizes: [0.25]
  sample: 20000
clusters: [2, 4, 6, 8, 10, 12, 14, 16, 18, 20]
restarts: 20
metrics: [nmi, ac]
methods:
  Kmeans: {coder: raw, clusterer: kmeans}
  NCUT: {coder: raw, clusterer: ncut}
  LLC: {coder: llc, neighbors: 30, ridge: 0.03, atoms: 0.25, clusterer: kmeans}
  LSGC+LLC: {coder: llc, neighbors: 3, ridge: 0.0001, steps: 30, atoms: 0.5, clusterer: kmeans}
  SP: {coder: sc, lambda: 0.05, passes: 3, atoms: 0.03, clusterer: kmeans}
  RSP: {coder: rsc, alpha: 10.0, lambda: 0.1, passes: 3, atoms: 0.06, clusterer: kmeans}
  LSGC+SP: {coder: sc, lambda: 0.3, passes: 0, steps: 60, atoms: 0.5, clusterer: kmeans}
