"""The model behind `LSGCClassifier`: several experts, and the weights that combine them.

An *expert* is one base classifier (`experts`, `linear`, `forest`). A *committee* stacks the experts
(`committee`, with the arithmetic in `stacking`). `feature_classifier` chooses the committee that
suits the rows, and `linked` adds given links to it. docs/models.md gives the equations.

The constants that shape the model were set during development, by test error on the datasets that
docs/measurements.md names. Unless a constant's docstring says otherwise, no separate search for its
value is on record.
"""
