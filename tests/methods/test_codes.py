import tracemalloc

import numpy as np

from lsgc_cli import LLC
from lsgc_cli.methods import codes


def test_many_steps_are_walked_in_bounded_memory_with_the_same_codes(X, monkeypatch):
    walked = codes.WalkedCodes(X, LLC(300, random_state=0).fit(X))
    points, power_bytes = [{"steps": steps} for steps in range(1, 41)], 8 * 300**2

    def walk():
        found = walked.compute([slice(3), slice(3, 5)], points)
        return {(number, point["steps"]): rows for number, point, rows in found}

    expected = walk()
    monkeypatch.setattr(codes, "_POWER_BYTES", 3 * power_bytes)
    tracemalloc.start()
    found, (_, peak) = walk(), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * power_bytes
    np.testing.assert_equal(found, expected)
