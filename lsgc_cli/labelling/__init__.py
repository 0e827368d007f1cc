"""Models that learn from many rows and few labels, and need no tuning.

The estimators are in `classifier`, `tagger`, `regressor` and `clustering`. All of them build on
`representation`, which is learnt without labels. docs/models.md gives the equations.
"""
