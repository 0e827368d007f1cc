# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: price
ignore: [note]
take_as: numbers
history:
  sha256: 7f1a20d639f6d69ec33fe7b8f529b4fa88cdd6d6468e4a82b4501d73ff183b2e
  source: 8c74c6c0ad2a41d2
  labels: 36
  rounds:
  - [36, 1.817]
