"""Every exported name documents its arguments and results, and has an example that runs."""

import doctest
import inspect
import re

import pytest

import lsgc_cli
from lsgc_cli.api import ResultSet
from lsgc_cli.encoding import TableEncoder

EXPORTED = [*(getattr(lsgc_cli, name) for name in lsgc_cli.__all__), ResultSet, TableEncoder]
each_exported = pytest.mark.parametrize("exported", EXPORTED, ids=lambda each: each.__name__)


def sections(documented):
    """The text under each heading of a docstring in NumPy's style."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(documented), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(section):
    """The names that a section describes. One entry may have several, parted by commas."""
    headings = re.findall(r"^(\S.*?)(?: :.*)?$", section, flags=re.MULTILINE)
    return {name.strip("* ") for heading in headings for name in heading.split(",")}


@each_exported
def test_every_argument_is_described(exported):
    described = entries(sections(exported).get("Parameters", ""))
    assert described == set(inspect.signature(exported).parameters)


@each_exported
def test_the_result_is_described(exported):
    assert ("Attributes" if inspect.isclass(exported) else "Returns") in sections(exported)


@each_exported
def test_the_example_runs_by_itself_in_an_empty_folder(exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LSGC_DATA_DIR", raising=False)
    text = sections(exported)["Examples"]
    example = doctest.DocTestParser().get_doctest(text, {}, exported.__name__, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(example).failed == 0
    assert any(step.want for step in example.examples), "the example shows no result"
