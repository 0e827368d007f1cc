"""Tables, plots and the HTML report, made from the result files alone.

In a results table, a *column* is a method. A *row* is a tuple of any conditions (such as the noise
of an embedding task), a setting (such as 5 labels per class) and a metric. A *cell* is the mean
over seeds of one method in one row. A *varied key* is a key of a config's `vary`.

Reading
    `results` finds and reads experiments, and is the place to start. `view` and `narrowing` pick
    the part that the user asked for. `key_names` resolves dotted keys, `columns` interprets a
    method's config keys, and `merging` turns a varied key's values into columns.
Tables
    `cells` defines a table apart from its format, and `formats` and `latex` render one. `table`
    builds one experiment's table, and `crossing` one table of several. `timings` and `gains` build
    further tables. `paper` supplies published figures, and `grid_ends` and `joint_notes` notes.
Comparisons
    `comparison` decides what can be compared. `paired` compares methods within a dataset, and
    `ranking` across datasets, both with the tests in `statistics`.
Plots
    `canvas` holds the common style. `curves` computes the points that `lines` draws, with
    `line_styles` and `x_axis`. `diagram` draws the critical-difference diagram, `plots` the plots
    that only the report has, and `group_map` the map of ``lsgc group``.
The report
    `page` fills in the template page.html.
"""
