# Figure 4 of the LSGC paper: how much the base coder's parameter matters to LSGC.
task: classification
dataset: digit
seeds: 20
labels_per_class: [10]
dictionary:
  sizes: [512]
methods:  # `sweep` keeps a result for every value of its key; the steps are validated for each.
  LSGC+LLC:
    coder: llc
    neighbors: [3, 5, 7, 10, 30, 50]
    steps: [1, 2, 3, 5, 8, 11, 15]
    sweep: neighbors
  LSGC+SC:
    coder: sc
    lambda: [0.05, 0.1, 0.2, 0.3, 0.4]
    steps: [1, 2, 3, 5, 8, 11, 15]
    sweep: lambda
