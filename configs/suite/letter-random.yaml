# The few-label suite: `auto` beside the baselines, with 260 labels drawn at random.
task: classification
dataset: letter
preprocess: [range]
seeds: 20
labels: [260]
methods:
  auto:      {coder: auto}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees}
  Spreading: {estimator: spreading}
  Laplace:   {estimator: laplace}
  Poisson:   {estimator: poisson}
