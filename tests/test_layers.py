import ast
import subprocess
import sys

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


def test_showing_results_loads_no_method(config, lsgc):
    lsgc("run", config())
    script = """
import sys
from lsgc_cli.cli import main
main(["table", "results"], standalone_mode=False)
assert not [name for name in sys.modules if name.startswith(("lsgc_cli.methods", "numba"))]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
