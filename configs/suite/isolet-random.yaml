# The few-label suite: `auto` beside the baselines, with 260 labels drawn at random.
task: classification
dataset: isolet
preprocess: [center, unit]
seeds: 20
labels: [260]
methods:
  auto:      {coder: auto, preprocess: []}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees, preprocess: []}
  Spreading: {estimator: spreading}
  Laplace:   {estimator: laplace}
  Poisson:   {estimator: poisson}
