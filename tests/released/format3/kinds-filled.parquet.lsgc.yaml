# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: kind
category: [count]
balanced: true
history:
  sha256: 25b0b2a4dfecb5392503157e7103b911fe8b5f57181bb1d257a218d9441bdf0f
  source: db8ee6114bc18153
  labels: 36
  rounds:
  - [36, 0.002215]
