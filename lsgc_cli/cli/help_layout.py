"""The layout of ``--help``: flags and commands under headings, followed by examples.

Declare a command with ``cls=Command`` or ``cls=Group``, and each of its flags with
``Heading.NAME.option(...)`` in place of ``click.option(...)``. Parsing is left to click.
A flag without a heading is listed under "Other options". A command with few flags needs none.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_MAX_UNGROUPED_FLAGS = 5
"""A command with at most this many flags, counting ``--help``, shows them in one plain list."""


class Heading(Enum):
    """The purposes by which flags are grouped, in the order in which ``--help`` shows them."""

    OWN_DATA = "A config for your own data"
    WORK = "What to compute"
    FOLDERS = "Folders"
    RUNNING = "Running"
    RESOURCES = "SLURM resources, which override the config's `slurm` keys"
    OUTPUT = "Output"
    SERVER = "The server"
    QUESTIONS = "Rows to label"
    GROUPS = "Groups"
    AXES = "Axes"
    COMPARISON = "What to compare"
    SELECTION = "Choosing rows and columns"
    ARRANGEMENT = "Joining experiments in one table"
    CELLS = "What each cell shows"
    FORMAT = "Format"
    LATEX = "LaTeX, with --format latex"
    LABELS = "Labels"
    MODEL = "The model"
    COLUMNS = "Columns"
    READING = "Reading the table"
    OTHER = "Other options"

    def option(self, *names: str, **attributes: Any) -> Decorator:
        """Declare a flag as `click.option` does, to be listed under this heading."""
        return click.option(*names, cls=_Option, heading=self, **attributes)


class _Option(click.Option):
    """A flag that knows its heading."""

    def __init__(self, *args: Any, heading: Heading, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.heading = heading


class Command(click.Command):
    """A command whose help groups its flags under headings and ends with examples.

    `examples` maps a sentence that says what an example does to its whole command line.
    """

    def __init__(self, *args: Any, examples: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.examples = examples

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        if len(flags) <= _MAX_UNGROUPED_FLAGS:
            super().format_options(ctx, formatter)
            return
        entries: dict[Heading, list[tuple[str, str]]] = {heading: [] for heading in Heading}
        for flag in flags:
            heading = flag.heading if isinstance(flag, _Option) else Heading.OTHER
            if entry := flag.get_help_record(ctx):
                entries[heading].append(entry)
        for heading in Heading:
            if entries[heading]:
                with formatter.section(heading.value):
                    formatter.write_dl(entries[heading])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples" if len(self.examples) > 1 else "Example"):
            for number, (purpose, command_line) in enumerate(self.examples.items()):
                if number > 0:
                    formatter.write_paragraph()
                formatter.write_text(purpose)
                # A command line is never wrapped, so that it can be copied.
                formatter.write(f"    {command_line}\n")


class Group(click.Group, Command):
    """A `Command` with subcommands, which its help can list under headings."""

    command_class = Command

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._sections: dict[str, list[click.Command]] = {}

    def add_section(self, heading: str, commands: list[click.Command]) -> None:
        """Add subcommands that are listed under a heading, in the given order.

        A group that has sections lists only the commands in them.
        """
        self._sections[heading] = commands
        for command in commands:
            self.add_command(command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = self._sections or {"Commands": list(self.commands.values())}
        name_width = max(map(len, self.commands))  # Lines up the summaries of all sections.
        for heading, commands in sections.items():
            entries = [(f"{cmd.name:{name_width}}", _summary(cmd)) for cmd in commands]
            with formatter.section(heading):
                formatter.write_dl(entries)


def _summary(command: click.Command) -> str:
    """Return the first line of a command's docstring, which click itself might cut short."""
    return (command.help or "").partition("\n")[0]
