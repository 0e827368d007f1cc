import subprocess
import sys

SCRIPT = """
from sklearn.datasets import load_wine
from lsgc_cli import LSGCClassifier
from lsgc_cli.labelling.classes import forest
from lsgc_cli.labelling.representation import powers
from lsgc_cli.labelling import precompiling
from lsgc_cli.numerics import neighbors, rows

kernels = forest._grow, forest._vote, powers._sum_series, rows._multiply
kernels += (neighbors._search_panels,)
precompiling.compile_kernels()
precompiled = [kernel.signatures for kernel in kernels]
X, y = load_wine(return_X_y=True)
y[::2] = -1
LSGCClassifier().fit(X, y)
assert [kernel.signatures for kernel in kernels] == precompiled
"""


def test_a_fit_needs_no_other_types_than_were_precompiled():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
