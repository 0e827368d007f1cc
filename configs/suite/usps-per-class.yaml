# The few-label suite: `auto` beside the baselines, with as many labels in every class.
task: classification
dataset: usps
preprocess: [range]
seeds: 20
labels_per_class: [5]
methods:
  auto:      {coder: auto}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees}
  Spreading: {estimator: spreading, preprocess: &directions [range, unit, {pca: 50}, unit]}
  Laplace:   {estimator: laplace, preprocess: *directions}
  Poisson:   {estimator: poisson, preprocess: *directions}
