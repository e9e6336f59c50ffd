"""Optional dependencies."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from downwind.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of an optional library: turn its absence into the command that installs it."""
    try:
        yield
    except ImportError as error:
        message = f"{purpose} needs the `{extra}` extra, which is not installed."
        raise MissingExtraError(message, install_hint(extra)) from error


def install_hint(extra: str) -> str:
    if Path(sys.prefix, "uv-receipt.toml").exists():  # such an environment has no pip
        return f"In a clone of downwind, run this, with any extras that you have too: uv tool install '.[{extra}]'"
    return f"In a clone of downwind, run: pip install '.[{extra}]'"
