"""The model behind `LSGCTagger`: kernel ridge regression for all tags at once.

The model was developed on the datasets that docs/measurements.md lists under "Tags" without a
dagger. Where no other source is given for a constant in this package, take it as set by judgement.
"""
