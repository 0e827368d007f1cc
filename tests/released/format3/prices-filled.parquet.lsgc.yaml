# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: price
ignore: [note]
take_as: numbers
history:
  sha256: 03786beedf985d668494c4db519018b60b4756d0f5b9464622f4360804c9c35b
  source: 8c74c6c0ad2a41d2
  labels: 36
  rounds:
  - [36, 1.817]
