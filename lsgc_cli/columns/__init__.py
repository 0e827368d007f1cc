"""The kinds of column: how each is recognised, parsed, encoded as features and shown.

A *cell* is what a file holds, such as "1.500,25 €", and a *value* is what the cell means, such as
1500.25. A *gap* is a missing value. A *misfit* is a cell that its column cannot parse.

- `schema` decides the kind of each column of a table. Start reading there.
- `base` defines `Column`, which every kind extends, and `detection` chooses among the kinds that
  are not numbers.
- `number`, `date`, `category`, `text` and `picture` define the kinds. `left_out` defines the kind
  that gives no features.
- `written_numbers` splits cells into sign, digits and units. `units` finds a column's unit, and
  `decimal_mark` finds a file's decimal mark.
- `cells` converts cells to text and lists the marks of a gap. `picture_files` opens pictures.

The thresholds and sample sizes in this package were set by judgement and not tuned, unless a
constant's docstring gives a reason for its size.
"""
