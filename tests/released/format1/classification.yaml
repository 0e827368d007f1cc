task: classification
dataset: {path: digits.csv, label: digit}
seeds: 2
labels_per_class: [1, 5]
dictionary: {sizes: [12, 24], draws: 2, select: test}
methods:
  OR:       {coder: raw}
  VQ:       {coder: vq, atoms: 12}
  LSGC+SAC: {coder: sac, neighbors: 3, steps: [1, 4]}
  LSGC+LLC: {coder: llc, neighbors: [3, 5], steps: [1, 4]}
  LCC:      {coder: lcc, atoms: 12, passes: 1}
  RSC:      {coder: rsc, atoms: 12, alpha: [0.1, 1]}
  auto:     {coder: auto}
