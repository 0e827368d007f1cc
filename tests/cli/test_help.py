"""The help of every command: its flags, its summary and its examples."""

import re
import shlex

import click
import pytest
from click.testing import CliRunner

from lsgc_cli.cli import main

WIDTH = 80


def commands_under(command, words=()):
    """Yield a command and all those below it, each with the words that name it after `lsgc`."""
    yield words, command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from commands_under(subcommand, (*words, name))


COMMANDS = dict(commands_under(main))
every_command = pytest.mark.parametrize(
    "words", COMMANDS, ids=lambda words: " ".join(["lsgc", *words])
)


def help_of(words):
    arguments = [*words, "--help"]
    result = CliRunner().invoke(main, arguments, prog_name="lsgc", terminal_width=WIDTH - 2)
    assert result.exit_code == 0, result.output
    return result.output


def entries_in(text):
    """Return the heading and the first column of each entry in a help's lists."""
    entries = []
    for heading, body in re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.MULTILINE):
        if not heading.startswith("Example"):
            terms = re.findall(r"^  (\S+(?: \S+)*)", body, re.MULTILINE)
            entries += [(heading, term) for term in terms]
    return entries


def parse(command_line):
    """Parse a command line without running it, and return the words that name its command."""
    program, *arguments = shlex.split(command_line)
    assert program == "lsgc"
    words = ()
    while isinstance(COMMANDS[words], click.Group):
        words += (arguments.pop(0),)
    COMMANDS[words].make_context(words[-1], arguments, resilient_parsing=False).close()
    return words


@every_command
def test_every_flag_is_listed_once_with_a_sentence(words):
    text = help_of(words)
    listed = [name for _, term in entries_in(text) for name in re.findall(r"(?<!\S)-[\w-]+", term)]
    names = ["-h", "--help"]
    for flag in COMMANDS[words].params:
        if isinstance(flag, click.Option):
            names += flag.opts + flag.secondary_opts
            assert re.fullmatch(r"[A-Z].*\.( \[default: .*\])?", flag.help or ""), flag.opts
    assert sorted(listed) == sorted(names)


@every_command
def test_a_long_list_of_flags_is_grouped_by_purpose(words):
    entries = entries_in(help_of(words))
    assert len([term for heading, term in entries if heading == "Options"]) <= 5
    assert [term for heading, term in entries if heading == "Other options"] in ([], ["-h, --help"])


@every_command
def test_every_argument_is_explained(words):
    command = COMMANDS[words]
    for argument in command.params:
        if isinstance(argument, click.Argument):
            for name in re.findall(r"[A-Z]+", argument.human_readable_name):
                assert re.search(rf"\b{name}\b", command.help)


@every_command
def test_every_subcommand_is_listed_once_with_its_whole_summary(words):
    text = help_of(words)
    for name, subcommand in getattr(COMMANDS[words], "commands", {}).items():
        summary = subcommand.help.splitlines()[0]
        assert summary.endswith(".")
        assert len(re.findall(rf"^  {name} +{re.escape(summary)}$", text, re.MULTILINE)) == 1


@every_command
def test_the_help_fits_a_terminal_and_ends_with_examples_that_parse(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Parsing needs no file to exist, and must not depend on any.
    text = help_of(words)
    assert max(map(len, text.splitlines())) <= WIDTH
    examples = COMMANDS[words].examples
    assert 1 <= len(examples) <= 2
    for purpose, command_line in examples.items():
        assert f"  {purpose}\n    {command_line}\n" in text
        assert parse(command_line)[: len(words)] == words
    assert text.endswith(f"{command_line}\n")


@pytest.mark.parametrize(
    "command_line", ["lsgc label birds.csv --lable species -o out.csv", "lsgc label birds.csv"]
)
def test_an_example_with_a_wrong_or_missing_flag_would_not_parse(command_line):
    with pytest.raises(click.UsageError):
        parse(command_line)


def test_a_flag_that_a_help_mentions_belongs_to_that_command():
    for words in COMMANDS:
        text = help_of(words)
        listed = " ".join(term for _, term in entries_in(text))
        own_text = re.split(r"^Examples?:$", text, flags=re.MULTILINE)[0]
        assert set(re.findall(r"--\w[\w-]*", own_text)) <= set(re.findall(r"--[\w-]+", listed))
