# The coders of ../mnist.yaml and `auto`, beside standard baselines. No column sees a test label.
name: peers-mnist
task: classification
dataset: mnist
preprocess: [range]
seeds: 20
labels_per_class: [5, 30]
dictionary:
  sizes: [128, 1024]  # The two ends of the paper's range.
  draws: 2
  select: cv
methods:
  SAC:       {coder: sac, sigma: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]}
  LSGC+SAC:  {coder: sac, sigma: [0.1, 0.3, 0.6], neighbors: [5, null], steps: [1, 2, 3, 5, 8, 11, 15]}
  LLC:       {coder: llc, neighbors: [3, 5, 7, 10, 30, 50, 100, 200, 400], ridge: 0.03}
  LSGC+LLC:  {coder: llc, neighbors: [3, 5, 7], steps: [1, 2, 3, 5, 8, 11, 15]}
  SC:        {coder: sc, lambda: [0.005, 0.01, 0.05, 0.08, 0.1, 0.2, 0.3, 0.4], passes: 3}
  RSC:       {coder: rsc, alpha: [0.01, 0.1, 1], lambda: [0.1, 0.3], passes: 3}
  LSGC+SC:   {coder: sc, lambda: [0.1, 0.2, 0.4], steps: [1, 2, 3, 5, 8, 11, 15]}
  auto:      {coder: auto}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees}
  Spreading: {estimator: spreading, preprocess: &directions [range, unit, {pca: 50}, unit]}
  Laplace:   {estimator: laplace, preprocess: *directions}
  Poisson:   {estimator: poisson, preprocess: *directions}
