# The few-label suite: `auto` beside the baselines, with as many labels in every class.
task: classification
dataset: mammography
preprocess: [standardize]
seeds: 20
labels_per_class: [5]
methods:
  auto:      {coder: auto, preprocess: []}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees, preprocess: []}
  Spreading: {estimator: spreading}
  Laplace:   {estimator: laplace}
  Poisson:   {estimator: poisson}
