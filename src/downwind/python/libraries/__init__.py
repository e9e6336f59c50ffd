"""What downwind knows of each library. Every module here is loaded, and registers what it knows."""

import pkgutil
from importlib import import_module


def load() -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
