"""The model behind `LSGCClustering`: groups of atoms that the random walk seldom leaves."""
