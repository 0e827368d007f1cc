# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: kind
category: [count]
balanced: true
history:
  sha256: f28552b48e888e988aed22f42ed06ec65d2550b9e43230db910c6c84f9f463de
  source: 73dcc871dbfb31a9
  labels: 36
  rounds:
  - [36, 0.002215]
