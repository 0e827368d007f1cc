# Ways of choosing labels, on everyday tables. Each spends about five labels for every class, in
# four rounds, and the same classifier learns from them.
task: classification
seeds: 10
dictionary: {draws: 10}
holdout: 0.33
preprocess: []
active: {batch: 3}
labels: [12]
methods:
  Suggest: {coder: auto, query: suggest}
  Random:  {coder: auto}
  Margin:  {coder: auto, query: margin}
  Medoids: {coder: auto, query: {strategy: medoids, preprocess: [standardize]}}
vary:
  data:
    pima:        {dataset: pima}
    sonar:       {dataset: sonar}
    ionosphere:  {dataset: ionosphere}
    phoneme:     {dataset: phoneme}
    german:      {dataset: german}
    banknote:    {dataset: banknote}
    seeds:       {dataset: seeds, active.batch: 4, labels: [16]}
    glass:       {dataset: glass, active.batch: 8, labels: [32]}
    mammography: {dataset: mammography, holdout: 0.5}
    ljubljana:   {dataset: ljubljana}
    adult:       {dataset: adult, holdout: 0.7}
    penguins:    {dataset: penguins, active.batch: 4, labels: [16]}
