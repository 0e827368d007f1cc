"""Dictionaries, coders and the walk: arrays in, arrays out. Rows are samples or atoms."""
