# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: kind
category: [count]
balanced: true
history:
  sha256: 0e0fbe7aa28701b3f3b29e4df74edcd4a2951077ec878feecff783bd34d1ae93
  source: db8ee6114bc18153
  labels: 36
  rounds:
  - [36, 0.002215]
