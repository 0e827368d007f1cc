name: clustering
task: clustering
dataset: {label: digit, path: ../../digits.csv}
preprocess:
- range
- {pca: 0.98}
seeds: 2
dictionary:
  sizes: [0.25]
  sample: 20000
clusters: [2, 4]
restarts: 3
methods:
  NCUT: {coder: raw, clusterer: ncut}
  LSGC+LLC:
    coder: llc
    neighbors: 3
    ridge: 0.0001
    clusterer: kmeans
    steps: [2, 8]
