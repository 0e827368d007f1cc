"""A classifier that needs no tuning, for many rows and few labels: arrays in, arrays out."""
