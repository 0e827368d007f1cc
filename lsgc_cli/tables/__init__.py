"""Reading a user's file as a typed table, and writing it back with labels.

A file is read in three steps. Its bytes become cells in a `RawTable`, the cells are sorted into
labels, features and lsgc's own columns by a `Table`, and `lsgc_cli.columns` parses the features.
Start reading at `table`.

From bytes to cells
    `readers` chooses a reader: `delimited` (with `separators`, `lists_of_texts` and `quotes`),
    `workbooks` (with `sheet_size`), `json_files`, `parquet_files`, `arff_files` or `folders`.
    They use `sources` to open files, `limits` to refuse large ones and `raw_table` to find the
    header. `layout` holds the user's options, and `other_formats` advises on unsupported files.
From cells to a table
    `table` uses `column_names`, `rows`, `nested` and `feature_columns` to select cells, and
    `plausibility` to warn of suspicious ones.
Labels
    `tags`, `label_lists` and `number_labels` read labels that are tags, lists or quantities.
    `spelling` and `same_numbers` tell whether two labels are the same.
Who gave each label
    `record` holds that, `record_import` infers it from the cells, and `own_columns` names the
    columns in which lsgc keeps it. `journal` logs each answer, `journal_reading` reads the log,
    and `reconciling` decides between the log and the table.
The identity of rows
    `keys` gives each row a stable id. `matching` and `pairing` find a table's rows in another.
Writing
    `writers` writes a `draft` in each format. Workbooks need `workbook_writer`, `workbook_cells`
    and `workbook_losses`.
Other tables
    `config_tables` reads the links, splits and published figures that a config names.

Throughout, a row's *position* counts from 0 in an array, and its *number* is what a spreadsheet
shows. The thresholds and sample sizes in this package were set by judgement and not tuned, unless a
constant's docstring gives a reason for its size.
"""
