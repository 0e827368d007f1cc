"""Importing the numerical libraries in less time."""

import gc
import sys
from importlib import import_module


def preload(module: str) -> None:
    """Import a module, and keep the garbage collector off all that exists by then.

    The libraries make many lasting objects. The collector would search them again and again,
    while they load and when the process exits.
    """
    if module in sys.modules:
        return
    gc.disable()
    try:
        import_module(module)
        gc.freeze()
    finally:
        gc.enable()
