# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: kind
category: [count]
balanced: true
history:
  sha256: 73dcc871dbfb31a9be0583ffa802b855890d2edaf9e75cd20fac9d9e26e28deb
  source: db8ee6114bc18153
  labels: 36
  rounds:
  - [36, 0.002215]
