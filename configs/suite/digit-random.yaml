# The few-label suite: `auto` beside the baselines, with 100 labels drawn at random.
task: classification
dataset: digit
preprocess: [range]
seeds: 20
labels: [100]
methods:
  auto:      {coder: auto}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees}
  Spreading: {estimator: spreading}
  Laplace:   {estimator: laplace}
  Poisson:   {estimator: poisson}
