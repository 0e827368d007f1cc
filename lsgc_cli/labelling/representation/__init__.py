"""What is learnt from the rows before any label is known: features, atoms and their graph.

Start with `space`, whose `Space` holds all of it. Nothing here imports from the packages that use
labels.

The constants that shape the models were set during development, by test error on the datasets that
docs/measurements.md names. Unless a constant's docstring says otherwise, no separate search for its
value is on record.
"""
