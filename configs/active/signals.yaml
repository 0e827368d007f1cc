# Ways of choosing labels, on pictures, signals and text. Each spends about five labels for every
# class, in four rounds, and the same classifier learns from them. peers.py says what it needs.
task: classification
seeds: 10
dictionary: {draws: 10}
holdout: 0.33
preprocess: []
methods:
  Suggest:   {coder: auto, query: suggest}
  Random:    {coder: auto}
  Margin:    {coder: auto, query: margin}
  Medoids:   {coder: auto, query: {strategy: medoids, preprocess: [range, unit, {pca: 50}, unit]}}
  TypiClust: {coder: auto, query: peers.TypiClust}
  VOpt:
    coder: auto
    query: {strategy: peers.GraphLearning, params: {rule: var_opt}}
  MC-VOpt:
    coder: auto
    query: {strategy: peers.GraphLearning, params: {rule: model_change_var_opt}}
vary:
  data:
    digit: &ten_classes
      dataset: digit
      active.batch: 13
      labels: [13, 26, 39, 52]
    usps: {<<: *ten_classes, dataset: usps}
    mnist: {<<: *ten_classes, dataset: mnist, holdout: 0.9}    # That leaves 7000 rows.
    coil20:
      dataset: coil20
      active.batch: 25
      labels: [25, 50, 75, 100]
    letter: &letters
      dataset: letter
      holdout: 0.7                                             # That leaves 6000 rows.
      active.batch: 33
      labels: [33, 66, 99, 132]
      methods.Medoids.query.preprocess: [standardize]
    isolet:
      <<: *letters
      dataset: isolet
      holdout: 0.33
      methods.Medoids.query.preprocess: [center, unit, {pca: 50}, unit]
    pcmac:
      dataset: pcmac
      active.batch: 3
      labels: [3, 6, 9, 12]
      methods.Medoids.query.preprocess: [log, tfidf, {pca: 50}, unit]
    banking77:
      dataset: {name: banking77, part: test, embed: sentence-transformers/all-MiniLM-L6-v2}
      active.batch: 97
      labels: [97, 194, 291, 388]
      methods.Medoids.query.preprocess: []
      methods.VOpt.query.params.eigenvectors: 154
      methods.MC-VOpt.query.params.eigenvectors: 154
