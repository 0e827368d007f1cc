# The few-label suite: `auto` beside the baselines, with 60 labels drawn at random.
task: classification
dataset: glass
preprocess: [standardize]
seeds: 20
labels: [60]
methods:
  auto:      {coder: auto, preprocess: []}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees, preprocess: []}
  Spreading: {estimator: spreading}
  Laplace:   {estimator: laplace}
  Poisson:   {estimator: poisson}
