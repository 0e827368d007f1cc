# Figure 4 of the LSGC paper: how much the base coder's parameter matters to LSGC.
task: classification
dataset: digit
seeds: 20
labels_per_class: [10]
dictionary:
  sizes: [512]
methods:
  k=3:         {coder: llc, neighbors: 3, steps: [1, 2, 3, 5, 8, 11, 15]}
  k=5:         {coder: llc, neighbors: 5, steps: [1, 2, 3, 5, 8, 11, 15]}
  k=7:         {coder: llc, neighbors: 7, steps: [1, 2, 3, 5, 8, 11, 15]}
  k=10:        {coder: llc, neighbors: 10, steps: [1, 2, 3, 5, 8, 11, 15]}
  k=30:        {coder: llc, neighbors: 30, steps: [1, 2, 3, 5, 8, 11, 15]}
  k=50:        {coder: llc, neighbors: 50, steps: [1, 2, 3, 5, 8, 11, 15]}
  lambda=0.05: {coder: sc, lambda: 0.05, steps: [1, 2, 3, 5, 8, 11, 15]}
  lambda=0.1:  {coder: sc, lambda: 0.1, steps: [1, 2, 3, 5, 8, 11, 15]}
  lambda=0.2:  {coder: sc, lambda: 0.2, steps: [1, 2, 3, 5, 8, 11, 15]}
  lambda=0.3:  {coder: sc, lambda: 0.3, steps: [1, 2, 3, 5, 8, 11, 15]}
  lambda=0.4:  {coder: sc, lambda: 0.4, steps: [1, 2, 3, 5, 8, 11, 15]}
