"""Reading and writing YAML, with limits on its size.

Scalars follow YAML 1.2, so that ``1e-3`` is a number while ``12:00:00`` and ``no`` are text.
Keys are always text, and may not repeat.
"""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from lsgc_cli.errors import InputError

# These limits stop a damaged file from exhausting memory or the stack. They were set by judgement.
MAX_CHARACTERS = 200_000
"""The default limit on a file's length."""
MAX_DEPTH = 20
"""The most levels of nesting."""
MAX_NODES = 100_000
"""The default limit on the number of values, counted with every alias expanded."""

_TAG = "tag:yaml.org,2002:"
"""The prefix of YAML's standard type tags."""
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9][0-9_]*",
    "float": r"[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
"""For each type, the pattern of the unquoted scalars that have it. Any other scalar is text."""


class _Loader(yaml.SafeLoader):
    """A loader that limits nesting, and has `_SCALARS` in place of PyYAML's YAML 1.1 rules."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise InputError(f"nested deeper than the limit of {MAX_DEPTH} levels")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


class _Dumper(yaml.SafeDumper):
    """A dumper that quotes any text that YAML 1.1 or `_Loader` would read as another type."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


for _name, _pattern in _SCALARS.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), None)
    _Dumper.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), None)
# PyYAML's own constructor would read 010 as an octal number.
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value))


def _prepare_tree(root: yaml.Node, as_text: bool, most_nodes: int) -> None:
    """Refuse repeated keys and oversized trees, and tag the keys as text, in place.

    With `as_text`, every scalar is tagged as text.

    An alias is visited each time that it is used. So aliases that form a cycle, or that expand to
    a huge tree, run into the limits and are refused.
    """
    pending = [(root, 1)]
    count = 0
    while pending:
        node, depth = pending.pop()
        if as_text and isinstance(node, yaml.ScalarNode):
            node.tag = _TAG + "str"
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            _prepare_keys(node)
            children = [value for _, value in node.value]
        count += len(children)
        if count > most_nodes or depth > MAX_DEPTH:
            raise InputError(
                f"over {most_nodes:,} values or {MAX_DEPTH} levels, once any aliases expand"
            )
        pending += [(child, depth + 1) for child in children]


def _prepare_keys(mapping: yaml.MappingNode) -> None:
    """Tag a mapping's keys as text. Raise an error if one is repeated or is not a scalar."""
    seen = set()
    for key, _ in mapping.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"line {line}: a key must be plain text")
        if key.value in seen:
            raise InputError(f"line {line}: the key {key.value!r} is given twice")
        seen.add(key.value)
        if key.tag != _TAG + "merge":
            key.tag = _TAG + "str"


def parse(text: str, as_text: bool = False, most_nodes: int = MAX_NODES) -> Any:
    """Parse YAML into plain Python values, or raise an InputError of one line.

    With `as_text`, every scalar stays the string that the user wrote, so 010 gives "010".
    """
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _prepare_tree(root, as_text, most_nodes)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(str(error).splitlines()[0]) from None


def read(path: Path, most_characters: int = MAX_CHARACTERS) -> str:
    """Return the text of a UTF-8 file. The message of an error leaves the path to the caller."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(most_characters + 1)
    except OSError as error:
        raise InputError(error.strerror) from None
    except UnicodeError:
        raise InputError("not UTF-8 text; save it as UTF-8") from None
    if len(text) > most_characters:
        raise InputError(f"over the limit of {most_characters:,} characters")
    return text


def dump(values: Any) -> str:
    """Return plain values as YAML that `parse` reads back, with the keys in their given order."""
    return yaml.dump(
        values,
        Dumper=_Dumper,
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
        width=100,
    )
