# The few-label suite: `auto` beside the baselines, with 200 labels drawn at random.
task: classification
dataset: coil20
preprocess: [range]
seeds: 20
labels: [200]
methods:
  auto:      {coder: auto}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees}
  Spreading: {estimator: spreading, preprocess: &directions [range, unit, {pca: 50}, unit]}
  Laplace:   {estimator: laplace, preprocess: *directions}
  Poisson:   {estimator: poisson, preprocess: *directions}
