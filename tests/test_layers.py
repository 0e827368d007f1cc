import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter

import pytest

LAYERS = [
    *("numerics", "columns", "tables", "encoding", "coding", "embedding", "labelling", "worksheet"),
    *("datasets", "methods", "protocols", "experiment", "report", "figures", "web", "cli"),
]


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_before_it(root, layer):
    later = tuple(f"lsgc_cli.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    for path in [*root.glob(f"lsgc_cli/{layer}/**/*.py"), *root.glob(f"lsgc_cli/{layer}.py")]:
        assert not [name for name in imported_names(path) if f"{name}.".startswith(later)], path


def import_graph(package):
    """Map each module of a package to those of its modules that it imports, anywhere in its code.

    `from a.b import c` imports the module a.b.c if there is one, and otherwise a.b.
    """
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): path
        for path in package.rglob("*.py")
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    graph = {}
    for module, path in paths.items():
        names = {n if n in paths else n.rpartition(".")[0] for n in imported_names(path)}
        graph[module] = sorted(names & paths.keys() - {module})
    return graph


def find_cycle(graph):
    """Return the modules along one cycle of imports, or None if there is no cycle."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


def test_no_modules_import_each_other_in_a_cycle(root):
    cycle = find_cycle(import_graph(root / "lsgc_cli"))
    assert cycle is None, " imports ".join(cycle)


def test_a_cycle_is_found_through_functions_and_type_checking(tmp_path):
    package = tmp_path / "package"
    package.mkdir()
    (package / "a.py").write_text("def late():\n    from package import b\n")
    (package / "b.py").write_text("if TYPE_CHECKING:\n    from package.a import late\n")
    assert set(find_cycle(import_graph(package))) == {"package.a", "package.b"}


def test_showing_results_loads_no_method(config, lsgc):
    lsgc("run", config())
    script = """
import sys
from lsgc_cli.cli import main
main(["table", "results"], standalone_mode=False)
assert not [name for name in sys.modules if name.startswith(("lsgc_cli.methods", "numba"))]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
