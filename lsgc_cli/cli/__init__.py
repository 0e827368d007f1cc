"""The ``lsgc`` command. Each subcommand parses its flags, calls the library and prints.

A subcommand imports the numerical libraries inside its function, so that ``--help`` stays quick.

The subcommands are in these modules:

- `init`, `run`, `cluster` (submit and status) and `data` set up and run experiments.
- `table`, `compare`, `plot`, `report` and `figure` show results.
- `web`, `suggest`, `label`, `audit`, `merge` and `group` label a user's table.

They share the following:

- `help_layout` groups flags and commands under headings in ``--help``, and adds examples.
- `failures` turns an error into one line and an exit status.
- `terminal` prints messages and handles signals.
- `options` has the general flags, and `table_options` has those that describe a user's table.
- `reading` reads stored results, and `printing` renders them as tables.
- `progress` reports on an experiment before and after it is computed.
- `findings` prints what a worksheet has found, such as its estimated error or an audit.
- `ask` asks for labels in the terminal, and `row_view` shows each row there.
"""

import logging

import click

from lsgc_cli.cli import (
    audit,
    cluster,
    compare,
    data,
    figure,
    group,
    init,
    label,
    merge,
    plot,
    report,
    run,
    suggest,
    table,
    web,
)
from lsgc_cli.cli.failures import FailureReportingGroup


@click.group(
    cls=FailureReportingGroup,
    context_settings={"help_option_names": ["-h", "--help"]},
    examples={
        "Write the shipped configs, to start with experiments.": "lsgc init",
        "Label the rows of your own table in a browser.": "lsgc web tickets.csv -o labelled.csv",
    },
)
@click.version_option(package_name="lsgc")
def main() -> None:
    """Learn from few labels by feature coding: Local Similarities, Global Coding.

    For a first experiment, run `lsgc init` and then `lsgc run configs/quickstart.yaml`. For the
    arguments and flags of a command, run `lsgc COMMAND --help`.
    """
    logging.basicConfig(format="warning: %(message)s")


main.add_section(
    "Running experiments", [init.init, run.run, cluster.submit, cluster.status, data.data]
)
main.add_section(
    "Showing results", [table.table, compare.compare, plot.plot, report.report, figure.figure]
)
main.add_section(
    "Labelling your data",
    [web.web, suggest.suggest, label.label, audit.audit, merge.merge, group.group],
)
