"""What all the mathematics shares: neighbours, k-means, row helpers, compiled kernels."""
