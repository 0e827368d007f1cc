# A first try, offline: three coders on handwritten digits, each beside its LSGC form.
task: classification
dataset: digit
seeds: 20
labels_per_class: [5, 10]
dictionary:
  sizes: [1024]
methods:  # The table's columns. A list is a grid to validate; `steps` turns the walk on.
  OR:       {coder: raw}
  SAC:      {coder: sac, sigma: [0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 1]}
  LSGC+SAC: {coder: sac, sigma: [0.1, 0.3, 0.6], neighbors: 5, steps: [1, 2, 3, 5, 8, 11, 15]}
  LLC:      {coder: llc, neighbors: [3, 5, 10, 30, 100], ridge: 0.03}
  LSGC+LLC: {coder: llc, neighbors: [3, 5, 7], steps: [1, 2, 3, 5, 8, 11, 15]}
  SC:       {coder: sc, lambda: [0.05, 0.1, 0.2, 0.4], passes: 3, atoms: 128}  # Best on few atoms.
  LSGC+SC:  {coder: sc, lambda: [0.1, 0.2, 0.4], steps: [1, 2, 3, 5, 8, 11, 15]}
