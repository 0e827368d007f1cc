"""Importing the numerical libraries in less time."""

import gc
import os
import sys
from importlib import import_module


def preload(module: str, settings: dict[str, str] | None = None) -> None:
    """Import a module with the garbage collector off, then exempt all objects from collection.

    The numerical libraries create many long-lived objects. The collector would otherwise scan them
    again and again, during the import and when the process exits. `settings` are environment
    variables that are set during the import only.
    """
    if module in sys.modules:
        return
    original_environment = os.environ.copy()
    os.environ.update(settings or {})
    gc.disable()
    try:
        import_module(module)
        gc.freeze()
    finally:
        gc.enable()
        for name in settings or {}:
            del os.environ[name]
        os.environ.update(original_environment)
