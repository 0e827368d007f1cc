import time

import numba

from lsgc_cli.numerics import clock
from lsgc_cli.numerics.clock import working_seconds


def test_the_clock_stands_still_while_a_kernel_compiles(monkeypatch):
    compiling, function = [], numba.njit(lambda x: x + 1)
    compile_it = function._compiler.compile
    monkeypatch.setattr(time, "process_time", lambda: 100.0 * len(compiling))
    monkeypatch.setattr(
        function._compiler, "compile", lambda *a: compiling.append(1) or compile_it(*a)
    )
    monkeypatch.setattr(clock._compilation_timer, "seconds", 0.0)
    before = working_seconds()
    assert function(1) == 2 and compiling
    assert abs(working_seconds() - before) < 1e-6
