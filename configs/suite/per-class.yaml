# The few-label suite: `auto` beside the baselines, with 5 labels in every class.
task: classification
seeds: 20
labels_per_class: [5]
preprocess: [standardize]
methods:
  auto:      {coder: auto, preprocess: []}
  Logistic:  {estimator: logistic}
  kNN:       {estimator: knn}
  Trees:     {estimator: trees, preprocess: []}
  Spreading: {estimator: spreading}
  Laplace:   {estimator: laplace}
  Poisson:   {estimator: poisson}
vary:
  data:
    pima:        {dataset: pima}
    sonar:       {dataset: sonar}
    ionosphere:  {dataset: ionosphere}
    phoneme:     {dataset: phoneme}
    german:      {dataset: german}
    banknote:    {dataset: banknote}
    seeds:       {dataset: seeds}
    glass:       {dataset: glass}
    mammography: {dataset: mammography}
    ljubljana:   {dataset: ljubljana}
    adult:       {dataset: adult}
    penguins:    {dataset: penguins}
    pcmac:       {dataset: pcmac, preprocess: [log, tfidf]}
    isolet:      {dataset: isolet, preprocess: [center, unit]}
    banking77:
      dataset: {name: banking77, part: test, embed: sentence-transformers/all-MiniLM-L6-v2}
      preprocess: []
      labels_per_class: [1, 5]
    digit: &pixels
      dataset: digit
      preprocess: [range]
      methods.auto: {coder: auto}
      methods.Trees: {estimator: trees}
    letter: {<<: *pixels, dataset: letter}
    usps: &large_pictures
      <<: *pixels
      dataset: usps
      methods.Spreading.preprocess: &directions [range, unit, {pca: 50}, unit]
      methods.Laplace.preprocess: *directions
      methods.Poisson.preprocess: *directions
    coil20: {<<: *large_pictures, dataset: coil20}
    mnist: {<<: *large_pictures, dataset: mnist, dictionary.draws: 2}
