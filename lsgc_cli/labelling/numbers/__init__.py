"""The model behind `LSGCRegressor`: a weighted average of Gaussian processes and extra trees.

The model was developed on the datasets that docs/measurements.md lists under "Numbers" without a
dagger. The constants in this package date from that work. No search for any one of them is on
record, so take them as set by judgement.
"""
