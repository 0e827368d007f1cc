"""Importing the numerical libraries in less time."""

import gc
import os
import sys
from importlib import import_module


def preload(module: str, settings: dict[str, str] | None = None) -> None:
    """Import a module, and keep the garbage collector off all that exists by then.

    The libraries make many lasting objects. The collector would search them again and again,
    while they load and when the process exits. `settings` are environment variables that hold
    while they load.
    """
    if module in sys.modules:
        return
    environment = os.environ.copy()
    os.environ.update(settings or {})
    gc.disable()
    try:
        import_module(module)
        gc.freeze()
    finally:
        gc.enable()
        for name in settings or {}:
            del os.environ[name]
        os.environ.update(environment)
