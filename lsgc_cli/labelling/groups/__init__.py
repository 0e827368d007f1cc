"""The model behind `LSGCClustering`: groups of atoms that the random walk seldom leaves.

The model's constants were chosen on the datasets that docs/measurements.md names under "Groups".
"""
