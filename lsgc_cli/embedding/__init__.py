"""SDCR-DAGE and its baselines: arrays in, arrays out. Rows are samples."""
