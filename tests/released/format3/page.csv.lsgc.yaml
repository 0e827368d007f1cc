# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: kind
history:
  sha256: 1133b08a0615f5a50464abc77ec0f6c46fba7c8883cda40d156c06862ac085fd
  source: db8ee6114bc18153
  labels: 42
  answered: true
  chosen: true
  rounds:
  - [36, 0.003335]
  - [42, 0.00128]
