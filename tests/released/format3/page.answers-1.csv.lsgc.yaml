# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: kind
history:
  sha256: c87b70fb631d9385bd2832047f65a1edd09b0313c5582eba9cd80ce22b7d7c11
  source: db8ee6114bc18153
  labels: 47
  answered: true
  chosen: true
  rounds:
  - [36, 0.003335]
  - [42, 0.00128]
