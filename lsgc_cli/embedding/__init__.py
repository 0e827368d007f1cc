"""Supervised linear embeddings: SDCR-DAGE, and the baselines with which its paper compares it.

Each is a scikit-learn transformer that learns a projection from labelled rows.

- `base`: `LinearEmbedding`, which validates the input and applies the projection.
- `graphs`: neighbour graphs within and between classes, and their Laplacians.
- `baselines`: DNE, DAG-DNE and MFA.
- `sdcr`: SDCR-DAGE.

The vectors that pretrained models give for texts and pictures are in `encoding`, not here.
"""
