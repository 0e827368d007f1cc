# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: price
encoding: cp1252
decimal: ','
take_as: numbers
history:
  sha256: 5531a76527938663a80d6f76caa5a468e81752c3ae2e6004d510a66755024467
  source: 620fb06cb5189a6f
  labels: 36
  rounds:
  - [36, 1.817]
