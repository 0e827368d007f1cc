# How lsgc reads and fits the table beside this file. A flag overrides each key.
format: 3
label: fee
history:
  sha256: 5b217cf6d6b9a7c19f6a91de43841282e442566be3347e47c47340c4622efe45
  source: ca84eb7a93c06438
  labels: 36
  rounds:
  - [36, 0.003308]
