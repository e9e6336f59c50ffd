"""Environment variables."""

import os


def variable(*names: str) -> str | None:
    """The first of these that is set. A secret that CI withholds is an empty string, so that counts as unset."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)
