# The few-label suite: `auto` beside the baselines, with 50 labels drawn at random.
task: classification
dataset: mammography
preprocess: [standardize]
seeds: 20
labels: [50]
methods:
  auto:      {coder: auto, preprocess: []}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees, preprocess: []}
  Spreading: {estimator: spreading}
  Laplace:   {estimator: laplace}
  Poisson:   {estimator: poisson}
