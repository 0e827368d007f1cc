# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: price
ignore: [note]
take_as: numbers
history:
  sha256: f8163f250e4694db31040ca7df7a166a9b88d18543ca516b5fe1b060b4deec6a
  source: 8c74c6c0ad2a41d2
  labels: 36
  rounds:
  - [36, 1.817]
