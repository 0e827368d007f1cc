"""The labelling of one table, apart from any terminal or browser.

The commands and the page both work through this package. It holds all the rules, and they only show
its results. Start with `Worksheet` in `sheet`, which ties the following modules together.

Opening a table
    `settings` defines the settings and the file in which they are saved, and `settings_resolution`
    combines them with a command's flags. `table_reading` reads the table and the *extra tables*,
    which are only learnt from. `leaky_columns` and `table_warnings` check what was read,
    `encoded_tables` turns it into features, and `column_choices` lists how each column was taken.

Kinds of label
    `target` defines the interfaces `Target` and `Fit`, and `target_kind` chooses the target.
    `classes`, `tags` and `numbers` implement `Target`, and each has a `_fit` module beside it.
    `named_labels` holds what classes and tags share, and `tag_warnings` finds slips among tags.

Changing labels
    `keeper` has the `LabelKeeper`, the only object that changes a label or a guess. Its bases are
    in `keeper_state` and `keeper_audit`. `answers` checks an answer, and `class_editing` adds,
    renames and removes classes. `session` saves and refits in the background, on threads from
    `worker`.

Audits
    `audit_sample` draws and records the sample, and `auditing` computes the figures.

Saving and resuming
    `output` writes the table, `locks_and_backups` makes backups and locks, and `external_edits`
    takes in what other programs do to the output. `resuming` goes on with an existing output, into
    which `input_changes` and `input_labels` bring what has changed in the input. `class_folders`
    copies files into a folder for each class.

Several people
    `merge_inputs` lines up their copies of a table, `votes` compares their labels, and `merging`
    writes the result.

Showing rows
    `listing` makes lists of rows to review, `row_content` gives a row's cells and pictures, and
    `column_ranking` ranks the columns. `groups` clusters the rows, and `group_traits` describes
    each group.
"""
