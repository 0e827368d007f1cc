# The few-label suite: `auto` beside the baselines, with 770 labels drawn at random.
task: classification
dataset: {name: banking77, part: test, embed: sentence-transformers/all-MiniLM-L6-v2}
preprocess: []
seeds: 20
labels: [770]
methods:
  auto:      {coder: auto}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees}
  Spreading: {estimator: spreading}
  Laplace:   {estimator: laplace}
  Poisson:   {estimator: poisson}
