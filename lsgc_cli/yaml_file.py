"""YAML as people mean it, within limits.

Scalars follow YAML 1.2, so that ``1e-3`` is a number while ``12:00:00`` and ``no`` are text.
Keys are always text, and may not repeat.
"""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from lsgc_cli.errors import InputError

MAX_CHARACTERS = 200_000
MAX_DEPTH = 20
MAX_NODES = 100_000
"""Counted with every alias expanded."""

_TAG = "tag:yaml.org,2002:"
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9][0-9_]*",
    "float": r"[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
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
    """Quotes text that either YAML 1.1 or `_Loader` would read as something else."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


for _name, _pattern in _SCALARS.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), None)
    _Dumper.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value))


def _check(root: yaml.Node, as_text: bool, most_nodes: int) -> None:
    """Walk the tree as aliases expand it: refuse repeated keys, cycles and explosions."""
    pending, count = [(root, 1)], 0
    while pending:
        node, depth = pending.pop()
        if as_text and isinstance(node, yaml.ScalarNode):
            node.tag = _TAG + "str"
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            seen = set()
            for key, _ in node.value:
                line = key.start_mark.line + 1
                if not isinstance(key, yaml.ScalarNode):
                    raise InputError(f"line {line}: a key must be plain text")
                if key.value in seen:
                    raise InputError(f"line {line}: the key {key.value!r} is given twice")
                seen.add(key.value)
                if key.tag != _TAG + "merge":
                    key.tag = _TAG + "str"
            children = [value for _, value in node.value]
        count += len(children)
        if count > most_nodes or depth > MAX_DEPTH:
            raise InputError(f"aliases expand past {most_nodes:,} values or {MAX_DEPTH} levels")
        pending += [(child, depth + 1) for child in children]


def parse(text: str, as_text: bool = False, most_nodes: int = MAX_NODES) -> Any:
    """Plain values or, with `as_text`, the same tree with every scalar as it was typed."""
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check(root, as_text, most_nodes)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(str(error).splitlines()[0]) from None


def read(path: Path, most_characters: int = MAX_CHARACTERS) -> str:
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
    return yaml.dump(
        values,
        Dumper=_Dumper,
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
        width=100,
    )
