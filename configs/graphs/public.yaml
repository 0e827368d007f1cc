# The citation graphs on their public split (Yang, Cohen and Salakhutdinov, 2016): 20 labels per
# class, 500 rows for validation and 1000 to score. The split files are written out from
# kimiyoung/planetoid (commit af6abf4, MIT licence). random-splits.yaml says what is needed.
task: classification
repeats: 10
published:
  path: published.csv
  note: >-
    The published figures are those of Kipf and Welling (2017) for GCN, and of Veličković et al.
    (2018) for GAT. Both stop training by the validation rows. Of our columns, auto, GCN, Laplace
    and Poisson have no grid, and so never see those rows' labels.
metrics: [accuracy]
preprocess: []
dictionary: {sizes: [512]}
methods:
  auto:    {coder: auto}
  GCN:     {estimator: gcn.GCN}
  GCN, validated: {estimator: gcn.GCN, params: {epochs: [50, 100, 200]}}
  SGC:
    estimator: logistic
    params: {C: [1, 10, 100]}
    preprocess: [tfidf, center, {propagate: 2}, unit]
  Laplace: {estimator: laplace}
  Poisson: {estimator: poisson}
  LSGC+LLC:
    coder: llc
    neighbors: [5, 10, 20]
    steps: [1, 3, 8, 15, 30]
    preprocess: [tfidf, {propagate: 2}, unit, {pca: 64}, unit]
vary:
  data:
    cora:     {dataset: cora, splits: cora-split.csv}
    citeseer: {dataset: citeseer, splits: citeseer-split.csv}
